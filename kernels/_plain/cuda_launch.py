"""How the plain CUDA kernels are launched: in the grid and blocks of Taichi's parallel loop."""

from functools import partial
from typing import Any

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, ceil_div

# Taichi's default.
BLOCK = 128


def blocks_for(run: CudaSession, count: int) -> int:
    """Taichi caps a grid at twice the blocks that the GPU can hold."""
    return min(ceil_div(count, BLOCK), 2 * run.multiprocessors * run.job.details["resident_blocks"])


def over_items(run: CudaSession, kernel: Any, count: int, *arguments: Any) -> Call:
    return partial(kernel, (blocks_for(run, count),), (BLOCK,), arguments)


def over_square(run: CudaSession, kernel: Any, *arrays: str) -> Call:
    return over_items(run, kernel, run.size**2, *map(run.array, arrays))


def clear(array: Any) -> Call:
    return lambda: array.data.memset_async(0, array.nbytes)


def in_turn(*calls: Call) -> Call:
    def all_calls() -> None:
        for call in calls:
            call()

    return all_calls
