"""The product c = a b of square, row-major matrices. The size is their side."""

from collections.abc import Iterator

import numpy as np

from kernelsweep.plugin import (
    Arrays,
    Check,
    Cost,
    Expected,
    Problem,
    compare,
    edge_subset,
    in_chunks,
    uniform,
)

TITLE = "GEMM"
SIZES = {"smoke": [256], "default": [128, 256, 512], "paper": [2**n for n in range(8, 14)]}
MIN_SIZE = 1
AWKWARD_SIZES = [1, 277]


def _away_from_zero(problem: Problem, seed: int) -> np.ndarray:
    """Magnitudes from 1/2 to 1 with random signs, so that a dropped term moves a sum by at least 1/4."""
    matrix = uniform((problem.size, problem.size), -0.5, 0.5, problem.dtype, seed=seed)

    def widen(rows: slice) -> None:
        matrix[rows] += np.copysign(0.5, matrix[rows])

    in_chunks(widen, problem.size, chunk=64)
    return matrix


def inputs(problem: Problem) -> Arrays:
    return {"a": _away_from_zero(problem, seed=20), "b": _away_from_zero(problem, seed=21)}


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"c": (problem.size, problem.size)}


def _times(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """matrix @ vector in float64. Not through BLAS, which stalls when many threads call it at once."""
    parts = in_chunks(lambda rows: np.einsum("ij,j", matrix[rows], vector), len(matrix), chunk=256)
    return np.concatenate(parts)


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    # n roundings of partial sums near 0.6 sqrt(n) add up, as a random walk, to about 0.1 n eps, and to
    # four times that where the sum strays far. TF32 is off by 1.5e-4 sqrt(n), so it does not pass.
    rows = edge_subset(problem.size, 16)
    a, b = inputs["a"][rows].astype(np.float64), inputs["b"]
    values = sum(a[:, k : k + 256] @ b[k : k + 256].astype(np.float64) for k in range(0, problem.size, 256))
    return {"c": Expected(values, 4 * problem.size * problem.eps, at=rows)}


def invariants(problem: Problem, inputs: Arrays, outputs: Arrays) -> Iterator[Check]:
    """Freivalds' test, c w = a (b w), covers every element. It sees one dropped term up to side 10,000."""
    weights = uniform(problem.size, 1, 2, np.float64, seed=22)
    expected = Expected(
        _times(inputs["a"], _times(inputs["b"], weights)), 2 * problem.size**1.5 * problem.eps
    )
    yield compare("weighted row sums of c", _times(outputs["c"], weights), expected)


def cost(problem: Problem) -> Cost:
    length = 3 * problem.size**2 * problem.itemsize
    return Cost(flops=2 * problem.size**3, bytes=length, footprint=length, memory_bound=False)
