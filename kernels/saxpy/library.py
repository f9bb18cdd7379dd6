from kernelsweep.backends.session import Session
from kernelsweep.plugin import Call, variant


@variant("numpy", name="library", cases=[""])
def two_ufuncs(run: Session) -> Call:
    """NumPy has no fused form, so the product goes through a buffer that is allocated once."""
    a, x, y, product = run.inputs["a"], run.array("x"), run.array("y"), run.scratch(run.size)
    return lambda: run.xp.add(run.xp.multiply(x, a, out=product), y, out=y)


@variant("cupy", name="library", cases=[""])
def cublas_axpy(run: Session) -> Call:
    from cupy import cublas

    a, x, y = float(run.inputs["a"]), run.array("x"), run.array("y")
    return lambda: cublas.axpy(a, x, y)


@variant("torch", name="library", cases=[""])
def scaled_add(run: Session) -> Call:
    a, x, y = float(run.inputs["a"]), run.array("x"), run.array("y")
    return lambda: y.add_(x, alpha=a)
