"""The length of each 2D vector (x, y). Replace this work with your own; see docs/adding-an-algorithm.md."""

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem, uniform

SIZE_UNIT = "elements"
SIZES = {"smoke": [2**16], "default": [2**16, 2**20, 2**24], "paper": [2**n for n in range(12, 27, 2)]}


def inputs(problem: Problem) -> Arrays:
    # Seed 0 is timed. Other seeds are only checked, so they bring other signs and another range.
    low, high = (-100, 100) if problem.seed else (1, 2)
    return {
        "x": uniform(problem.size, low, high, problem.dtype, seed=0),
        "y": uniform(problem.size, low, high, problem.dtype, seed=1),
    }


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"length": (problem.size,)}


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    exact = np.hypot(inputs["x"], inputs["y"], dtype=np.float64)
    # Three roundings, and a fast square root that may be off by two more.
    return {"length": Expected(exact, tolerance=5 * problem.eps * exact)}


def cost(problem: Problem) -> Cost:
    moved = 3 * problem.size * problem.itemsize
    return Cost(flops=4 * problem.size, bytes=moved, footprint=moved, memory_bound=True)
