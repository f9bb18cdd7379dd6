"""How the GPU kernels, CUDA's and Taichi's alike, divide c among blocks and threads."""

import math
from dataclasses import dataclass

from kernelsweep.plugin import Problem, ceil_div

from .._layout.padding import rounded_up

# A part costs about so many steps of k to start and to add to c.
_PART_OVERHEAD, _MOST_PARTS = 48, 16


@dataclass(frozen=True)
class Tiling:
    """A block has `rows` x `columns` of c, and takes slices of a and b that are `depth` deep.

    The first `whole` blocks take a tile each. The other tiles, too few to fill the GPU, are each
    shared by `parts` blocks, which add their sums to zeros. The matrices are padded to `pitch` x `pitch`.
    """

    rows: int
    columns: int
    depth: int
    pitch: int
    across: int
    slices: int
    whole: int
    shared: int
    parts: int

    @property
    def blocks(self) -> int:
        return self.whole + self.shared * self.parts

    @property
    def first_zeroed_row(self) -> int:
        return self.whole // self.across * self.rows


def divide(side: int, rows: int, columns: int, depth: int, places: int) -> Tiling:
    """For a GPU that runs `places` blocks at once. With 1, no tile is shared."""
    across, slices = ceil_div(side, columns), ceil_div(side, depth)
    tiles, pitch = ceil_div(side, rows) * across, rounded_up(side, math.lcm(rows, columns, depth))
    left_over = tiles % places

    def steps(parts: int) -> int:
        return ceil_div(left_over * parts, places) * (ceil_div(slices, parts) * depth + _PART_OVERHEAD)

    parts = min(range(1, min(slices, _MOST_PARTS) + 1), key=steps)
    shared = left_over if parts > 1 else 0
    return Tiling(rows, columns, depth, pitch, across, slices, tiles - shared, shared, parts)


def for_threads(
    problem: Problem, threads: list[int], per_thread: list[int], places: int, teams: int = 1
) -> Tiling:
    """`per_thread` counts the sums in float32. In float64 a thread has half the rows.

    A block has so many `teams` of `threads`, which share the depth of each slice.
    """
    rows, columns = threads[0] * per_thread[0] * 32 // problem.width, threads[1] * per_thread[1]
    # Deep enough for every thread to fetch 16 bytes of each matrix.
    depth = max(8, threads[0] * threads[1] * 16 // problem.itemsize // min(rows, columns))
    return divide(problem.size, rows, columns, teams * depth, places)
