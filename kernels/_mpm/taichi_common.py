"""The physics of model.py as Taichi functions, for the tuned variants.

As in transfer.h, a node is a vector of four, and so is a particle's place (position, then volume ratio) and
each of its columns (those of the velocity gradient, then the velocity). Vectors are kept whole, and Taichi
cannot cast those: hence the lists.
"""

# ruff: noqa: ANN001 (Taichi has no annotation for a list, or a vector of any length, passed by value)

import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession

from .model import GRAVITY, STIFFNESS, TILE, TINY_MASS, WALL, Scene

Array = ti.types.ndarray()
TILE_BITS = TILE.bit_length() - 1
_UNIT = np.eye(4).tolist()


def as_quads(values: np.ndarray) -> np.ndarray:
    return values.reshape(-1, 4)


@ti.func
def spline(offset):
    """The weights of the three nodes in reach."""
    return [0.5 * (1.5 - offset) ** 2, 0.75 - (offset - 1) ** 2, 0.5 * (offset - 0.5) ** 2]


@ti.data_oriented
class Physics:
    def __init__(self, run: TaichiSession, scene: Scene, *, fields: bool = False) -> None:
        if not fields:  # Taichi crashes on a field's whole vectors
            run.keep_vectors()
        run.skip_own_optimiser()
        self.dim, self.side, self.count = scene.dim, scene.side, scene.particles
        self.row, self.record, self.last = scene.dim + 1, (scene.dim + 1) ** 2, scene.dim - 1
        self.tiles, self.tiles_per_side, self.tile_nodes = scene.tiles, scene.tiles_per_side, TILE**scene.dim
        self.axes = range(scene.dim)
        # A particle reaches lines of three nodes along the last axis: each one's shift, and that as an index.
        shifts = [(*shift, 0) for shift in np.ndindex(*[3] * self.last)]
        self.lines = [(shift, int(np.ravel_multi_index(shift, [self.side] * self.dim))) for shift in shifts]
        self.line_count = len(self.lines)

    @ti.func
    def ravel(self, point, side: ti.template()):
        index = 0
        for axis in ti.static(self.axes):
            index = index * side + point[axis]
        return index

    @ti.func
    def unravel(self, index: int, side: ti.template()):
        # Unsigned division needs no correction of its sign.
        return [int(ti.u32(index) // ti.u32(side ** (self.last - axis)) % ti.u32(side)) for axis in self.axes]

    @ti.func
    def first_node(self, place):
        return [int(place[axis] - 0.5) for axis in self.axes]

    @ti.func
    def tile_of(self, node):
        return self.ravel([node[axis] >> TILE_BITS for axis in self.axes], self.tiles_per_side)

    @ti.func
    def locate(self, place):
        """The first node in reach, the distance from it, and the weights along each axis."""
        base = self.first_node(place)
        offset = [place[axis] - base[axis] for axis in self.axes]
        return base, offset, [spline(offset[axis]) for axis in self.axes]

    @ti.func
    def _quad(self, numbers: ti.template(), start: int, step: ti.template(), length: ti.template()):
        return ti.Vector([numbers[start + k * step] if ti.static(k < length) else 0.0 for k in range(4)])

    @ti.func
    def load_place(self, numbers: ti.template(), index: int):
        return self._quad(numbers, (index + 1) * self.record - self.row, 1, self.row)

    @ti.func
    def load_columns(self, numbers: ti.template(), index: int):
        return [self._quad(numbers, index * self.record + k, self.row, self.dim) for k in range(self.row)]

    @ti.func
    def store_particle(self, numbers: ti.template(), start: int, place, columns):
        for k in ti.static(range(self.row)):
            for i in ti.static(self.axes):
                numbers[start + (i * self.row + k)] = columns[k][i]
            numbers[start + (self.dim * self.row + k)] = place[k]

    @ti.func
    def as_source(self, place, columns, offset):
        """Momentum and mass at the first node, before weighting, and their change along each axis."""
        pressure = STIFFNESS * (1 - place[self.dim])
        slopes = [columns[axis] + pressure * ti.Vector(_UNIT[axis]) for axis in self.axes]
        corner = columns[self.dim] + ti.Vector(_UNIT[self.dim])
        for axis in ti.static(self.axes):
            corner = corner - offset[axis] * slopes[axis]
        return corner, slopes

    @ti.func
    def _node_velocity(self, node, point):
        inverse, velocity = 1 / (node[self.dim] + TINY_MASS), [0.0, 0.0, 0.0, 0.0]
        for axis in ti.static(self.axes):
            speed = node[axis] * inverse - GRAVITY * _UNIT[1][axis]
            speed = ti.select(point[axis] < WALL, ti.max(speed, 0), speed)
            velocity[axis] = ti.select(point[axis] >= self.side - WALL, ti.min(speed, 0), speed)
        return ti.Vector(velocity)

    @ti.func
    def update_node(self, tile, within: int, grid: ti.template(), velocities: ti.template()):
        """Momentum becomes velocity, and is cleared for the next step."""
        shift = self.unravel(within, TILE)
        point = [tile[axis] * TILE + shift[axis] for axis in self.axes]
        if ti.max(*point) < self.side:
            node = self.ravel(point, self.side)
            velocities[node], grid[node] = self._node_velocity(grid[node], point), ti.Vector.zero(float, 4)

    @ti.func
    def gather(self, place, grid: ti.template(), origin: int, updated: ti.template()):
        """The place and columns a step later. From `origin` on, `grid` holds velocities or else momenta."""
        base, offset, weights = self.locate(place)
        first = origin + self.ravel(base, self.side)
        columns = [ti.Vector.zero(float, 4) for _ in range(self.row)]
        for line, start in ti.static(self.lines):
            nodes, weight = [grid[first + (start + k)] for k in range(3)], 1.0
            if ti.static(not updated):
                for k in ti.static(range(3)):
                    point = [base[axis] + line[axis] + k * (axis // self.last) for axis in self.axes]
                    nodes[k] = self._node_velocity(nodes[k], point)
            for axis in ti.static(range(self.last)):
                weight *= weights[axis][line[axis]]
            # Moments are taken about the middle node, where a third of their terms vanish.
            low, high = weights[self.last][0] * nodes[0], weights[self.last][2] * nodes[2]
            total = weight * (low + high + weights[self.last][1] * nodes[1])
            columns[self.dim] += total
            columns[self.last] += weight * (high - low)
            for axis in ti.static(range(self.last)):
                if ti.static(line[axis] != 1):
                    columns[axis] += (line[axis] - 1) * total
        return self.advanced(place, offset, columns)

    @ti.func
    def advanced(self, place, offset, moments):
        """The place and columns a step later, from the velocity and its moments about the middle node."""
        columns, divergence = moments, 0.0
        for axis in ti.static(self.axes):
            columns[axis] = 4 * (columns[axis] + (1 - offset[axis]) * columns[self.dim])
            divergence += columns[axis][axis]
        return place + columns[self.dim] + place[self.dim] * divergence * ti.Vector(_UNIT[self.dim]), columns
