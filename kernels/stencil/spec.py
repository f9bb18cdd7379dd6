"""One Jacobi sweep: each point becomes the mean of itself and its four neighbours, with zeros outside.

The size is the grid's side.
"""

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem

from .._window.model import one_pass, random_grid, weighted_sums

TITLE = "Stencil"
SIZE_UNIT = "grid side"
SIZES = {"smoke": [1024], "default": [256, 1024, 4096], "paper": [2**n for n in range(6, 14)]}
MIN_SIZE = 3
AWKWARD_SIZES = [3, 203]
WEIGHTS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]]) / 5


def inputs(problem: Problem) -> Arrays:
    return {"grid": random_grid(problem)}


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"out": (problem.size, problem.size)}


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    return {"out": weighted_sums(problem, inputs["grid"], WEIGHTS)}


def cost(problem: Problem) -> Cost:
    return one_pass(problem, flops_per_point=5)
