import numpy as np
from numba import prange

from kernelsweep.backends.numba import NumbaSession
from kernelsweep.plugin import Call, variant

from .spec import radius


@variant("numba", search={"parallel": [True, False]})
def tuned(run: NumbaSession, parallel: bool) -> Call:
    real, reach = run.dtype, radius(run.problem)
    taps = 2 * reach + 1  # a constant to Numba, so the loops over the window are unrolled

    @run.jit()
    def at_border(grid: np.ndarray, weights: np.ndarray, y: int, x: int) -> float:
        n, total = len(grid), real(0)
        for row in range(max(y - reach, 0), min(y + reach + 1, n)):
            for column in range(max(x - reach, 0), min(x + reach + 1, n)):
                total += weights[row - y + reach, column - x + reach] * grid[row, column]
        return total

    @run.jit()
    def inside(rows: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
        for x in range(len(sums)):
            total = real(0)
            for dy in range(taps):
                for dx in range(taps):
                    total += weights[dy, dx] * rows[dy, x + dx]
            sums[x] = total

    @run.jit(parallel=parallel)
    def convolve(grid: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
        n = len(grid)
        for index in prange(n):
            y = np.int64(index)  # prange counts unsigned
            if reach <= y < n - reach:
                inside(grid[y - reach : y + reach + 1], weights, out[y, reach : n - reach])
                for x in range(reach):
                    out[y, x] = at_border(grid, weights, y, x)
                    out[y, n - 1 - x] = at_border(grid, weights, y, n - 1 - x)
            else:
                for x in range(n):
                    out[y, x] = at_border(grid, weights, y, x)

    grid, weights, out = run.array("grid"), run.array("weights"), run.array("out")
    return lambda: convolve(grid, weights, out)
