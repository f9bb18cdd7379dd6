"""Arrays with zeros beyond their edges, so that rows are aligned and tiles are whole at any size."""

from collections.abc import Sequence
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


def padded_to(shape: Sequence[int], larger: Sequence[int]) -> dict[str, Any]:
    """The `pack` and `unpack` of `run.array` for an array of any number of axes."""
    if tuple(shape) == tuple(larger):
        return {}
    margins = [(0, more - count) for count, more in zip(shape, larger, strict=True)]
    return {
        "pack": lambda array: np.pad(array, margins),
        "unpack": lambda wide: wide[tuple(map(slice, shape))],
    }
