"""What the algorithms with shapes share, above all the inputs and the tolerance of sums of products."""

from typing import Any

import numpy as np

from kernelsweep.plugin import Expected, Problem, uniform

from .._inputs.magnitudes import either_sign
from .float64 import on_host

FLOAT32_EPS = 2.0**-23
_BEYOND_FLOAT16 = 2.0**20


def checked_shape(problem: Problem) -> list[int]:
    """For `cost`, which runs before anything is measured."""
    shape = problem.params["shape"]
    if min(shape) < 1:
        raise ValueError("each number of a shape must be 1 or more")
    return shape


def factors(problem: Problem, left: tuple[int, ...], right: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The further ones are whole numbers, and the left one is then negative throughout."""
    if not problem.seed:
        return either_sign(problem, left, 0.5, seed=30), either_sign(problem, right, 0.5, seed=31)
    scale = 1.0 if problem.type_name in ("float16", "float8_e4m3fn") else _BEYOND_FLOAT16
    negative = np.floor(uniform(left, -4, 0, np.float32, seed=30)) * scale
    mixed = np.floor(uniform(right, -4, 4, np.float32, seed=31))
    mixed += mixed >= 0
    return negative.astype(problem.dtype), mixed.astype(problem.dtype)


def adding_error(problem: Problem, terms: int, largest_term: float) -> float:
    """What adding in float32, or in float64 for that type, may cost.

    Roundings to nearest add up to about `terms` eps, as in `gemm`. Tensor cores cut off instead, so each
    of their steps, of 8 terms or more, moves a partial sum of some sqrt(terms) the same way.
    """
    if problem.type_name in ("float32", "float64"):
        return 4 * terms * problem.eps * largest_term
    return (4 + terms**0.5 / 4) * terms * FLOAT32_EPS * largest_term


def rounded_once(sums: Any, error: float, eps: float) -> Expected:
    """Sums that are off by `error`, and then rounded to a type with this `eps`."""
    return Expected(on_host(sums), on_host((abs(sums) + error) * (eps / 2) + error))
