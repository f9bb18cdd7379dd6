from kernelsweep.backends.session import Session
from kernelsweep.plugin import Call, variant


@variant("numpy", "cupy", "torch")
def library(run: Session) -> Call:
    x, y, length = run.array("x"), run.array("y"), run.array("length")
    return lambda: run.xp.hypot(x, y, out=length)
