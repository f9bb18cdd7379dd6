"""The particle-to-grid scatter of a 3D MLS-MPM step. The size counts particles, in random order."""

from collections.abc import Iterator

import numpy as np

from kernelsweep.plugin import Arrays, Check, Cost, Expected, Problem, in_chunks

from .._mpm.model import Patch, Scene, scatter_flops, spline
from .._mpm.particles import FULLY_CHECKED_PARTICLES, SPEED, near, particle_last, random_state, total_velocity

TITLE = "P2G"
SIZE_UNIT = "particles"
ITEM_UNIT = "particles"
SIZES = {"smoke": [2**12], "default": [2**11, 2**14, 2**17], "paper": [2**n for n in range(9, 23)]}
MIN_SIZE = 1
AWKWARD_SIZES = [MIN_SIZE, 3001]

_PARTICLES_PER_CELL = 4
_PROBE_REACH = 5


def scene(problem: Problem) -> Scene:
    return Scene(3, 2 + round(np.cbrt(problem.size / _PARTICLES_PER_CELL)), problem.size)


def defines(problem: Problem) -> dict[str, float]:
    return scene(problem).macros


def inputs(problem: Problem) -> Arrays:
    # A particle reaches 1.5 cells each way; the rest of the margin is for rounding.
    low, high = np.full(3, 0.51), np.full(3, scene(problem).side - 1.51)
    return {"particles": random_state(problem, scene(problem), low, high)}


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"grid": (*[scene(problem).side] * 3, 4)}


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    """All nodes of a small grid; of a large one, boxes at its first, middle and last node."""
    state, side = inputs["particles"], scene(problem).side
    whole = problem.size <= FULLY_CHECKED_PARTICLES
    centres, reach = ([0], side) if whole else ([0, side // 2, side - 1], _PROBE_REACH)
    indices, values = [], []
    for centre in centres:
        patch = Patch(particle_last(state[near(state, np.full(3, centre), reach + 2)]))
        grid = np.zeros((side, side, side, 4))
        box = tuple(map(slice, patch.origin, patch.origin + patch.shape))
        grid[box] = np.moveaxis(patch.scatter(), 0, -1)
        span = range(max(centre - reach, 0), min(centre + reach + 1, side))
        indices.append(np.reshape(np.meshgrid(span, span, span), (3, -1)))
        values.append(grid[tuple(indices[-1])])
    nodes = np.concatenate(values)
    # No term exceeds its weight. Each has a few roundings, and about a hundred additions walk at random.
    tolerance = 16 * problem.eps * (nodes[:, -1:] + 1)
    return {"grid": Expected(nodes, tolerance, at=tuple(np.concatenate(indices, axis=1)))}


def _plane_masses(coordinates: np.ndarray, side: int) -> np.ndarray:
    base, _, weights = spline(coordinates.astype(np.float64))
    return sum(np.bincount(base + shift, weight, side) for shift, weight in enumerate(weights))


def invariants(problem: Problem, inputs: Arrays, outputs: Arrays) -> Iterator[Check]:
    """Each plane of nodes has its due mass, and the grid has the particles' momentum."""
    state, grid = inputs["particles"], outputs["grid"].astype(np.float64)
    side = len(grid)
    planes = in_chunks(
        lambda part: np.array([_plane_masses(state[part, -1, axis], side) for axis in range(3)]),
        problem.size,
        chunk=2**16,
    )
    for axis, due in enumerate(sum(planes)):
        mass = np.moveaxis(grid[..., -1], axis, 0).sum(axis=(1, 2))
        kept = np.abs(mass - due) <= 8 * problem.eps * (due + 1)
        yield Check(bool(kept.all()), 0.0, f"plane {kept.argmin()} of axis {axis} has the wrong mass")
        gained = grid[..., axis].sum() - total_velocity(state, axis)
        allowed = 32 * problem.eps * SPEED * np.sqrt(problem.size)
        yield Check(bool(abs(gained) <= allowed), 0.0, f"momentum along axis {axis} changed by {gained:.3g}")


def cost(problem: Problem) -> Cost:
    length = (16 * problem.size + 4 * scene(problem).nodes) * problem.itemsize
    flops = scatter_flops(3) * problem.size
    return Cost(flops=flops, bytes=length, footprint=length, memory_bound=True, items=problem.size)
