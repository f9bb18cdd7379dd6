from kernelsweep.backends.session import Session
from kernelsweep.plugin import Call, variant

from .._layout.padding import padded, rounded_up


@variant("numpy", name="library")
@variant("cupy", "torch", name="library", search={"multiple": [1, 16]})
def blas(run: Session, multiple: int = 1) -> Call:
    """cuBLAS has faster kernels for aligned rows, so it too may have its matrices padded."""
    side = rounded_up(run.size, multiple)
    a, b, c = (run.array(name, **padded(run.size, side, side)) for name in "abc")
    return lambda: run.xp.matmul(a, b, out=c)
