"""Our own CUDA kernels, launched through CuPy or by a native program, and CuPy's library calls."""

from functools import partial

from kernelsweep.backends.native.describing import CUPTI_PROBES, NATIVE_CUPTI_CLOCK, native_backend
from kernelsweep.core.backend import CUPTI_CLOCK, Backend

_INSPECTOR = "kernelsweep.backends.cupy.listings:CudaInspector"
_on_cuda = partial(
    Backend,
    device="cuda",
    needs=("cupy",),
    kernel_timer=CUPTI_CLOCK,
    role="baseline",
    shares_process=True,
    shares_across_types=True,
)

BACKENDS = [
    _on_cuda(
        name="cuda",
        family="cuda",
        label="CUDA",
        files=("cuda*.py",),
        companions=("cuda.cu",),
        session="kernelsweep.backends.cupy:CudaSession",
        inspector=_INSPECTOR,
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
    native_backend(
        name="cuda_native",
        family="cuda",
        label="CUDA (no Python)",
        variants_of="cuda",
        companions=("cuda.cu",),
        session="kernelsweep.backends.cupy.native:NativeCudaSession",
        inspector=_INSPECTOR,
        device="cuda",
        needs=("cupy", "cuda_bindings", "cc"),
        probes=CUPTI_PROBES,
        kernel_timer=NATIVE_CUPTI_CLOCK,
        role="baseline",
        colour="#7f3800",
        marker="^",
    ),
]
