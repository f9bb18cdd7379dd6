"""All-pairs gravity between unit masses: every body's acceleration. The size counts bodies.

Arrays are (3, bodies): all x, then all y, then all z.
"""

from pathlib import Path

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem, Skip, in_chunks, run_in_c, uniform

TITLE = "N-body"
SIZE_UNIT = "bodies"
ITEM_UNIT = "interactions"
AWKWARD_SIZES = [2, 1301]
SIZES = {"smoke": [1024], "default": [512, 2048, 16384], "paper": [2**n for n in range(7, 20)]}
MIN_SIZE = 2
# The usual count: 3 subtractions, 6 multiply-adds, 2 products, and a reciprocal square root as 3.
FLOPS_PER_INTERACTION = 20
# NumPy is quicker than a compile up to the first, and takes minutes beyond the second.
_QUICK_IN_NUMPY, _MOST_IN_NUMPY = 1500, 2**15


def _companion(index: np.ndarray, count: int) -> np.ndarray:
    return count - 1 - index


def inputs(problem: Problem) -> Arrays:
    # Rounding would hide one lost body among many, so each has a companion close enough to pull as
    # hard as all the others together.
    n, half = problem.size, problem.size // 2
    gap = 0.5 / np.sqrt(n)
    corner, softening = (-0.75, gap**2 / 2) if problem.seed else (0, gap**2 / 4)
    positions = uniform((3, n), corner, corner + 1, np.float64, seed=4)  # `tolerance` counts on a unit cube
    direction = np.random.default_rng(5).normal(size=(3, half))
    direction /= np.linalg.norm(direction, axis=0)
    positions[:, _companion(np.arange(half), n)] = positions[:, :half] + gap * direction
    return {"softening": problem.dtype(softening), "positions": positions.astype(problem.dtype)}


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"accelerations": (3, problem.size)}


def pulls_in_numpy(positions: np.ndarray, softening: float) -> np.ndarray:
    """(2, 3, bodies): each body's acceleration, then the sum of its terms' magnitudes."""

    def pull_on(part: slice) -> np.ndarray:
        offsets = positions[:, None] - positions[:, part, None]
        squared = np.einsum("kij,kij->ij", offsets, offsets) + softening
        terms = offsets / (squared * np.sqrt(squared))
        return np.array([terms.sum(axis=2), np.abs(terms).sum(axis=2)])

    count = positions.shape[1]
    return np.concatenate(in_chunks(pull_on, count, chunk=2**15 // count + 1), axis=2)


def pulls_in_c(positions: np.ndarray, softening: float) -> np.ndarray:
    sums, count = np.zeros((2, *positions.shape)), positions.shape[1]
    source, arrays = Path(__file__).with_name("reference.c"), [positions, np.array([softening])]
    run_in_c(source, "pull_on", count, arrays, sums, {"COUNT": count}, gpu=True)
    return sums


def tolerance(problem: Problem, pulls: np.ndarray, magnitudes: np.ndarray) -> np.ndarray:
    # In any order, a partial sum holds at most all terms of one sign. This bounds its last place.
    last_place = problem.eps * (magnitudes + np.abs(pulls)) / 2
    in_each_term = 16 * problem.eps * magnitudes
    random_walk = 2 * np.sqrt(problem.size) * last_place  # seven standard deviations
    # For a body on a face of the cube all small terms have one sign, and rounding them is biased, by
    # last_place^2 / 24 times their density, which is below 1. That shows in float32 from 100,000 bodies.
    bias = problem.size * last_place**2 / 24
    return in_each_term + random_walk + bias


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    bodies = inputs["positions"].astype(np.float64), float(inputs["softening"])
    try:
        pulls, magnitudes = (pulls_in_numpy if problem.size <= _QUICK_IN_NUMPY else pulls_in_c)(*bodies)
    except Skip:
        if problem.size > _MOST_IN_NUMPY:
            raise
        pulls, magnitudes = pulls_in_numpy(*bodies)
    return {"accelerations": Expected(pulls, tolerance(problem, pulls, magnitudes))}


def cost(problem: Problem) -> Cost:
    pairs, length = problem.size**2, 6 * problem.size * problem.itemsize
    return Cost(
        flops=FLOPS_PER_INTERACTION * pairs, bytes=length, footprint=length, memory_bound=False, items=pairs
    )


def interleave(planes: np.ndarray) -> np.ndarray:
    """From (3, n) to (n, 4), the layout of a float4 array."""
    return np.pad(planes.T, ((0, 0), (0, 1)))
