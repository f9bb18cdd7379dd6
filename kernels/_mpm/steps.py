"""The spec that mpm2d and mpm3d share: a block of fluid, before and after a few steps."""

from dataclasses import dataclass

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem

from .model import STEPS, WALL, Scene, gather_flops, scatter_flops
from .particles import SPEED, random_state
from .reference import stepped

_BLOCK_SHARE = 0.4


@dataclass(frozen=True)
class Steps:
    dim: int

    def scene(self, problem: Problem) -> Scene:
        """Three to four particles to each cell of the block."""
        return Scene(self.dim, problem.size, problem.size**self.dim // 2 ** (self.dim - 1))

    def defines(self, problem: Problem) -> dict[str, float]:
        return self.scene(problem).macros

    def _block(self, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
        """It is free along axis 0, stands on the floor of axis 1, and leans on the far wall of axis 2.

        Another seed passes these places round, so that the block meets other walls and other tiles.
        """
        side, length = problem.size, _BLOCK_SHARE * problem.size
        low = np.roll([(side - length) / 2, WALL - 1, side - WALL - length], problem.seed)[: self.dim]
        return low, low + length

    def inputs(self, problem: Problem) -> Arrays:
        return {"before": random_state(problem, self.scene(problem), *self._block(problem))}

    def outputs(self, problem: Problem) -> dict[str, tuple[int, ...]]:
        return {"after": self.scene(problem).state_shape}

    def reference(self, problem: Problem, inputs: Arrays) -> dict[str, Expected]:
        state, side = inputs["before"], problem.size
        # Each step rounds a position by up to eps * side / 2. The weights, of slope 1 at most, pass that
        # on to speeds; their own sums add a few roundings, and the volume ratio, near 1, adds its own.
        shift = STEPS * problem.eps * side / 2
        tolerance = np.full(state.shape[1:], SPEED * shift + 4 * STEPS * problem.eps)
        tolerance[-1] = tolerance[0, 0] * STEPS
        tolerance[-1, :-1] += shift
        return {"after": Expected(stepped(self.scene(problem), state), tolerance)}

    def cost(self, problem: Problem) -> Cost:
        scene = self.scene(problem)
        states = 2 * scene.particles * (self.dim + 1) ** 2 * problem.itemsize
        return Cost(
            flops=STEPS * scene.particles * (scatter_flops(self.dim) + gather_flops(self.dim)),
            bytes=states,
            footprint=states + 2 * 4 * scene.nodes * problem.itemsize,
            memory_bound=False,
            items=STEPS * scene.particles,
        )
