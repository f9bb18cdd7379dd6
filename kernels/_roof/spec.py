"""The roofs of memory, the cache, the vector units and the tensor cores. A module has each case's work."""

from types import ModuleType
from typing import Any

from kernelsweep.plugin import Arrays, Cost, Expected, Problem

from . import cache, streams, tensor

TITLE = "Roof"
CASES = [*streams.PATTERNS, "fma", "cache", "tensor"]


def _work(problem: Problem) -> ModuleType:
    return {"cache": cache, "tensor": tensor}.get(problem.case, streams)


def defines(problem: Problem) -> dict[str, Any]:
    return _work(problem).defines(problem)


def inputs(problem: Problem) -> Arrays:
    return _work(problem).inputs(problem)


def outputs(problem: Problem) -> dict[str, Any]:
    return _work(problem).outputs(problem)


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    return _work(problem).reference(problem, inputs)


def cost(problem: Problem) -> Cost:
    return _work(problem).cost(problem)
