"""All-pairs gravity between unit masses: every body's acceleration. The size counts bodies.

Arrays are (3, bodies): all x, then all y, then all z.
"""

from collections.abc import Iterator

import numpy as np

from kernelsweep.plugin import Arrays, Check, Cost, Expected, Problem, edge_subset, in_chunks, uniform

TITLE = "N-body"
SIZE_UNIT = "bodies"
ITEM_UNIT = "interactions"
AWKWARD_SIZES = [2, 1301]
SIZES = {"smoke": [1024], "default": [512, 2048, 16384], "paper": [2**n for n in range(7, 20)]}
MIN_SIZE = 2
# The usual count: 3 subtractions, 6 multiply-adds, 2 products, and a reciprocal square root as 3.
FLOPS_PER_INTERACTION = 20


def _companion(index: np.ndarray, count: int) -> np.ndarray:
    return count - 1 - index


def inputs(problem: Problem) -> Arrays:
    # Rounding would hide one lost body among many, so each has a companion close enough to pull as
    # hard as all the others together.
    n, half = problem.size, problem.size // 2
    gap = 0.5 / np.sqrt(n)
    positions = uniform((3, n), 0, 1, np.float64, seed=4)
    direction = np.random.default_rng(5).normal(size=(3, half))
    direction /= np.linalg.norm(direction, axis=0)
    positions[:, _companion(np.arange(half), n)] = positions[:, :half] + gap * direction
    return {"softening": problem.dtype(gap**2 / 4), "positions": positions.astype(problem.dtype)}


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"accelerations": (3, problem.size)}


def _rounding(problem: Problem) -> float:
    """Relative error of a sum: a few roundings in each term, and a random walk over the additions."""
    return problem.eps * (16 + 2 * np.sqrt(problem.size))


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    positions, softening = inputs["positions"].astype(np.float64), float(inputs["softening"])
    edges = edge_subset(problem.size, 24)
    bodies = np.union1d(edges, _companion(edges, problem.size))

    def pull_on(part: slice) -> tuple[np.ndarray, float]:
        offsets = positions - positions[:, bodies[part]]
        squared = np.einsum("ij,ij->j", offsets, offsets) + softening
        return (offsets / (squared * np.sqrt(squared))).sum(axis=1), (1 / squared).sum()

    pulls, magnitudes = zip(*in_chunks(pull_on, len(bodies), chunk=1), strict=True)
    tolerance = _rounding(problem) * np.array(magnitudes)
    return {"accelerations": Expected(np.array(pulls).T, tolerance, at=np.s_[:, bodies])}


def invariants(problem: Problem, inputs: Arrays, outputs: Arrays) -> Iterator[Check]:
    """Forces cancel in pairs, which covers the bodies that the reference leaves out."""
    accelerations = outputs["accelerations"].astype(np.float64)
    net, scale = np.abs(accelerations.sum(axis=1)).max(), np.linalg.norm(accelerations)
    yield Check(bool(net <= 2 * _rounding(problem) * scale), 0.0, f"the forces sum to {net:.3g}, not to zero")


def cost(problem: Problem) -> Cost:
    pairs, length = problem.size**2, 6 * problem.size * problem.itemsize
    return Cost(
        flops=FLOPS_PER_INTERACTION * pairs, bytes=length, footprint=length, memory_bound=False, items=pairs
    )


def interleave(planes: np.ndarray) -> np.ndarray:
    """From (3, n) to (n, 4), the layout of a float4 array."""
    return np.pad(planes.T, ((0, 0), (0, 1)))
