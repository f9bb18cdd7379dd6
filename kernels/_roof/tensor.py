"""The tensor cores' roof: one small product, added up again and again by every multiprocessor."""

from typing import Any

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem

BLOCK = 256
_ROWS, _ROW_BYTES, _PRODUCTS_IN_BLOCK = 64, 128, BLOCK // 128
# The compute capability from which a card has matrix instructions for the type.
_SINCE = {"float16": 75, "bfloat16": 80, "tfloat32": 80, "float64": 80, "float8_e4m3fn": 89}


def shapes(device: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The parameters for each type that the card has. A call takes a few milliseconds."""
    capability, count = 10 * device.get("major", 0) + device.get("minor", 0), device.get("multiprocessors")
    found = {}
    for dtype in (name for name, since in _SINCE.items() if capability >= since):
        if capability == 90 and dtype != "float64":
            found[dtype] = {"instruction": "wgmma", "blocks": count, "columns": 256, "steps": 4096}
        else:
            found[dtype] = {"instruction": "mma", "blocks": 4 * count, "columns": 64, "steps": 1024}
    return found


def defines(problem: Problem) -> dict[str, Any]:
    params = problem.params
    uses_wgmma = int(params["instruction"] == "wgmma")
    return {"WGMMA": uses_wgmma, "BLOCK": BLOCK, "COLUMNS": params["columns"], "STEPS": params["steps"]}


def inputs(problem: Problem) -> Arrays:
    """No element is zero, but all terms cancel up to 1 or -1.

    So the sums count the steps, and stay exact in the 14 bits in which Hopper adds float8's products.
    """
    random, half = np.random.default_rng(problem.seed), _ROW_BYTES // problem.itemsize // 2
    a, b = (random.choice([-3, -2, -1, 1, 2, 3], (rows, half)) for rows in (_ROWS, problem.params["columns"]))
    a[:, 0], b[:, 0] = np.sign(a[:, 0]), np.sign(b[:, 0])
    a, b = np.hstack([a, a]), np.hstack([b, -b])
    b[:, 0] *= 2
    return {"a": a.astype(problem.dtype), "b": b.astype(problem.dtype)}


def outputs(problem: Problem) -> dict[str, Any]:
    shape = _PRODUCTS_IN_BLOCK * problem.params["blocks"], _ROWS, problem.params["columns"]
    return {"out": (shape, np.float64 if problem.width == 64 else np.float32)}


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    a, b = (inputs[name].astype(np.float64) for name in "ab")
    return {"out": Expected(problem.params["steps"] * a @ b.T, tolerance=0.0)}


def cost(problem: Problem) -> Cost:
    shape, dtype = outputs(problem)["out"]
    sums, depth = int(np.prod(shape)), _ROW_BYTES // problem.itemsize
    length = sums * np.dtype(dtype).itemsize
    flops = 2 * depth * problem.params["steps"] * sums
    return Cost(flops=flops, bytes=length, footprint=length, matrix_product=True)
