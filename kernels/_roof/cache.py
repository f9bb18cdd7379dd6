"""The cache's roof: the same words are added up again and again. The size is their bytes."""

from typing import Any

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem, uniform

_GPU_BLOCK_BYTES = 1 << 16


def size_and_passes(device: dict[str, Any], cores: int | None) -> tuple[int, int]:
    """For the fastest cache that keeps data between calls: a core's first level, and a GPU's second.

    The passes are odd, so that the sum loses none of its bits.
    """
    if cores:
        return 16 << 10, (cores << 15) + 1
    return max(device.get("cache_bytes", 0) // 4 // _GPU_BLOCK_BYTES, 1) * _GPU_BLOCK_BYTES, 511


def defines(problem: Problem) -> dict[str, Any]:
    return {"CACHE": 1, "BYTES": problem.size, "PASSES": problem.params["passes"]}


def inputs(problem: Problem) -> Arrays:
    """The kernels' file gives every pattern the same arguments."""
    x = uniform(problem.size // 4, 0, 2**32, np.uint32, seed=8)
    return {"a": problem.dtype(1), "x": x, "y": np.ones(1, problem.dtype)}


def outputs(problem: Problem) -> dict[str, Any]:
    return {"out": ((1,), np.uint32)}


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    total = int(inputs["x"].sum(dtype=np.uint64)) * problem.params["passes"]
    return {"out": Expected(total % 2**32, tolerance=0.0)}


def cost(problem: Problem) -> Cost:
    return Cost(flops=0, bytes=problem.size * problem.params["passes"], footprint=problem.size)
