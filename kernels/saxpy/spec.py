"""SAXPY in place: y = a x + y. The size counts elements.

The case `nest<k>` does k dependent multiply-adds per element: v = x, then k times v = a v + y, then y = v.
"""

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem, uniform

from .._inputs.magnitudes import either_sign, largest_magnitude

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
    if problem.seed:
        return {
            "a": problem.dtype(0.8317),
            "x": either_sign(problem, problem.size, 16, seed=1),
            "y": either_sign(problem, problem.size, 4, seed=2),
        }
    # With a just above -1, values stay small at any depth, yet every step still shows.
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
    most_of_y = max((1 - a**step) / (1 - a) for step in range(1, steps + 1))
    largest = largest_magnitude(x) + most_of_y * largest_magnitude(y)
    # With |a| below 1, no step's value exceeds `largest`. A step rounds twice, and the reference as well.
    return {"y": Expected(lambda part: of_x * x[part] + of_y * y[part], (steps + 1) * problem.eps * largest)}


def cost(problem: Problem) -> Cost:
    length = problem.size * problem.itemsize
    return Cost(
        flops=2 * depth(problem) * problem.size, bytes=3 * length, footprint=2 * length, memory_bound=True
    )
