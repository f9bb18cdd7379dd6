import numpy as np

from kernelsweep.backends.session import Session
from kernelsweep.plugin import Call, Skip, variant

from .._layout.padding import rounded_up
from .layout import operands


@variant("numpy", name="library")
def blas(run: Session) -> Call:
    """BLAS has no narrow types, so widening them is part of the call."""
    a, b, c = (run.array(name) for name in "abc")
    wide = np.float64 if run.problem.width == 64 else np.float32
    return lambda: np.matmul(a.astype(wide, copy=False), b.astype(wide, copy=False), out=c, casting="unsafe")


def _rounded_up(run: Session, multiple: int) -> tuple[int, ...]:
    """cuBLAS's fastest kernels need multiples of 16 for N and K. Like Triton, it may have whole tiles."""
    m, n, k = run.problem.params["shape"]
    return m if multiple == 16 else rounded_up(m, multiple), rounded_up(n, multiple), rounded_up(k, multiple)


@variant(
    "torch",
    name="library",
    widths=[16, 32, 64],
    search=[{"transposed": True}, {"transposed": False}, {"transposed": True, "multiple": 128}],
)
def cublas(run: Session, transposed: bool, multiple: int = 16) -> Call:
    a, b, c = operands(run, _rounded_up(run, multiple), transposed)
    return lambda: run.xp.mm(a, b, out=c)


@variant("torch", name="library", widths=[8], search={"multiple": [16, 128]})
def cublas_in_8_bits(run: Session, multiple: int) -> Call:
    """Its fast mode would add up in under 16 bits."""
    torch, (a, b, c) = run.xp, operands(run, _rounded_up(run, multiple))
    if not a.is_cuda or torch.cuda.get_device_capability() < (8, 9):
        raise Skip("8-bit products need a GPU of compute capability 8.9 or more")
    one = torch.ones((), device=a.device)
    return lambda: torch._scaled_mm(a, b, one, one, out_dtype=c.dtype, use_fast_accum=False, out=c)
