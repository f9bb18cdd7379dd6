"""Every selected algorithm on every selected back end."""

from collections.abc import Iterator

from kernelsweep.planning.grid import Grid, Request


def expand(grid: Grid) -> Iterator[Request]:
    for algorithm in grid.algorithms:
        variants, cases, sizes = grid.variants(algorithm), grid.cases(algorithm), grid.sizes(algorithm)
        yield from grid.kernel_requests("speedup", algorithm, variants, cases, sizes)
