"""MLS-MPM for a weakly compressible fluid, in float64. Cell size, time step and particle mass are all 1.

A particle is a (dim + 1) x (dim + 1) record. Row i holds row i of its velocity gradient, then component i
of its velocity; the last row holds its position, then its volume ratio. A node holds momentum, then mass.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

STEPS = 4
STIFFNESS = 1.0
# It pulls along axis 1, towards zero.
GRAVITY = 0.005
# So many nodes at either end of each axis let nothing move outwards.
WALL = 3
# Added to a node's mass, so that an empty node needs no branch.
TINY_MASS = 1e-20
# The side of the tiles by which tuned variants sort particles and skip empty space.
TILE = 8


@dataclass(frozen=True)
class Scene:
    dim: int
    side: int
    particles: int

    @property
    def nodes(self) -> int:
        return self.side**self.dim

    @property
    def tiles_per_side(self) -> int:
        return -(-self.side // TILE)

    @property
    def tiles(self) -> int:
        return self.tiles_per_side**self.dim

    @property
    def state_shape(self) -> tuple[int, int, int]:
        return (self.particles, self.dim + 1, self.dim + 1)

    @property
    def macros(self) -> dict[str, float]:
        physics = {"STIFFNESS": STIFFNESS, "GRAVITY": GRAVITY, "WALL": WALL, "TINY_MASS": TINY_MASS}
        return {
            "DIM": self.dim,
            "SIDE": self.side,
            "COUNT": self.particles,
            "STEPS": STEPS,
            "TILE": TILE,
        } | physics


def spline(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first of the three nodes in reach, the distance from it, and the three quadratic weights."""
    base = np.floor(positions - 0.5)
    offset = positions - base
    weights = np.array([0.5 * (1.5 - offset) ** 2, 0.75 - (offset - 1) ** 2, 0.5 * (offset - 0.5) ** 2])
    return base.astype(np.intp), offset, weights


class Patch:
    """Some particles (float64, particle index last) on the smallest box of nodes in their reach."""

    def __init__(self, state: np.ndarray) -> None:
        self.state, self.dim = state, len(state) - 1
        base, self._offset, self._weights = spline(state[-1, :-1])
        self.origin = base.min(axis=1)
        self.shape = tuple(base.max(axis=1) - self.origin + 3)
        self._first = np.ravel_multi_index(tuple(base - self.origin[:, None]), self.shape)

    def _neighbours(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each node in reach: its flat index, its weight, and the vector from the particle to it."""
        for shift in itertools.product(range(3), repeat=self.dim):
            weight = self._weights[shift, range(self.dim)].prod(axis=0)
            node = self._first + np.ravel_multi_index(shift, self.shape)
            yield node, weight, np.array(shift)[:, None] - self._offset

    def scatter(self) -> np.ndarray:
        """Momentum and mass, as (dim + 1, *shape)."""
        velocity, pressure = self.state[:-1, -1], STIFFNESS * (1 - self.state[-1, -1])
        affine = self.state[:-1, :-1] + np.eye(self.dim)[:, :, None] * pressure
        grid = np.zeros((self.dim + 1, np.prod(self.shape)))
        for node, weight, arm in self._neighbours():
            momentum = weight * (velocity + np.einsum("ijp,jp->ip", affine, arm))
            for channel, share in zip(grid, [*momentum, weight], strict=True):
                channel += np.bincount(node, share, len(channel))
        return grid.reshape(-1, *self.shape)

    def step(self, side: int) -> np.ndarray:
        """The state one step later."""
        grid = self.scatter()
        flow = grid[:-1] / (grid[-1] + TINY_MASS)
        flow[1] -= GRAVITY
        for component, first, index in zip(flow, self.origin, np.indices(self.shape), strict=True):
            component[np.where(component < 0, first + index < WALL, first + index >= side - WALL)] = 0
        flow = flow.reshape(self.dim, -1)
        after = np.zeros_like(self.state)
        for node, weight, arm in self._neighbours():
            share = weight * flow.take(node, axis=1)
            after[:-1, -1] += share
            after[:-1, :-1] += share[:, None] * (4 * arm)
        after[-1, :-1] = self.state[-1, :-1] + after[:-1, -1]
        after[-1, -1] = self.state[-1, -1] * (1 + np.trace(after[:-1, :-1]))
        return after


def scatter_flops(dim: int) -> int:
    """For each node: its weight, one addition to each component of momentum, and a multiply-add a channel."""
    return 3**dim * (1 + dim + 2 * (dim + 1))


def gather_flops(dim: int) -> int:
    """For each line of three nodes: two weighted sums a component, for the velocity and its gradient."""
    return 3 ** (dim - 1) * dim * (12 + 2 * (dim + 1))
