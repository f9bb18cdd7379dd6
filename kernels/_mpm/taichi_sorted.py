"""3D particles sorted by cell. A block takes a slab of a tile, and sums it in a patch of shared memory."""

import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, ceil_div

from .model import STEPS, TILE, Scene
from .taichi_common import Array, as_quads
from .taichi_teams import Teams

# So many cells claim their slots together, and so many threads update a tile.
_RUN, _UPDATERS = 8, 64


@ti.data_oriented
class _Kernels(Teams):
    """A slab is `depth` planes of a tile. `slabs` holds each one's count and first slot, then the total."""

    def __init__(self, run: TaichiSession, scene: Scene, block: int, depth: int) -> None:
        super().__init__(run, scene, block, members=block)
        self.extent = [depth] + [TILE] * self.last
        self.slab_cells, self.slabs_per_tile = depth * TILE**self.last, TILE // depth
        self.slab_count, self.pitch = self.tiles * self.slabs_per_tile, TILE + 2
        # On Vulkan, Taichi cannot add to shared floats atomically, so all sums go straight to the grid.
        self.patched = run.arch == "cuda"
        self.patch_length = 4 * (depth + 2) * self.pitch**self.last if self.patched else 1
        self.patch_lines = [
            4 * int(np.ravel_multi_index(shift, [self.pitch] * self.dim)) for shift, _ in self.lines
        ]
        self.marks, self.order = run.scratch(self.tiles, np.int32), run.scratch(self.count, np.int32)
        self.slabs = run.scratch(2 * self.slab_count + 1, np.int32)
        cells = [run.scratch(self.tiles * self.tile_nodes, np.int32) for _ in range(2)]
        self._sort_arrays = (
            *cells,
            run.scratch(2 * self.count, np.int32),
            self.marks,
            self.slabs,
            self.order,
        )

    def sort(self, particles: ti.Ndarray) -> None:
        self._sort_by_cell(particles, *self._sort_arrays)

    @ti.func
    def _mark(self, marks: ti.template(), base: ti.template()):
        tile = self.tile_of(base)
        if marks[tile] == 0:
            marks[tile] = 1
        return tile

    @ti.kernel
    def _sort_by_cell(
        self,
        particles: Array,
        counts: Array,
        starts: Array,
        tickets: Array,
        marks: Array,
        slabs: Array,
        order: Array,
    ):
        for i in range(2 * self.slab_count + 1):
            slabs[i] = 0
            if i < self.tiles:
                marks[i] = 0
        for i in range(self.count):
            base = self.first_node(self.read_place(particles, i))
            within = self.ravel([base[axis] & (TILE - 1) for axis in self.axes], TILE)
            cell = self._mark(marks, base) * self.tile_nodes + within
            tickets[i], tickets[self.count + i] = cell, ti.atomic_add(counts[cell], 1)
        # Runs of cells claim room in their slab, and slabs in the whole: neither needs an order.
        for run in range(self.tiles * self.tile_nodes // _RUN):
            if marks[run // (self.tile_nodes // _RUN)]:
                held, total = [counts[_RUN * run + k] for k in range(_RUN)], 0
                for k in ti.static(range(_RUN)):
                    total += held[k]
                start = ti.atomic_add(slabs[run // (self.slab_cells // _RUN) * 2], total)
                for k in ti.static(range(_RUN)):
                    counts[_RUN * run + k], starts[_RUN * run + k] = 0, start
                    start += held[k]
        for slab in range(self.slab_count):
            if slabs[2 * slab]:
                slabs[2 * slab + 1] = ti.atomic_add(slabs[2 * self.slab_count], slabs[2 * slab])
        for i in range(self.count):
            cell = tickets[i]
            order[slabs[cell // self.slab_cells * 2 + 1] + starts[cell] + tickets[self.count + i]] = i

    @ti.func
    def flush(self, target: ti.template(), cell: int, shift: int, channel: int, sums: ti.template()):
        """`target` is the patch and the grid. A negative `cell` is off the patch, and counts grid nodes."""
        if cell >= 0:
            for index in ti.static(range(self.line_count * self.patched)):
                target[0][4 * (cell + shift) + channel + self.patch_lines[index]] += sums[index]
        else:
            self.add_to_grid(target[1], ~cell + shift, channel, sums)

    @ti.func
    def _read(
        self,
        first_step: ti.template(),
        slot: int,
        records: ti.template(),
        order: ti.template(),
        states: ti.template(),
    ):
        if ti.static(first_step):
            index = order[slot]
            return self.read_place(records, index), self.read_columns(records, index)
        else:
            return states[3 * self.count + slot], self.read_rows(states, slot, self.count)

    @ti.kernel
    def scatter(
        self,
        records: Array,
        slabs: Array,
        order: Array,
        marks: Array,
        states: Array,
        grid: Array,
        first_step: ti.template(),
        keep_places: ti.template(),
    ):
        """Particles come from `records` in the first step, and from `states` after it."""
        ti.loop_config(block_dim=self.block)
        for thread in range(self.slab_count * self.block):
            stage = ti.simt.block.SharedArray((self.members * self.stride,), self.real)
            cells = ti.simt.block.SharedArray((self.members + 1,), ti.i32)
            patch = ti.simt.block.SharedArray((self.patch_length,), self.real)
            slab, lane = self.block_and_lane(thread)
            held, first = slabs[2 * slab], slabs[2 * slab + 1]
            if held:
                tile = self.unravel(slab // self.slabs_per_tile, self.tiles_per_side)
                origin = [TILE * tile[axis] for axis in self.axes]
                origin[0] += slab % self.slabs_per_tile * self.extent[0]
                for turn in range(ti.static(ceil_div(self.patch_length, self.block))):
                    patch[ti.min(turn * self.block + lane, self.patch_length - 1)] = 0
                for turn in range((held + self.block - 1) // self.block):
                    slot, staged = (
                        first + turn * self.block + lane,
                        ti.min(self.block, held - turn * self.block),
                    )
                    if lane < staged:
                        place, columns = self._read(first_step, slot, records, order, states)
                        if ti.static(keep_places):
                            states[3 * self.count + slot] = place
                        base = self.stage_particle(stage, lane, place, columns)
                        local = [base[axis] - origin[axis] for axis in self.axes]
                        cell = self.ravel(local, self.pitch)
                        beyond = [ti.u32(local[axis]) // ti.u32(self.extent[axis]) for axis in self.axes]
                        if ti.max(*beyond) or ti.static(not self.patched):
                            cell = ~self.ravel(base, self.side)
                            self._mark(marks, base)
                        cells[lane] = cell
                    self.scatter_staged(lane, staged, stage, cells, (patch, grid))
                for turn in range(ti.static(ceil_div(self.patch_length, self.block))):
                    number = turn * self.block + lane
                    if number < self.patch_length and patch[number] != 0:
                        within = self.unravel(number >> 2, self.pitch)
                        node = self.ravel([origin[axis] + within[axis] for axis in self.axes], self.side)
                        grid[node][number & 3] += patch[number]
            ti.simt.block.sync()

    @ti.kernel
    def clear(self, grid: Array):
        for node in range(self.side**self.dim):
            grid[node] = ti.Vector.zero(float, 4)

    @ti.kernel
    def move(self, velocities: Array, states: Array, order: Array, after: Array, last_step: ti.template()):
        """A kernel of its own, in large blocks: Taichi has no other way to cap a thread's registers."""
        ti.loop_config(block_dim=512)
        for slot in range(self.count):
            place, columns = self.gather(states[3 * self.count + slot], velocities, 0, True)
            if ti.static(last_step):
                self.write_particle(after, order[slot], place, columns)
            else:
                self.write_rows(states, slot, self.count, place, columns)

    @ti.kernel
    def update(self, grid: Array, velocities: Array, marks: Array):
        ti.loop_config(block_dim=256)
        for thread in range(self.tiles * _UPDATERS):
            tile, reached = self.unravel(thread // _UPDATERS, self.tiles_per_side), 0
            for below in ti.static(ti.grouped(ti.ndrange(*[2] * self.dim))):
                other = [ti.max(tile[axis] - below[axis], 0) for axis in self.axes]
                reached |= marks[self.ravel(other, self.tiles_per_side)]
            if reached:
                for turn in range(self.tile_nodes // _UPDATERS):
                    self.update_node(tile, _UPDATERS * turn + thread % _UPDATERS, grid, velocities)


def scatter(run: TaichiSession, scene: Scene, block: int, depth: int) -> Call:
    kernels = _Kernels(run, scene, block, depth)
    particles, grid = kernels.records("particles"), run.array("grid", pack=as_quads, vector=True)

    def call() -> None:
        kernels.sort(particles)
        kernels.clear(grid)
        kernels.scatter(particles, kernels.slabs, kernels.order, kernels.marks, grid, grid, True, False)

    return call


def steps(run: TaichiSession, scene: Scene, block: int, depth: int) -> Call:
    kernels = _Kernels(run, scene, block, depth)
    before, after = kernels.records("before"), kernels.records("after")
    # Between steps, particles are in sorted order, with a plane for each row of their records.
    states = run.scratch((4 * scene.particles, 4), vector=True)
    grid, velocities = (run.scratch((scene.nodes, 4), vector=True) for _ in range(2))

    def call() -> None:
        kernels.sort(before)
        for step in range(STEPS):
            first = step == 0
            kernels.scatter(before, kernels.slabs, kernels.order, kernels.marks, states, grid, first, first)
            kernels.update(grid, velocities, kernels.marks)
            kernels.move(velocities, states, kernels.order, after, step == STEPS - 1)

    return call
