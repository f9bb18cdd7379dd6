"""How the plain CUDA kernels are launched: a thread for each iteration of Taichi's parallel loop."""

from functools import partial
from typing import Any

import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, ceil_div

# Taichi's default.
BLOCK = 128
_BLOCK_COLUMNS, _BLOCK_ROWS = 32, 4


def over_items(kernel: Any, count: int, *arguments: Any) -> Call:
    return partial(kernel, (ceil_div(count, BLOCK),), (BLOCK,), arguments)


def over_square(run: CudaSession, kernel: Any, *arrays: str) -> Call:
    """The kernel takes these arrays, then the side. Neighbouring threads lie along a row."""
    blocks = (ceil_div(run.size, _BLOCK_COLUMNS), ceil_div(run.size, _BLOCK_ROWS))
    arguments = (*map(run.array, arrays), np.int32(run.size))
    return partial(kernel, blocks, (_BLOCK_COLUMNS, _BLOCK_ROWS), arguments)


def clear(array: Any) -> Call:
    return lambda: array.data.memset_async(0, array.nbytes)


def in_turn(*calls: Call) -> Call:
    def all_calls() -> None:
        for call in calls:
            call()

    return all_calls
