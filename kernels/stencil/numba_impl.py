import numpy as np
from numba import prange

from kernelsweep.backends.numba import NumbaSession
from kernelsweep.plugin import Call, variant


@variant("numba", search={"parallel": [True, False]})
def tuned(run: NumbaSession, parallel: bool) -> Call:
    fifth = run.dtype(0.2)

    @run.jit(parallel=parallel)
    def relax(grid: np.ndarray, zeros: np.ndarray, out: np.ndarray) -> None:
        n = len(grid)
        for y in prange(n):
            above = grid[y - 1] if y > 0 else zeros
            below = grid[y + 1] if y < n - 1 else zeros
            row, means = grid[y], out[y]
            means[0] = fifth * (above[0] + row[0] + row[1] + below[0])
            # No index can be negative, so the test for one goes, and the loop is vectorised.
            for x in range(n - 2):
                means[x + 1] = fifth * (above[x + 1] + row[x] + row[x + 1] + row[x + 2] + below[x + 1])
            means[-1] = fifth * (above[-1] + row[-2] + row[-1] + below[-1])

    grid, zeros, out = run.array("grid"), run.scratch(run.size), run.array("out")
    return lambda: relax(grid, zeros, out)
