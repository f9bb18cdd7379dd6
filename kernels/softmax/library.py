import numpy as np

from kernelsweep.backends.session import Session
from kernelsweep.plugin import Call, variant


@variant("numpy", name="library")
def ufuncs(run: Session) -> Call:
    x, y = run.array("x"), run.array("y")
    powers = y if run.dtype == np.float32 else run.scratch(x.shape, np.float32)

    def call() -> None:
        wide = x.astype(np.float32, copy=False)
        np.exp(np.subtract(wide, wide.max(axis=1, keepdims=True), out=powers), out=powers)
        np.divide(powers, powers.sum(axis=1, keepdims=True), out=y, casting="unsafe")

    return call


@variant("torch", name="library")
def pytorch(run: Session) -> Call:
    x, y = run.array("x"), run.array("y")
    return lambda: run.xp.softmax(x, dim=1, out=y)
