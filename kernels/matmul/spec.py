"""The product c = a b of an M x K and a K x N matrix. Types of under 32 bits add up in float32."""

from typing import Any

from kernelsweep.plugin import Arrays, Cost, Expected, Problem, numpy_type

from .._tensor.float64 import widened
from .._tensor.model import FLOAT32_EPS, adding_error, checked_shape, factors, rounded_once

TITLE = "Matrix product"
DTYPES = ["float8_e4m3fn", "bfloat16", "float16", "tfloat32", "float32", "float64"]
AXES = {
    "shape": {  # M, N, K
        "smoke": [(150, 277, 203)],
        "default": [(16, 4096, 4096), (1000, 1003, 1010), (4096, 4096, 4096)],
        "paper": [
            *[(side, side, side) for side in (512, 1024, 2048, 3072, 4096, 8192)],
            *[(1000, 1003, 1010), (3001, 5003, 2050)],
            *[(16, 4096, 4096), (128, 8192, 8192), (8192, 64, 4096), (4096, 4096, 64), (128, 128, 65536)],
        ],
    }
}
CPU_SLOWDOWN = {"library": 20}  # most CPUs have no instructions for the narrow types
_BFLOAT16_EPS = 2.0**-7
_MEMORY_BOUND_FLOP_PER_BYTE = 100


def inputs(problem: Problem) -> Arrays:
    m, n, k = problem.params["shape"]
    a, b = factors(problem, (m, k), (k, n))
    return {"a": a, "b": b}


def outputs(problem: Problem) -> dict[str, Any]:
    """Eight bits cannot hold a long sum, so that product is of bfloat16."""
    m, n, _ = problem.params["shape"]
    return {"c": ((m, n), numpy_type("bfloat16")) if problem.width == 8 else (m, n)}


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    a, b = widened(inputs["a"]), widened(inputs["b"])
    error = adding_error(problem, len(b), float(abs(a).max() * abs(b).max()))
    if problem.seed and (a == a.round()).all() and (b == b.round()).all():
        error = 0.0  # these add up exactly in any order, so a lost term shows however long the sum is
    eps = {"float8_e4m3fn": _BFLOAT16_EPS, "tfloat32": FLOAT32_EPS}.get(problem.type_name, problem.eps)
    return {"c": rounded_once(a @ b, error, eps)}


def cost(problem: Problem) -> Cost:
    m, n, k = checked_shape(problem)
    flops, length = 2 * m * n * k, (m + n) * k * problem.itemsize + m * n * max(problem.itemsize, 2)
    return Cost(
        flops=flops,
        bytes=length,
        footprint=length + 8 * m * n,  # with the reference
        memory_bound=flops * problem.itemsize < _MEMORY_BOUND_FLOP_PER_BYTE * length,
        matrix_product=True,
    )
