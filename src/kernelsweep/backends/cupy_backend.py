"""Our own CUDA kernels, and CuPy's library calls."""

from functools import partial

from kernelsweep.core.backend import CUPTI_CLOCK, Backend

_on_cuda = partial(
    Backend, device="cuda", needs=("cupy",), kernel_timer=CUPTI_CLOCK, role="baseline", shares_process=True
)

BACKENDS = [
    _on_cuda(
        name="cuda",
        family="cuda",
        label="CUDA",
        files=("cuda*.py",),
        companions=("cuda.cu",),
        session="kernelsweep.backends.cupy:CudaSession",
        colour="#d55e00",
        marker="^",
    ),
    _on_cuda(
        name="cupy",
        family="library",
        label="CuPy",
        files=("library*.py",),
        session="kernelsweep.backends.cupy:CupySession",
        colour="#029e73",
        marker="v",
    ),
]
