"""The softmax of each row. The 16-bit types compute in float32, and round once."""

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem, in_chunks, uniform

from .._tensor.model import FLOAT32_EPS, checked_shape

TITLE = "Softmax"
DTYPES = ["bfloat16", "float16", "float32"]
AXES = {
    "shape": {  # rows, columns
        "smoke": [(67, 1003)],
        "default": [(16384, 1000), (331, 50257)],
        "paper": [(2**26 // columns, columns) for columns in (1000, 1027, 4096, 12289, 32768, 50257, 131072)],
    }
}
_FAR_FROM_ZERO = 200  # exp(x) overflows in float32, and exp(-x) vanishes
_SMALLEST_FLOAT16 = 2.0**-24


def inputs(problem: Problem) -> Arrays:
    rows, columns = problem.params["shape"]
    x = uniform((rows, columns), -2, 2, np.float32, seed=32)
    # One element has half of each row's weight, so a sum that loses it shows in a row of any length.
    # It is the last in the first row, and the first in the last row.
    x[np.arange(rows), np.linspace(columns - 1, 0, rows).astype(int)] = np.log(2 * columns)
    if problem.seed:
        x[::2] += _FAR_FROM_ZERO
        x[1::2] -= _FAR_FROM_ZERO
    return {"x": x.astype(problem.dtype, copy=False)}


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"y": tuple(problem.params["shape"])}


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    x, (rows, columns) = inputs["x"], problem.params["shape"]
    weights, tolerance = np.empty(x.shape), np.empty(x.shape, np.float32)

    def normalise(part: slice) -> float:
        """Returns the largest number that a kernel may subtract from these rows."""
        weights[part] = x[part]
        sums = np.exp(weights[part], out=weights[part]).sum(axis=1, keepdims=True)
        weights[part] /= sums
        return np.abs(np.log(sums)).max()

    shift = max(in_chunks(normalise, rows, chunk=2**18 // columns + 1))
    # A fast exp is off by as many eps as its argument is large. A sum's roundings make a random walk, but
    # 16 bits give so few different terms that theirs may all lean one way.
    adding = 2 * columns**0.5 if problem.width == 32 else columns / 8
    share = FLOAT32_EPS * (16 + 2 * shift + adding) + problem.eps / 2
    floor = _SMALLEST_FLOAT16 / 2 if problem.type_name == "float16" else 0.0
    np.multiply(weights, share, out=tolerance, casting="same_kind")
    tolerance += floor
    return {"y": Expected(weights, tolerance)}


def defines(problem: Problem) -> dict[str, int]:
    rows, columns = problem.params["shape"]
    return {"ROWS": rows, "COLUMNS": columns}


def cost(problem: Problem) -> Cost:
    """An element takes a comparison, a subtraction, an exponential, an addition and a product."""
    rows, columns = checked_shape(problem)
    length = 2 * rows * columns * problem.itemsize
    return Cost(flops=5 * rows * columns, bytes=length, footprint=length, memory_bound=True)
