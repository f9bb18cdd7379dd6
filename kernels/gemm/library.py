from kernelsweep.backends.session import Session
from kernelsweep.plugin import Call, variant


@variant("numpy", "cupy", "torch", name="library")
def blas(run: Session) -> Call:
    a, b, c = (run.array(name) for name in "abc")
    return lambda: run.xp.matmul(a, b, out=c)
