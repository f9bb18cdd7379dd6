"""Particles in the order given, and a grid for each step: the fewest launches, for small problems.

Taichi has no vector atomics. So neighbouring lanes add to neighbouring numbers, which the GPU merges into
the same transactions, and particles pass through shared memory to get to those lanes.
"""

from typing import Any

import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, ceil_div

from .model import STEPS, Scene
from .taichi_common import as_quads
from .taichi_records import Records


@ti.data_oriented
class _Kernels(Records):
    """A block stages `members` particles. They are few, since Taichi's atomic adds wait for one another."""

    def __init__(
        self, run: TaichiSession, scene: Scene, block: int, members: int, *, fields: bool = False
    ) -> None:
        super().__init__(run, scene, fields=fields)
        self.block, self.members = block, members
        self.nodes, self.threads = scene.nodes, ceil_div(self.count, members) * block
        # A team has a lane for each number in a line of three nodes.
        self.team = 3 * self.row
        # A staged particle is its source and its weights; an odd length avoids bank conflicts.
        self.stride = (self.record + 3 * self.dim) | 1

    @ti.func
    def _stage(self, stage: ti.template(), member: int, place: ti.template(), columns: ti.template()):
        """Returns the particle's first node."""
        base, offset, weights = self.locate(place)
        corner, slopes = self.as_source(place, columns, offset)
        at = member * self.stride
        for channel in ti.static(range(self.row)):
            stage[at + (channel * self.row + self.dim)] = corner[channel]
            for axis in ti.static(self.axes):
                stage[at + (channel * self.row + axis)] = slopes[axis][channel]
        for axis, k in ti.static(ti.ndrange(self.dim, 3)):
            stage[at + (self.record + 3 * axis + k)] = weights[axis][k]
        return base

    @ti.func
    def _add(self, stage: ti.template(), member: int, place_in_team: int, node: int, grids: ti.template()):
        shift, channel = self.block_and_lane(place_in_team, self.row)
        at = member * self.stride
        source = [stage[at + channel * self.row + k] for k in range(self.row)]
        own_value = source[self.dim] + shift * source[self.last]
        own_weight = stage[at + shift + (self.record + 3 * self.last)]
        shares = [0.0 for _ in range(self.line_count)]
        for index in ti.static(range(self.line_count)):
            line = ti.static(self.lines[index][0])
            value, weight = own_value, own_weight
            for axis in ti.static(range(self.last)):
                if ti.static(line[axis]):
                    value += line[axis] * source[axis]
                weight *= stage[at + (self.record + 3 * axis + line[axis])]
            shares[index] = weight * value
        for index in ti.static(range(self.line_count)):
            grids[node + shift + self.lines[index][1]][channel] += shares[index]

    @ti.func
    def _clear(self, grids: ti.template(), step: ti.template(), thread: int):
        for turn in range(ti.static(ceil_div(self.nodes, self.threads))):
            node = turn * self.threads + thread
            if node < self.nodes:
                grids[step * self.nodes + node] = ti.Vector.zero(float, 4)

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
    def scatter(
        self,
        step: ti.template(),
        before: ti.template(),
        places: ti.template(),
        grids: ti.template(),
        has_steps: ti.template(),
    ):
        """Each step clears the next one's grid, and the last the first, which saves a launch."""
        ti.loop_config(block_dim=self.block)
        for thread in range(self.threads):
            stage = ti.simt.block.SharedArray((self.members * self.stride,), self.real)
            cells = ti.simt.block.SharedArray((self.members,), ti.i32)
            group, lane = self.block_and_lane(thread, self.block)
            index, staged = (
                group * self.members + lane,
                ti.min(self.members, self.count - group * self.members),
            )
            if lane < staged:
                place, columns = self._state(step, index, before, places, grids)
                if ti.static(has_steps):
                    places[index] = place
                cells[lane] = step * self.nodes + self.ravel(
                    self._stage(stage, lane, place, columns), self.side
                )
            if ti.static(has_steps):
                self._clear(grids, ti.static((step + 1) % STEPS), thread)
            ti.simt.block.sync()
            for turn in ti.static(range(0, self.members * self.team, self.block)):
                member, place_in_team = self.block_and_lane(turn + lane, self.team)
                if member < staged:
                    self._add(stage, member, place_in_team, cells[member], grids)
            ti.simt.block.sync()

    @ti.func
    def finish(self, places: ti.template(), grids: ti.template(), after: ti.template()):
        ti.loop_config(block_dim=32)
        for index in range(self.count):
            place, columns = self._state(STEPS, index, after, places, grids)
            self.write_particle(after, index, place, columns)


def scatter(run: TaichiSession, scene: Scene, **scheme: Any) -> Call:
    kernels, nodes = _Kernels(run, scene, **scheme), scene.nodes
    particles, grid = kernels.records("particles"), kernels.take("grid", as_quads, vector=True)

    @ti.kernel
    def p2g(particles: run.type_of(particles), grid: run.type_of(grid)):
        for node in range(nodes):
            grid[node] = ti.Vector.zero(float, 4)
        kernels.scatter(0, particles, grid, grid, False)

    return lambda: p2g(particles, grid)


def steps(run: TaichiSession, scene: Scene, **scheme: Any) -> Call:
    kernels = _Kernels(run, scene, **scheme)
    before, after = kernels.records("before"), kernels.records("after")
    places = kernels.scratch((scene.particles, 4), vector=True)
    grids = kernels.scratch((STEPS * scene.nodes, 4), vector=True)

    @ti.kernel
    def mpm(
        before: run.type_of(before),
        places: run.type_of(places),
        grids: run.type_of(grids),
        after: run.type_of(after),
    ):
        for step in ti.static(range(STEPS)):
            kernels.scatter(step, before, places, grids, True)
        kernels.finish(places, grids, after)

    return lambda: mpm(before, places, grids, after)
