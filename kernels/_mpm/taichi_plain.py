"""MLS-MPM as a newcomer writes it: clear, scatter, update and gather, each over everything."""

import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call

from .model import GRAVITY, STEPS, STIFFNESS, TINY_MASS, WALL, Scene
from .taichi_common import Array, spline


@ti.data_oriented
class _Kernels:
    def __init__(self, run: TaichiSession, scene: Scene) -> None:
        run.require_float_atomics()
        self.dim, self.side, self.count = scene.dim, scene.side, scene.particles
        self.nodes, self.reach = (scene.side,) * scene.dim, (3,) * scene.dim

    @ti.func
    def _locate(self, state: ti.template(), p: int):
        position = ti.Vector([state[p, self.dim, axis] for axis in range(self.dim)])
        base = int(position - 0.5)
        return base, position - base

    @ti.func
    def _weight(self, weights: ti.template(), shift: ti.template()):
        weight = 1.0
        for axis in ti.static(range(self.dim)):
            weight *= weights[shift[axis], axis]
        return weight

    @ti.kernel
    def scatter(self, state: Array, grid: Array):
        dim = ti.static(self.dim)
        for node in ti.grouped(ti.ndrange(*self.nodes)):
            for channel in ti.static(range(dim + 1)):
                grid[node, channel] = 0
        for p in range(self.count):
            base, offset = self._locate(state, p)
            weights = ti.Matrix.rows(spline(offset))
            velocity = ti.Vector([state[p, i, dim] for i in range(dim)])
            affine = ti.Matrix([[state[p, i, j] for j in range(dim)] for i in range(dim)])
            affine += STIFFNESS * (1 - state[p, dim, dim]) * ti.Matrix.identity(float, dim)
            for shift in ti.grouped(ti.ndrange(*self.reach)):
                weight, node = self._weight(weights, shift), base + shift
                momentum = weight * (velocity + affine @ (shift - offset))
                for i in ti.static(range(dim)):
                    grid[node, i] += momentum[i]
                grid[node, dim] += weight

    @ti.kernel
    def gather(self, grid: Array, state: Array, after: Array):
        dim = ti.static(self.dim)
        for node in ti.grouped(ti.ndrange(*self.nodes)):
            for axis in ti.static(range(dim)):
                speed = grid[node, axis] / (grid[node, dim] + TINY_MASS) - (GRAVITY if axis == 1 else 0.0)
                outwards = node[axis] < WALL if speed < 0 else node[axis] >= self.side - WALL
                grid[node, axis] = 0.0 if outwards else speed
        for p in range(self.count):
            base, offset = self._locate(state, p)
            weights = ti.Matrix.rows(spline(offset))
            velocity, gradient = ti.Vector.zero(float, dim), ti.Matrix.zero(float, dim, dim)
            for shift in ti.grouped(ti.ndrange(*self.reach)):
                node = base + shift
                share = self._weight(weights, shift) * ti.Vector([grid[node, i] for i in range(dim)])
                velocity += share
                gradient += 4 * share.outer_product(shift - offset)
            after[p, dim, dim] = state[p, dim, dim] * (1 + gradient.trace())
            for i in ti.static(range(dim)):
                after[p, dim, i] = state[p, dim, i] + velocity[i]
                after[p, i, dim] = velocity[i]
                for j in ti.static(range(dim)):
                    after[p, i, j] = gradient[i, j]


def scatter(run: TaichiSession, scene: Scene) -> Call:
    kernels, particles, grid = _Kernels(run, scene), run.array("particles"), run.array("grid")
    return lambda: kernels.scatter(particles, grid)


def steps(run: TaichiSession, scene: Scene) -> Call:
    kernels, before, after = _Kernels(run, scene), run.array("before"), run.array("after")
    grid = run.scratch((*kernels.nodes, scene.dim + 1))

    def call() -> None:
        for state in [before] + [after] * (STEPS - 1):
            kernels.scatter(state, grid)
            kernels.gather(grid, state, after)

    return call
