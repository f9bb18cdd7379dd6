"""The spec that mpm2d and mpm3d share: a block of fluid, before and after a few steps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kernelsweep.plugin import Arrays, Check, Cost, Expected, Problem, in_chunks

from .model import STEPS, WALL, Patch, Scene, gather_flops, scatter_flops
from .particles import FULLY_CHECKED_PARTICLES, SPEED, near, particle_last, random_state, total_velocity

_BLOCK_SHARE = 0.4
# A bound on a particle's move along an axis in one step.
_LONGEST_MOVE = 0.25
# In one step a particle feels those with which it shares a node, and then moves.
_INFLUENCE = 3 + _LONGEST_MOVE
_PROBE_REACH = 2.0


def _simulate(
    state: np.ndarray, side: int, centre: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """The indices and final states of the particles that end within `reach` of `centre`.

    Only their domain of dependence is followed, which shrinks with each step.
    """
    followed = near(state, centre, reach + STEPS * _INFLUENCE)
    current = particle_last(state[followed])
    for remaining in reversed(range(STEPS)):
        current = Patch(current).step(side)
        kept = np.abs(current[-1, :-1].T - centre).max(axis=1) <= reach + remaining * _INFLUENCE
        followed, current = followed[kept], current.compress(kept, axis=-1)
    return followed, np.moveaxis(current, -1, 0)


@dataclass(frozen=True)
class Steps:
    dim: int

    def scene(self, problem: Problem) -> Scene:
        """Three to four particles to each cell of the block."""
        return Scene(self.dim, problem.size, problem.size**self.dim // 2 ** (self.dim - 1))

    def defines(self, problem: Problem) -> dict[str, float]:
        return self.scene(problem).macros

    def _block(self, side: int) -> tuple[np.ndarray, np.ndarray]:
        """It is free along axis 0, stands on the floor of axis 1, and leans on the far wall of axis 2."""
        length = _BLOCK_SHARE * side
        low = np.array([(side - length) / 2, WALL - 1, side - WALL - length])[: self.dim]
        return low, low + length

    def inputs(self, problem: Problem) -> Arrays:
        return {"before": random_state(problem, self.scene(problem), *self._block(problem.size))}

    def outputs(self, problem: Problem) -> dict[str, tuple[int, ...]]:
        return {"after": self.scene(problem).state_shape}

    def reference(self, problem: Problem, inputs: Arrays) -> dict[str, Expected]:
        state, side = inputs["before"], problem.size
        low, high = self._block(side)
        if len(state) <= FULLY_CHECKED_PARTICLES:
            probes = [(low, np.inf)]
        else:
            # The corner between the walls, the free corner opposite, and the middle of the top.
            corners = np.array([[0, 0, 1], [1, 1, 0], [0.5, 1, 0.5]])[:, : self.dim]
            probes = [(low + corner * (high - low), _PROBE_REACH) for corner in corners]
        found = in_chunks(lambda part: _simulate(state, side, *probes[part.start]), len(probes), chunk=1)
        followed, states = (np.concatenate(parts) for parts in zip(*found, strict=True))
        # Each step rounds a position by up to eps * side / 2. The weights, of slope 1 at most, pass that
        # on to speeds; their own sums add a few roundings, and the volume ratio, near 1, adds its own.
        shift = STEPS * problem.eps * side / 2
        tolerance = np.full(state.shape[1:], SPEED * shift + 4 * STEPS * problem.eps)
        tolerance[-1] = tolerance[0, 0] * STEPS
        tolerance[-1, :-1] += shift
        return {"after": Expected(states, tolerance, at=followed)}

    def invariants(self, problem: Problem, inputs: Arrays, outputs: Arrays) -> Iterator[Check]:
        """These cover the particles that the reference leaves out."""
        before, after = inputs["before"], outputs["after"]
        if len(before) <= FULLY_CHECKED_PARTICLES:
            return
        gained = total_velocity(after, 0) - total_velocity(before, 0)
        # Some sixteen roundings a step, as a random walk over the particles.
        allowed = 16 * problem.eps * SPEED * np.sqrt(STEPS * len(before))
        yield Check(
            bool(abs(gained) <= allowed), 0.0, f"momentum along the free axis changed by {gained:.3g}"
        )
        moves = in_chunks(
            lambda part: np.abs(after[part, -1, :-1] - before[part, -1, :-1]).max(), len(before)
        )
        yield Check(
            bool(max(moves) <= STEPS * _LONGEST_MOVE), 0.0, f"a particle moved {max(moves):.3g} cells"
        )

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
