from kernelsweep.backends.session import Session
from kernelsweep.plugin import Call, variant


@variant("numpy", name="library")
def pairwise_sum(run: Session) -> Call:
    x, total = run.array("x"), run.array("total")
    return lambda: x.sum(out=total, keepdims=True)


@variant("cupy", name="library")
def cub_sum(run: Session) -> Call:
    x, total = run.array("x"), run.array("total").reshape(())
    return lambda: x.sum(out=total)


@variant("torch", name="library")
def tensor_sum(run: Session) -> Call:
    x, total = run.array("x"), run.array("total")
    return lambda: run.xp.sum(x, 0, keepdim=True, out=total)
