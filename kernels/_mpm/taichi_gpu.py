"""The schemes of cuda.cu in Taichi.

Taichi has no vector atomics, loads or stores. So neighbouring lanes take neighbouring numbers, which the
GPU merges into the same transactions, and particles pass through shared memory to get to those lanes.
"""

# ruff: noqa: ANN001 (Taichi has no annotation for a vector of any length that is passed by value)

import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, ceil_div

from .model import STEPS, TILE, Scene
from .taichi_common import TILE_BITS, Array, Physics, first_node, flat_array, ravel, spline


@ti.data_oriented
class _Kernels(Physics):
    def __init__(self, run: TaichiSession, scene: Scene, block: int, sort: bool) -> None:
        super().__init__(run, scene)
        run.require_float_atomics()
        run.launch_whole_grids()
        self.block, self.sorted, self.real = block, sort, run.real
        self.threads = ceil_div(self.count, block) * block
        # A team has a lane for each number in a line of three nodes, and takes `share` particles in turn.
        self.team = 3 * self.row
        self.share = ceil_div(block, block // self.team)
        # A staged particle is its source and its weights; an odd length avoids bank conflicts.
        self.stride = (self.record + 3 * self.dim) | 1
        self.marks, self.order = run.scratch(self.tiles + 1, np.int32), run.scratch(self.count, np.int32)
        if sort:
            cells = [run.scratch(self.tiles * self.tile_nodes, np.int32) for _ in range(2)]
            self._sort_arrays = (*cells, run.scratch(2 * self.count, np.int32), self.marks, self.order)

    def sort(self, particles: ti.Ndarray) -> None:
        if self.sorted:
            self._sort_by_cell(particles, *self._sort_arrays)

    @ti.func
    def _mark(self, marks: ti.template(), base):
        tile = ravel(base >> TILE_BITS, self.tiles_per_side)
        if marks[tile] == 0:
            marks[tile] = 1
        return tile

    @ti.kernel
    def _sort_by_cell(
        self, particles: Array, counts: Array, starts: Array, tickets: Array, marks: Array, order: Array
    ):
        for tile in range(self.tiles + 1):
            marks[tile] = 0
        for i in range(self.count):
            base = first_node(self.load_row(particles, (i + 1) * self.record - self.row))
            cell = self._mark(marks, base) * self.tile_nodes + ravel(base & (TILE - 1), TILE)
            tickets[i], tickets[self.count + i] = cell, ti.atomic_add(counts[cell], 1)
        # Each run of cells claims its room from the counter behind the marks.
        for run in range(self.tiles * self.tile_nodes // 16):
            if marks[run // (self.tile_nodes // 16)]:
                held = ti.Vector([counts[16 * run + k] for k in ti.static(range(16))])
                start = ti.atomic_add(marks[self.tiles], held.sum())
                for k in ti.static(range(16)):
                    counts[16 * run + k], starts[16 * run + k] = 0, start
                    start += held[k]
        for i in range(self.count):
            order[starts[tickets[i]] + tickets[self.count + i]] = i

    @ti.func
    def _lane(self, thread: int):
        return int(ti.u32(thread) % ti.u32(self.block))

    @ti.func
    def _copy_records(
        self,
        thread: int,
        stage: ti.template(),
        records: ti.template(),
        order: ti.template(),
        inwards: ti.template(),
    ):
        """Between the block's records and the stage, with consecutive lanes on consecutive numbers."""
        lane = self._lane(thread)
        for turn in ti.static(range(self.record)):
            number = ti.u32(turn * self.block + lane)
            member, field = int(number // ti.u32(self.record)), int(number % ti.u32(self.record))
            index = ti.min(thread - lane + member, self.count - 1)
            if ti.static(self.sorted):
                index = order[index]
            if ti.static(inwards):
                stage[member * self.stride + field] = records[index * self.record + field]
            elif thread - lane + member < self.count:
                records[index * self.record + field] = stage[member * self.stride + field]
        ti.simt.block.sync()

    @ti.func
    def _scatter(self, thread: int, particle, stage: ti.template(), grid: ti.template()):
        """A team sums consecutive particles of one cell in registers before it adds them to the grid."""
        cells = ti.simt.block.SharedArray((self.block,), ti.i32)
        lane, base = self._lane(thread), first_node(particle[self.dim, :])
        offset = particle[self.dim, : self.dim] - base
        weights = spline(offset)
        cells[lane] = ravel(base, self.side)
        self.store(stage, lane * self.stride, self.as_source(particle, offset))
        for axis, k in ti.static(ti.ndrange(self.dim, 3)):
            stage[lane * self.stride + (self.record + 3 * axis + k)] = weights[k, axis]
        ti.simt.block.sync()
        shift, channel = lane % self.team // self.row, lane % self.row
        first = lane // self.team * self.share
        end = ti.min(first + self.share, self.block, self.count - (thread - lane))
        sums = ti.Vector.zero(float, self.line_count)
        for member in range(first, end):
            at = member * self.stride
            source = self.load_row(stage, at + channel * self.row)
            own_value = source[self.dim] + shift * source[self.last]
            own_weight = stage[at + shift + (self.record + 3 * self.last)]
            for index in ti.static(range(self.line_count)):
                line = ti.static(self.lines[index][0])
                value, weight = own_value, own_weight
                for axis in ti.static(range(self.last)):
                    value += line[axis] * source[axis]
                    weight *= stage[at + (self.record + 3 * axis + line[axis])]
                sums[index] += weight * value
            cell = cells[member]
            if member + 1 == end or cells[ti.min(member + 1, self.block - 1)] != cell:
                for index in ti.static(range(self.line_count)):
                    grid[(cell + shift + self.lines[index][1]) * self.row + channel] += sums[index]
                    sums[index] = 0
        ti.simt.block.sync()

    @ti.kernel
    def clear(self, grid: Array):
        for number in range(self.side**self.dim * self.row):
            grid[number] = 0

    @ti.kernel
    def begin(self, before: Array, order: Array, places: Array, grid: Array, keep_places: ti.template()):
        ti.loop_config(block_dim=self.block)
        for thread in range(self.threads):
            stage = ti.simt.block.SharedArray((self.block * self.stride,), self.real)
            self._copy_records(thread, stage, before, order, True)
            particle = self.load(stage, self._lane(thread) * self.stride)
            if ti.static(keep_places):
                for k in ti.static(range(self.row)):
                    places[k * self.threads + thread] = particle[self.dim, k]
            self._scatter(thread, particle, stage, grid)

    @ti.func
    def _moved(self, thread: int, places: ti.template(), previous: ti.template()):
        """Threads beyond the last particle follow a copy of it, which is never scattered or written out."""
        place = ti.Vector([places[k * self.threads + thread] for k in ti.static(range(self.row))])
        return self.gather(place, previous, self.sorted)

    @ti.kernel
    def advance(self, previous: Array, places: Array, grid: Array, marks: Array):
        ti.loop_config(block_dim=self.block)
        for thread in range(self.threads):
            stage = ti.simt.block.SharedArray((self.block * self.stride,), self.real)
            particle = self._moved(thread, places, previous)
            for k in ti.static(range(self.row)):
                places[k * self.threads + thread] = particle[self.dim, k]
            if ti.static(self.sorted):
                self._mark(marks, first_node(particle[self.dim, :]))
            self._scatter(thread, particle, stage, grid)

    @ti.kernel
    def finish(self, previous: Array, places: Array, order: Array, after: Array):
        ti.loop_config(block_dim=self.block)
        for thread in range(self.threads):
            stage = ti.simt.block.SharedArray((self.block * self.stride,), self.real)
            self.store(stage, self._lane(thread) * self.stride, self._moved(thread, places, previous))
            ti.simt.block.sync()
            self._copy_records(thread, stage, after, order, False)

    @ti.kernel
    def update(self, grid: Array, velocities: Array, marks: Array):
        for thread in range(self.tiles * 64):
            tile, reached = self.unravel(thread >> 6, self.tiles_per_side), 0
            for below in ti.static(ti.grouped(ti.ndrange(*[2] * self.dim))):
                reached |= marks[ravel(ti.max(tile - below, 0), self.tiles_per_side)]
            if reached:
                for turn in range(self.tile_nodes // 64):
                    self.update_node(
                        tile * TILE + self.unravel(64 * turn + (thread & 63), TILE), grid, velocities
                    )


def scatter(run: TaichiSession, scene: Scene, block: int, sort: bool) -> Call:
    kernels, particles = _Kernels(run, scene, block, sort), flat_array(run, "particles")
    grid = flat_array(run, "grid")

    def call() -> None:
        kernels.sort(particles)
        kernels.clear(grid)
        kernels.begin(particles, kernels.order, particles, grid, False)

    return call


def steps(run: TaichiSession, scene: Scene, block: int, sort: bool) -> Call:
    kernels = _Kernels(run, scene, block, sort)
    before, after = flat_array(run, "before"), flat_array(run, "after")
    places = run.scratch(kernels.row * kernels.threads)
    if sort:
        written = [run.scratch(scene.nodes * kernels.row)] * STEPS
        read = [run.scratch(scene.nodes * scene.dim)] * STEPS
    else:
        written = read = [run.scratch(scene.nodes * kernels.row) for _ in range(STEPS)]

    def call() -> None:
        kernels.sort(before)
        if not sort:
            for grid in written:
                kernels.clear(grid)
        kernels.begin(before, kernels.order, places, written[0], True)
        for step in range(STEPS):
            if sort:
                kernels.update(written[step], read[step], kernels.marks)
            if step + 1 < STEPS:
                kernels.advance(read[step], places, written[step + 1], kernels.marks)
        kernels.finish(read[-1], places, kernels.order, after)

    return call
