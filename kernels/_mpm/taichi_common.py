"""The physics of model.py as Taichi functions, for the tuned variants. Arrays are flat."""

# ruff: noqa: ANN001 (Taichi has no annotation for a vector of any length that is passed by value)

from typing import Any

import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession

from .model import GRAVITY, STIFFNESS, TILE, TINY_MASS, WALL, Scene

Array = ti.types.ndarray()
TILE_BITS = TILE.bit_length() - 1


def flat_array(run: TaichiSession, name: str) -> Any:
    return run.array(name, pack=np.ravel)


@ti.func
def first_node(place):
    return ti.cast(place[: place.n - 1] - 0.5, int)


@ti.func
def spline(offset):
    """The three weights (rows) along each axis (columns)."""
    return ti.Matrix.rows([0.5 * (1.5 - offset) ** 2, 0.75 - (offset - 1) ** 2, 0.5 * (offset - 0.5) ** 2])


@ti.func
def ravel(point, side: ti.template()):
    index = point[0]
    for axis in ti.static(range(1, point.n)):
        index = index * side + point[axis]
    return index


@ti.data_oriented
class Physics:
    def __init__(self, run: TaichiSession, scene: Scene) -> None:
        run.skip_own_optimiser()
        self.dim, self.side, self.count = scene.dim, scene.side, scene.particles
        self.row, self.record, self.last = scene.dim + 1, (scene.dim + 1) ** 2, scene.dim - 1
        self.tiles, self.tiles_per_side, self.tile_nodes = scene.tiles, scene.tiles_per_side, TILE**scene.dim
        # A particle reaches lines of three nodes along the last axis: each one's shift, and that as an index.
        shifts = [(*shift, 0) for shift in np.ndindex(*[3] * self.last)]
        self.lines = [(shift, int(np.ravel_multi_index(shift, [self.side] * self.dim))) for shift in shifts]
        self.line_count = len(self.lines)

    @ti.func
    def unravel(self, index: int, side: ti.template()):
        # Unsigned division needs no correction of its sign.
        return ti.Vector(
            [
                int(ti.u32(index) // ti.u32(side**k) % ti.u32(side))
                for k in ti.static(range(self.last, -1, -1))
            ]
        )

    @ti.func
    def load_row(self, array: ti.template(), start: int):
        return ti.Vector([array[start + k] for k in ti.static(range(self.row))])

    @ti.func
    def store_row(self, array: ti.template(), start: int, values):
        for k in ti.static(range(self.row)):
            array[start + k] = values[k]

    @ti.func
    def load(self, array: ti.template(), start: int):
        return ti.Matrix.rows(
            [self.load_row(array, start + i * self.row) for i in ti.static(range(self.row))]
        )

    @ti.func
    def store(self, array: ti.template(), start: int, particle):
        for i, k in ti.static(ti.ndrange(self.row, self.row)):
            array[start + i * self.row + k] = particle[i, k]

    @ti.func
    def as_source(self, particle, offset):
        """For each channel: its change between nodes along each axis, then its value at the first node."""
        source = ti.Matrix.zero(float, self.row, self.row)
        source[self.dim, self.dim] = 1
        for i in ti.static(range(self.dim)):
            source[i, self.dim] = particle[i, self.dim]
            source[i, i] = STIFFNESS * (1 - particle[self.dim, self.dim])
            for axis in ti.static(range(self.dim)):
                source[i, axis] += particle[i, axis]
                source[i, self.dim] -= source[i, axis] * offset[axis]
        return source

    @ti.func
    def node_velocity(self, node, point):
        velocity = node[: self.dim] * (1 / (node[self.dim] + TINY_MASS))
        velocity[1] -= GRAVITY
        velocity = ti.select(point < WALL, ti.max(velocity, 0), velocity)
        return ti.select(point >= self.side - WALL, ti.min(velocity, 0), velocity)

    @ti.func
    def update_node(self, point, grid: ti.template(), velocities: ti.template()):
        """Momentum becomes velocity, and is cleared for the next step."""
        if point.max() < self.side:
            node = ravel(point, self.side)
            velocity = self.node_velocity(self.load_row(grid, node * self.row), point)
            for i in ti.static(range(self.dim)):
                velocities[node * self.dim + i] = velocity[i]
            self.store_row(grid, node * self.row, ti.Vector.zero(float, self.row))

    @ti.func
    def gather(self, place, grid: ti.template(), updated: ti.template()):
        """The particle at `place` a step later. `grid` holds velocities if `updated`, or else momenta."""
        base = first_node(place)
        offset, first = place[: self.dim] - base, ravel(base, self.side)
        weights = spline(offset)
        particle = ti.Matrix.zero(float, self.row, self.row)
        for line, start in ti.static(self.lines):
            total, moment = ti.Vector.zero(float, self.dim), ti.Vector.zero(float, self.dim)
            for k in ti.static(range(3)):
                velocity = ti.Vector.zero(float, self.dim)
                if ti.static(updated):
                    at = (first + start + k) * self.dim
                    velocity = ti.Vector([grid[at + i] for i in ti.static(range(self.dim))])
                else:
                    node = self.load_row(grid, (first + start + k) * self.row)
                    velocity = self.node_velocity(
                        node, base + ti.Vector(line) + k * ti.Vector.unit(self.dim, self.last, int)
                    )
                total += weights[k, self.last] * velocity
                moment += weights[k, self.last] * 4 * (k - offset[self.last]) * velocity
            weight = 1.0
            for axis in ti.static(range(self.last)):
                weight *= weights[line[axis], axis]
            for i in ti.static(range(self.dim)):
                particle[i, self.dim] += weight * total[i]
                particle[i, self.last] += weight * moment[i]
                for axis in ti.static(range(self.last)):
                    particle[i, axis] += weight * (4 * (line[axis] - offset[axis])) * total[i]
        growth = 1.0
        for i in ti.static(range(self.dim)):
            particle[self.dim, i] = place[i] + particle[i, self.dim]
            growth += particle[i, i]
        particle[self.dim, self.dim] = place[self.dim] * growth
        return particle
