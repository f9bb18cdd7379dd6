"""Fill: write one value to every element. The size counts elements."""

from kernelsweep.plugin import Arrays, Cost, Expected, Problem

TITLE = "Fill"
SIZE_UNIT = "elements"
AWKWARD_SIZES = [1, 1031]
SIZES = {"smoke": [2**20], "default": [2**17, 2**21, 2**25], "paper": [2**n for n in range(12, 29, 2)]}


def inputs(problem: Problem) -> Arrays:
    # Its bytes all differ, so no library can turn the fill into a memset.
    return {"value": problem.dtype(-314.1592653589793 if problem.seed else 0.7182818284590452)}


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"out": (problem.size,)}


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    return {"out": Expected(float(inputs["value"]), tolerance=0.0)}


def cost(problem: Problem) -> Cost:
    length = problem.size * problem.itemsize
    return Cost(flops=0, bytes=length, footprint=length, memory_bound=True)
