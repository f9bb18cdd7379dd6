from kernelsweep.backends.session import Session
from kernelsweep.plugin import Call, variant


@variant("numpy", "cupy", "torch", name="library")
def cumsum(run: Session) -> Call:
    x, sums = run.array("x"), run.array("sums")
    return lambda: run.xp.cumsum(x, 0, out=sums)
