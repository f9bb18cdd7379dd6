import numpy as np
from numba import prange

from kernelsweep.backends.numba import NumbaSession
from kernelsweep.plugin import Call, variant


@variant("numba", search={"parallel": [True, False]})
def tuned(run: NumbaSession, parallel: bool) -> Call:
    real = run.dtype

    @run.jit(parallel=parallel)
    def add_up(x: np.ndarray, total: np.ndarray) -> None:
        running = real(0)  # a bare 0.0 would make the sum float64
        for i in prange(len(x)):
            running += x[i]
        total[0] = running

    x, total = run.array("x"), run.array("total")
    return lambda: add_up(x, total)
