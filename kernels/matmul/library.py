import numpy as np

from kernelsweep.backends.session import Session
from kernelsweep.plugin import Call, Skip, variant

from .layout import operands


@variant("numpy", name="library")
def blas(run: Session) -> Call:
    """BLAS has no narrow types, so widening them is part of the call."""
    a, b, c = (run.array(name) for name in "abc")
    wide = np.float64 if run.problem.width == 64 else np.float32
    return lambda: np.matmul(a.astype(wide, copy=False), b.astype(wide, copy=False), out=c, casting="unsafe")


@variant("torch", name="library", widths=[16, 32, 64], search={"transposed": [True, False]})
def cublas(run: Session, transposed: bool) -> Call:
    a, b, c = operands(run, transposed)
    return lambda: run.xp.mm(a, b, out=c)


@variant("torch", name="library", widths=[8])
def cublas_in_8_bits(run: Session) -> Call:
    """Its fast mode would add up in under 16 bits."""
    torch, (a, b, c) = run.xp, operands(run)
    if not a.is_cuda or torch.cuda.get_device_capability() < (8, 9):
        raise Skip("8-bit products need a GPU of compute capability 8.9 or more")
    one = torch.ones((), device=a.device)
    return lambda: torch._scaled_mm(a, b, one, one, out_dtype=c.dtype, use_fast_accum=False, out=c)
