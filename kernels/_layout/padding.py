"""Square arrays with zeros beyond their edges, so that rows are aligned and tiles are whole at any side."""

from typing import Any

import numpy as np

from kernelsweep.plugin import Problem, ceil_div


def rounded_up(count: int, step: int) -> int:
    return ceil_div(count, step) * step


def line_pitch(problem: Problem) -> int:
    """The side, rounded up to a GPU's cache lines."""
    return rounded_up(problem.size, 128 // problem.itemsize)


def padded(side: int, rows: int, pitch: int, shape: tuple[int, ...] | None = None) -> dict[str, Any]:
    """The `pack` and `unpack` of `run.array` for `rows` x `pitch` elements, which then take `shape`."""
    shape = shape or (rows, pitch)
    if rows == pitch == side:
        return {} if shape == (side, side) else {"pack": lambda square: square.reshape(shape)}
    return {
        "pack": lambda square: np.pad(square, ((0, rows - side), (0, pitch - side))).reshape(shape),
        "unpack": lambda wide: wide.reshape(rows, pitch)[:side, :side],
    }
