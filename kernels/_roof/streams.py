"""Five streaming patterns, whose size is the bytes they move, and a chain of multiply-adds."""

from typing import Any

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem, ceil_div, in_chunks

from .._inputs.summands import summands

PATTERNS = ["read", "write", "copy", "triad", "update"]
FMA_STEPS = 1 << 15
_ARRAYS_MOVED = {"read": 1, "write": 1, "copy": 2, "triad": 3, "update": 2}
# Every kernel here may assume whole blocks of this many elements.
_BLOCK = 1 << 16


def fma_lanes(device: dict[str, Any], cores: int | None) -> int:
    """Independent chains enough to fill the device several times over."""
    return cores * 192 * 128 if cores else device.get("multiprocessors", 1) * 2048 * 8 * 2


def elements(problem: Problem) -> int:
    if problem.case == "fma":
        return problem.params["lanes"]
    return ceil_div(problem.size, _ARRAYS_MOVED[problem.case] * problem.itemsize * _BLOCK) * _BLOCK


def defines(problem: Problem) -> dict[str, Any]:
    return {problem.case.upper(): 1, "COUNT": f"{elements(problem)}LL", "STEPS": FMA_STEPS}


def inputs(problem: Problem) -> Arrays:
    x = summands(problem, 1 if problem.case in ("write", "update") else elements(problem), seed=6)
    y = summands(problem, elements(problem) if problem.case == "triad" else 1, seed=7)
    arrays = {"a": problem.dtype(1 if problem.case == "fma" else 3.25), "x": x, "y": y}
    if problem.case == "update":
        arrays["out"] = summands(problem, elements(problem), seed=8)
    return arrays


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"out": (1 if problem.case == "read" else elements(problem),)}


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    a, x, y = float(inputs["a"]), inputs["x"], inputs["y"]
    if problem.case == "read":
        total = sum(in_chunks(lambda part: x[part].sum(dtype=np.float64), len(x)))
        return {"out": Expected(total, tolerance=0.0)}
    values = {
        "write": a,
        "copy": lambda part: x[part],
        "triad": lambda part: a * x[part] + y[part],
        "update": lambda part: a * inputs["out"][part],
        # v = a v + a with a = 1, which the compiler cannot know, counts the steps exactly.
        "fma": lambda part: x[part] + FMA_STEPS,
    }
    return {"out": Expected(values[problem.case], tolerance=0.0)}


def cost(problem: Problem) -> Cost:
    count = elements(problem)
    if problem.case == "fma":
        length = 2 * count * problem.itemsize
        return Cost(flops=2 * FMA_STEPS * count, bytes=length, footprint=length, memory_bound=False)
    length = _ARRAYS_MOVED[problem.case] * count * problem.itemsize
    flops = {"read": count, "triad": 2 * count, "update": count}.get(problem.case, 0)
    footprint = length // 2 if problem.case == "update" else length
    return Cost(flops=flops, bytes=length, footprint=footprint, memory_bound=True)
