from kernelsweep.backends.session import Session
from kernelsweep.plugin import Call, variant


@variant("numpy", "cupy", name="library")
def cumsum(run: Session) -> Call:
    """CuPy calls CUB only if no axis is given."""
    x, sums = run.array("x"), run.array("sums")
    return lambda: run.xp.cumsum(x, out=sums)


@variant("torch", name="library")
def cumsum_along(run: Session) -> Call:
    x, sums = run.array("x"), run.array("sums")
    return lambda: run.xp.cumsum(x, 0, out=sums)
