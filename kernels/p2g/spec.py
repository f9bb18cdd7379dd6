"""The particle-to-grid scatter of a 3D MLS-MPM step. The size counts particles, in random order."""

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem

from .._mpm.model import Scene, scatter_flops
from .._mpm.particles import SPEED, random_state
from .._mpm.reference import scattered

TITLE = "P2G"
SIZE_UNIT = "particles"
ITEM_UNIT = "particles"
SIZES = {"smoke": [2**12], "default": [2**11, 2**14, 2**17], "paper": [2**n for n in range(9, 23)]}
MIN_SIZE = 1
AWKWARD_SIZES = [MIN_SIZE, 3001]

_PARTICLES_PER_CELL = 4


def scene(problem: Problem) -> Scene:
    return Scene(3, 2 + round(np.cbrt(problem.size / _PARTICLES_PER_CELL)), problem.size)


def defines(problem: Problem) -> dict[str, float]:
    return scene(problem).macros


def inputs(problem: Problem) -> Arrays:
    # A particle reaches 1.5 cells each way; the rest of the margin is for rounding.
    low, high = np.full(3, 0.51), np.full(3, scene(problem).side - 1.51)
    speed = 5 * SPEED if problem.seed else SPEED
    return {"particles": random_state(problem, scene(problem), low, high, speed)}


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"grid": (*[scene(problem).side] * 3, 4)}


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    grid = scattered(scene(problem), inputs["particles"])
    # No term exceeds its weight. Each has a few roundings, and about a hundred additions walk at random.
    return {"grid": Expected(grid, 16 * problem.eps * (grid[..., -1:] + 1))}


def cost(problem: Problem) -> Cost:
    length = (16 * problem.size + 4 * scene(problem).nodes) * problem.itemsize
    flops = scatter_flops(3) * problem.size
    return Cost(flops=flops, bytes=length, footprint=length, memory_bound=True, items=problem.size)
