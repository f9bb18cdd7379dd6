"""MLS-MPM as Taichi's examples have it: clear, scatter, update and gather, each over everything."""

import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call

from .model import GRAVITY, STEPS, STIFFNESS, TINY_MASS, WALL, Scene
from .taichi_common import spline


@ti.func
def _locate(particle: ti.template(), dim: ti.template()):
    position = particle[dim, :dim]
    base = int(position - 0.5)
    return base, position - base


@ti.func
def _weight(weights: ti.template(), shift: ti.template()):
    weight = 1.0
    for axis in ti.static(range(len(shift))):
        weight *= weights[shift[axis]][axis]
    return weight


def _scatter_kernel(run: TaichiSession, dim: int, state: ti.Field, grid: ti.Field) -> Call:
    run.require_float_atomics()

    @ti.kernel
    def scatter(state: run.type_of(state), grid: run.type_of(grid)):
        for node in ti.grouped(grid):
            grid[node] = ti.Vector.zero(float, dim + 1)
        for p in state:
            particle = state[p]
            base, offset = _locate(particle, dim)
            weights, velocity = spline(offset), particle[:dim, dim]
            pressure = STIFFNESS * (1 - particle[dim, dim])
            affine = particle[:dim, :dim] + pressure * ti.Matrix.identity(float, dim)
            for shift in ti.static(ti.grouped(ti.ndrange(*[3] * dim))):
                momentum_and_mass = ti.Vector.one(float, dim + 1)
                momentum_and_mass[:dim] = velocity + affine @ (shift - offset)
                grid[base + shift] += _weight(weights, shift) * momentum_and_mass

    return lambda: scatter(state, grid)


def scatter(run: TaichiSession, scene: Scene) -> Call:
    return _scatter_kernel(
        run, scene.dim, run.field("particles", matrix=True), run.field("grid", vector=True)
    )


def steps(run: TaichiSession, scene: Scene) -> Call:
    dim, side = scene.dim, scene.side
    before, state = run.field("before", matrix=True), run.field("after", matrix=True)
    grid = run.scratch_field((*[side] * dim, dim + 1), vector=True)
    scatter = _scatter_kernel(run, dim, state, grid)

    @ti.kernel
    def copy(before: run.type_of(before), state: run.type_of(state)):
        for p in state:
            state[p] = before[p]

    @ti.kernel
    def gather(grid: run.type_of(grid), state: run.type_of(state)):
        for node in ti.grouped(grid):
            for axis in ti.static(range(dim)):
                speed = grid[node][axis] / (grid[node][dim] + TINY_MASS) - (GRAVITY if axis == 1 else 0.0)
                outwards = node[axis] < WALL if speed < 0 else node[axis] >= side - WALL
                grid[node][axis] = 0.0 if outwards else speed
        for p in state:
            particle = state[p]
            base, offset = _locate(particle, dim)
            weights = spline(offset)
            velocity, gradient = ti.Vector.zero(float, dim), ti.Matrix.zero(float, dim, dim)
            for shift in ti.static(ti.grouped(ti.ndrange(*[3] * dim))):
                share = _weight(weights, shift) * grid[base + shift][:dim]
                velocity += share
                gradient += 4 * share.outer_product(shift - offset)
            particle[:dim, :dim], particle[:dim, dim] = gradient, velocity
            particle[dim, :dim] += velocity
            particle[dim, dim] *= 1 + gradient.trace()
            state[p] = particle

    def call() -> None:
        copy(before, state)
        for _ in range(STEPS):
            scatter()
            gather(grid, state)

    return call
