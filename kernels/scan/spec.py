"""Inclusive prefix sum: sums[i] = x[0] + ... + x[i]. The size counts elements."""

import itertools

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem, in_chunks

from .._inputs.summands import summands

TITLE = "Scan"
SIZE_UNIT = "elements"
SIZES = {
    "smoke": [2**18],
    "default": [2**16, 2**20, 2**24],
    "paper": [2**16, 2**18, 2**20, 2**22, 2**24, 2**26, 2**27],
}
MIN_SIZE = 1
AWKWARD_SIZES = [1, 150_001]


def inputs(problem: Problem) -> Arrays:
    return {"x": summands(problem, problem.size, seed=23)}


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"sums": (problem.size,)}


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    x = inputs["x"]
    starts, totals = zip(
        *in_chunks(lambda part: (part.start, x[part].sum(dtype=np.float64)), x.size), strict=True
    )
    before = dict(zip(starts, itertools.accumulate(totals, initial=0.0), strict=False))
    return {
        "sums": Expected(lambda part: before[part.start] + x[part].cumsum(dtype=np.float64), tolerance=0.0)
    }


def cost(problem: Problem) -> Cost:
    length = 2 * problem.size * problem.itemsize
    return Cost(flops=problem.size, bytes=length, footprint=length, memory_bound=True)
