"""The forward pass of attention, softmax(q k^T / sqrt(dim)) v. A causal query sees no later key.

Scores and sums are of float32. The weights may be rounded to the inputs' type, as tensor cores need them.
"""

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem, uniform

from .._inputs.magnitudes import either_sign
from .._tensor.float64 import library, on_host, widened
from .._tensor.model import FLOAT32_EPS, checked_shape

TITLE = "Attention"
DTYPES = ["bfloat16", "float16"]
CASES = ["full", "causal"]
AXES = {
    "shape": {  # batch, heads, length, dim
        "smoke": [(1, 3, 277, 64)],
        "default": [(1, 4, 1000, 64), (2, 16, 4096, 128)],
        "paper": [
            *[(16384 // length, 16, length, 128) for length in (1024, 2048, 4096, 8192)],
            *[(4, 32, 2048, 64), (3, 12, 3001, 80)],
        ],
    }
}
CPU_SLOWDOWN = {"library": 50, "flash": 20}
_FAR_FROM_ZERO = 128  # exp(score) overflows in float32, and exp(-score) vanishes
_SCORES_AT_ONCE = 1 << 24


def inputs(problem: Problem) -> Arrays:
    shape = tuple(problem.params["shape"])
    if not problem.seed:
        # Scores spread widely, so that each key has a query that depends on it. The last has one candidate.
        q, k = either_sign(problem, shape, 1, seed=33), either_sign(problem, shape, 1, seed=34)
        k[:, :, -1] = q[:, :, -1] / 2
        return {"q": q, "k": k, "v": either_sign(problem, shape, 0.5, seed=35)}
    # Even weights on values of one sign make long sums, which a narrow accumulator rounds.
    q, k = either_sign(problem, shape, 0.5, seed=33), either_sign(problem, shape, 0.5, seed=34)
    q[:, :, ::2, 0], q[:, :, 1::2, 0] = 16, -16
    k[..., 0] = _FAR_FROM_ZERO / 16 * shape[-1] ** 0.5
    return {"q": q, "k": k, "v": uniform(shape, -16, -8, problem.dtype, seed=35)}


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"out": tuple(problem.params["shape"])}


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    xp, (*_, length, dim) = library(), problem.params["shape"]
    q, k, v = (widened(inputs[name]).reshape(-1, length, dim) for name in "qkv")
    place, step = widened(np.arange(length)), _SCORES_AT_ONCE // length + 1
    out, spread = xp.empty_like(v), xp.empty_like(v[..., :1])
    for head in range(len(q)):
        for rows in (slice(first, first + step) for first in range(0, length, step)):
            scores = q[head, rows] @ k[head].T / dim**0.5
            if problem.case == "causal":
                scores = xp.where(place <= place[rows, None], scores, -np.inf)
            weights = xp.exp(scores - xp.amax(scores, axis=1, keepdims=True))
            weights /= weights.sum(axis=1, keepdims=True)
            out[head, rows] = weights @ v[head]
            spread[head, rows] = (weights**2).sum(axis=1, keepdims=True) ** 0.5
    # The weights' roundings add up as a random walk, with a deviation of about 0.2 eps of this.
    spread *= abs(v).max()
    tolerance = problem.eps * (abs(out) / 2 + 1.5 * spread) + length / 4 * FLOAT32_EPS * (abs(out) + spread)
    return {"out": Expected(*(on_host(each).reshape(inputs["v"].shape) for each in (out, tolerance)))}


def cost(problem: Problem) -> Cost:
    """Only the two products count, and of a causal one only what the mask leaves."""
    batch, heads, length, dim = checked_shape(problem)
    pairs = length * (length + 1) // 2 if problem.case == "causal" else length**2
    values = batch * heads * length * dim
    return Cost(
        flops=4 * batch * heads * pairs * dim,
        bytes=4 * values * problem.itemsize,
        footprint=values * (4 * problem.itemsize + 40),  # with the reference
        matrix_product=True,
    )
