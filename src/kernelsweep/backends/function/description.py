"""The ordinary functions of a `Benchmark`, on the CPU or on an NVIDIA GPU."""

from functools import partial

from kernelsweep.core.backend import CUPTI_CLOCK, Backend

_function = partial(Backend, family="function", files=(), role="baseline")

ON_CPU = _function(
    name="function",
    label="Python functions",
    session="kernelsweep.backends.function.session:FunctionSession",
    colour="#4c72b0",
    marker="o",
)
ON_CUDA = _function(
    name="function_cuda",
    label="Python functions (CUDA)",
    session="kernelsweep.backends.function.session:CudaFunctionSession",
    device="cuda",
    kernel_timer=CUPTI_CLOCK,
    colour="#55a868",
    marker="s",
)
BACKENDS = [ON_CPU, ON_CUDA]
