"""What the stencil and the convolution share: a weighted sum over a window, with zeros outside the grid."""

import numpy as np

from kernelsweep.plugin import Cost, Expected, Problem, ceil_div, in_chunks, uniform

from .._inputs.magnitudes import either_sign, largest_magnitude

_POINTS_IN_BAND = 1 << 16


def random_grid(problem: Problem) -> np.ndarray:
    # No value is near zero, so a dropped neighbour always shows.
    shape = (problem.size, problem.size)
    if problem.seed:
        return either_sign(problem, shape, 16, seed=6)
    return uniform(shape, 1, 2, problem.dtype, seed=6)


def weighted_sums(problem: Problem, grid: np.ndarray, weights: np.ndarray) -> Expected:
    """Every element in float64. It is written out, so that all of a problem's cells share it."""
    n, radius = problem.size, len(weights) // 2
    taps = [(dy, dx, float(weight)) for (dy, dx), weight in np.ndenumerate(weights) if weight]
    values = np.zeros((n, n))

    def add_up(band: slice) -> None:
        top, sums = band.start, values[band]
        rows, term = len(sums), np.empty_like(sums)
        first, last = max(top - radius, 0), min(top + rows + radius, n)
        padded = np.zeros((rows + 2 * radius, n + 2 * radius))
        padded[first - top + radius : last - top + radius, radius : radius + n] = grid[first:last]
        for dy, dx, weight in taps:
            sums += np.multiply(padded[dy : dy + rows, dx : dx + n], weight, out=term)

    in_chunks(add_up, n, chunk=ceil_div(_POINTS_IN_BAND, n))
    # In any order, a term meets at most a rounding per tap and one in its weight, each half an eps.
    # The other half is the reference's.
    largest_sum = largest_magnitude(grid) * sum(abs(weight) for *_, weight in taps)
    return Expected(values, (len(taps) + 1) * problem.eps * largest_sum)


def one_pass(problem: Problem, flops_per_point: int) -> Cost:
    """Each point is read once and written once; caches supply the neighbours."""
    points = problem.size**2
    length = 2 * points * problem.itemsize
    return Cost(
        flops=flops_per_point * points, bytes=length, footprint=length, memory_bound=True, items=points
    )
