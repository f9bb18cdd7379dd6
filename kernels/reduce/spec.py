"""Sum of an array. The size counts elements."""

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem, in_chunks

from .._inputs.summands import summands

TITLE = "Reduce"
SIZE_UNIT = "elements"
AWKWARD_SIZES = [1, 70001]
SIZES = {"smoke": [2**20], "default": [2**17, 2**21, 2**25], "paper": [2**n for n in range(12, 29, 2)]}


def inputs(problem: Problem) -> Arrays:
    return {"x": summands(problem, problem.size, seed=3)}


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"total": (1,)}


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    sums = in_chunks(lambda part: inputs["x"][part].sum(dtype=np.float64), problem.size)
    return {"total": Expected(sum(sums), tolerance=0.0)}


def cost(problem: Problem) -> Cost:
    length = problem.size * problem.itemsize
    return Cost(flops=problem.size, bytes=length, footprint=length, memory_bound=True)
