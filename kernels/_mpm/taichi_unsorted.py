"""Particles in the order given, and a grid for each step: the fewest launches, for small problems."""

import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, ceil_div

from .model import STEPS, Scene
from .taichi_common import Array, as_quads
from .taichi_teams import Teams


@ti.data_oriented
class _Kernels(Teams):
    """A team has few particles, because Taichi's atomic adds wait for one another."""

    def __init__(self, run: TaichiSession, scene: Scene, block: int, members: int) -> None:
        super().__init__(run, scene, block, members)
        self.nodes, self.threads = scene.nodes, ceil_div(self.count, members) * block

    @ti.func
    def flush(self, grids: ti.template(), cell: int, shift: int, channel: int, sums: ti.template()):
        self.add_to_grid(grids, cell + shift, channel, sums)

    @ti.func
    def _state(
        self,
        step: ti.template(),
        index: int,
        before: ti.template(),
        places: ti.template(),
        grids: ti.template(),
    ):
        if ti.static(step == 0):
            return self.read_place(before, index), self.read_columns(before, index)
        else:
            return self.gather(places[index], grids, (step - 1) * self.nodes, False)

    @ti.func
    def _scatter(
        self,
        step: ti.template(),
        before: ti.template(),
        places: ti.template(),
        grids: ti.template(),
        keep_places: ti.template(),
    ):
        ti.loop_config(block_dim=self.block)
        for thread in range(self.threads):
            stage = ti.simt.block.SharedArray((self.members * self.stride,), self.real)
            cells = ti.simt.block.SharedArray((self.members + 1,), ti.i32)
            group, lane = self.block_and_lane(thread)
            index, staged = (
                group * self.members + lane,
                ti.min(self.members, self.count - group * self.members),
            )
            if lane < staged:
                place, columns = self._state(step, index, before, places, grids)
                if ti.static(keep_places):
                    places[index] = place
                cells[lane] = step * self.nodes + self.ravel(
                    self.stage_particle(stage, lane, place, columns), self.side
                )
            self.scatter_staged(lane, staged, stage, cells, grids)

    @ti.kernel
    def scatter(self, particles: Array, grid: Array):
        for node in range(self.nodes):
            grid[node] = ti.Vector.zero(float, 4)
        self._scatter(0, particles, grid, grid, False)

    @ti.kernel
    def steps(self, before: Array, places: Array, grids: Array, after: Array):
        for node in range(STEPS * self.nodes):
            grids[node] = ti.Vector.zero(float, 4)
        for step in ti.static(range(STEPS)):
            self._scatter(step, before, places, grids, True)
        for index in range(self.count):
            place, columns = self._state(STEPS, index, before, places, grids)
            self.write_particle(after, index, place, columns)


def scatter(run: TaichiSession, scene: Scene, block: int, members: int) -> Call:
    kernels = _Kernels(run, scene, block, members)
    particles, grid = kernels.records("particles"), run.array("grid", pack=as_quads, vector=True)
    return lambda: kernels.scatter(particles, grid)


def steps(run: TaichiSession, scene: Scene, block: int, members: int) -> Call:
    kernels = _Kernels(run, scene, block, members)
    before, after = kernels.records("before"), kernels.records("after")
    places, grids = (run.scratch((count, 4), vector=True) for count in (scene.particles, STEPS * scene.nodes))
    return lambda: kernels.steps(before, places, grids, after)
