"""Direct convolution of one channel, as neural networks define it: the weights are not mirrored.

The output is as large as the input, with zeros outside. The size is the side, and the case is the window.
"""

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem

from .._window.model import one_pass, random_grid, weighted_sums

TITLE = "Convolution"
SIZE_UNIT = "grid side"
CASES = ["3x3", "7x7"]
SIZES = {"smoke": [512], "default": [256, 1024, 2560], "paper": [2**n for n in range(8, 14)]}
MIN_SIZE = 7
AWKWARD_SIZES = [7, 203]


def _taps(problem: Problem) -> int:
    return int(problem.case.partition("x")[0])


def radius(problem: Problem) -> int:
    return _taps(problem) // 2


def defines(problem: Problem) -> dict[str, int]:
    return {"RADIUS": radius(problem)}


def inputs(problem: Problem) -> Arrays:
    # All differ and none is small, so a mirrored, transposed or incomplete window shows.
    # Triton compiles them in, which takes seconds, so this generator gives the same for every seed.
    taps, random = _taps(problem), np.random.Generator(np.random.PCG64(7))
    weights = random.permutation(np.linspace(0.5, 1, taps**2)) * random.choice([-1, 1], taps**2)
    return {"grid": random_grid(problem), "weights": weights.reshape(taps, taps).astype(problem.dtype)}


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"out": (problem.size, problem.size)}


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    return {"out": weighted_sums(problem, inputs["grid"], inputs["weights"])}


def cost(problem: Problem) -> Cost:
    return one_pass(problem, flops_per_point=2 * _taps(problem) ** 2)
