"""SAXPY in place: y = a x + y. The size counts elements.

The case `nest<k>` does k dependent multiply-adds per element: v = x, then k times v = a v + y, then y = v.
"""

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem, uniform

TITLE = "SAXPY"
SIZE_UNIT = "elements"
AWKWARD_SIZES = [1, 5003]
SIZES = {"smoke": [2**20], "default": [2**16, 2**20, 2**24], "paper": [2**n for n in range(11, 28, 2)]}
INTENSITY_CASES = [f"nest{2**power}" for power in range(1, 9)]


def depth(problem: Problem) -> int:
    return int(problem.case.removeprefix("nest") or 1)


def defines(problem: Problem) -> dict[str, int]:
    return {"DEPTH": depth(problem)}


def inputs(problem: Problem) -> Arrays:
    # With a just above -1, values stay finite over any number of calls, yet every step still shows.
    # With x and y of opposite signs, no result equals the y that it replaces.
    return {
        "a": problem.dtype(-0.999),
        "x": uniform(problem.size, 1, 2, problem.dtype, seed=1),
        "y": uniform(problem.size, -2, -1, problem.dtype, seed=2),
    }


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"y": (problem.size,)}


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    a, x, y, steps = float(inputs["a"]), inputs["x"], inputs["y"], depth(problem)
    of_x, of_y = np.float64(a**steps), np.float64((1 - a**steps) / (1 - a))
    # A step rounds at most twice, values below 4 in magnitude, and the reference rounds as well.
    return {"y": Expected(lambda part: of_x * x[part] + of_y * y[part], 4 * (steps + 1) * problem.eps)}


def cost(problem: Problem) -> Cost:
    length = problem.size * problem.itemsize
    return Cost(
        flops=2 * depth(problem) * problem.size, bytes=3 * length, footprint=2 * length, memory_bound=True
    )
