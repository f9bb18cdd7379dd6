"""The speedup study's cells."""

from collections.abc import Iterator

from kernelsweep.core.request import Request
from kernelsweep.planning.grid import Grid


def expand(grid: Grid) -> Iterator[Request]:
    for algorithm in grid.algorithms:
        variants, cases, sizes = grid.variants(algorithm), grid.cases(algorithm), grid.sizes(algorithm)
        yield from grid.kernel_requests("speedup", algorithm, variants, cases, sizes)
