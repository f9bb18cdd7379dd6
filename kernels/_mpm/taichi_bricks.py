"""The scheme of bricks.cu. Taichi has no atomic exchange, so a counting sort takes the place of chains."""

import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, ceil_div

from . import bricks
from .bricks import BATCH, CELLS, PER_TILE
from .model import STEPS, TILE, Scene
from .taichi_common import Array, as_quads, spline
from .taichi_records import Records

# For each channel, the patch has two halves of 3 x 4 x 10 nodes: one for each plane of the brick's cells.
_PLANE, _HALF, _PATCH_PITCH = 40, 120, 264
# A cell's further particles count as strays.
_MOST_IN_CELL, _STAGE_PITCH = 12, BATCH + 1
# A staged particle is five triples: momentum at the first node, its change along each axis, and the offset.
_OFFSET, _STAGED = 12, 15
_LISTED, _BATCHES, _SLOTS, _MARKS = range(4)
_IS_OCCUPIED, _IS_LISTED = 1, 2
_BLOCK = 256


@ti.func
def _pick(three: ti.template(), index: int):
    return ti.select(index == 1, three[1], ti.select(index == 0, three[0], three[2]))


@ti.data_oriented
class _Kernels(Records):
    """`tally` holds three counts and each tile's marks. A batch is a brick, a first slot and a count."""

    def __init__(self, run: TaichiSession, scene: Scene) -> None:
        super().__init__(run, scene)
        # In float64 the sums of all three planes of nodes would not fit a thread's registers.
        self.planes, self.blocks = 3 if self.width == 32 else 1, bricks.blocks(scene)
        self.updaters = min(self.tiles, 32 * run.multiprocessors)
        self.tally, self.listed = (
            run.scratch(_MARKS + self.tiles, np.int32),
            run.scratch(self.tiles, np.int32),
        )
        self.batches = run.scratch(3 * bricks.most_batches(scene), np.int32)
        self.order = run.scratch(self.count, np.int32)
        self._counts_and_tickets = [
            run.scratch(2 * each, np.int32) for each in (self.tiles * PER_TILE, self.count)
        ]

    def sort(self, particles: ti.Ndarray) -> None:
        self._sort(particles, *self._counts_and_tickets, self.tally, self.listed, self.batches, self.order)

    @ti.func
    def _mark(self, tally: ti.template(), listed: ti.template(), base: ti.template()):
        """Lists the tiles that a particle of this one may reach."""
        at = _MARKS + self.tile_of(base)
        if tally[at] & _IS_OCCUPIED == 0:  # noqa: SIM102 (the atomic must stay conditional)
            if ti.atomic_or(tally[at], _IS_OCCUPIED) & _IS_OCCUPIED == 0:
                for corner in ti.static(range(8)):
                    near = [ti.min(base[k] + (corner >> k & 1) * TILE, self.side - 1) for k in range(3)]
                    tile = self.tile_of(near)
                    if ti.atomic_or(tally[_MARKS + tile], _IS_LISTED) & _IS_LISTED == 0:
                        listed[ti.atomic_add(tally[_LISTED], 1)] = tile

    @ti.kernel
    def _sort(
        self,
        particles: Array,
        counts: Array,
        tickets: Array,
        tally: Array,
        listed: Array,
        batches: Array,
        order: Array,
    ):
        """`counts` are left at zero, and followed by each brick's first slot."""
        starts = ti.static(self.tiles * PER_TILE)
        for i in range(_MARKS + self.tiles):
            tally[i] = 0
        for i in range(self.count):
            base = self.first_node(self.read_place(particles, i))
            brick = self.tile_of(base) * PER_TILE + (base[0] >> 1 & 3) * 4 + (base[1] >> 1 & 3)
            tickets[i], tickets[self.count + i] = brick, ti.atomic_add(counts[brick], 1)
            self._mark(tally, listed, base)
        for brick in range(starts):
            count = counts[brick]
            if count:
                first, parts = ti.atomic_add(tally[_SLOTS], count), (count + BATCH - 1) // BATCH
                counts[brick], counts[starts + brick] = 0, first
                at = 3 * ti.atomic_add(tally[_BATCHES], parts)
                for part in range(parts):
                    batches[at], batches[at + 1] = brick, first + part * BATCH
                    batches[at + 2] = ti.min(BATCH, count - part * BATCH)
                    at += 3
        for i in range(self.count):
            order[counts[starts + tickets[i]] + tickets[self.count + i]] = i

    @ti.func
    def _stage(self, stage: ti.template(), member: int, place: ti.template(), columns: ti.template()):
        """Returns the particle's first node."""
        base, offset, _ = self.locate(place)
        corner, slopes = self.as_source(place, columns, offset)
        for i in ti.static(range(3)):
            stage[i * _STAGE_PITCH + member], stage[(_OFFSET + i) * _STAGE_PITCH + member] = (
                corner[i],
                offset[i],
            )
            for axis in ti.static(range(3)):
                stage[(3 * axis + 3 + i) * _STAGE_PITCH + member] = slopes[axis][i]
        return base

    @ti.func
    def _scatter_stray(self, stage: ti.template(), member: int, node: int, item: int, grid: ti.template()):
        """One of 36 lanes: a channel of three nodes along the first axis."""
        channel, y, z = item & 3, int(ti.u32(item) // ti.u32(12)), int(ti.u32(item >> 2) % ti.u32(3))
        source = [
            ti.select(channel == 3, float(k == 0), stage[(3 * k + channel) * _STAGE_PITCH + member])
            for k in range(4)
        ]
        weights = [spline(stage[(_OFFSET + axis) * _STAGE_PITCH + member]) for axis in range(3)]
        weight = _pick(weights[1], y) * _pick(weights[2], z)
        start = source[0] + y * source[2] + z * source[3]
        for x in ti.static(range(3)):
            at = node + y * self.side + z + x * self.side**2
            grid[at][channel] += weight * weights[0][x] * (start + x * source[1])

    @ti.func
    def _sum_planes(
        self, plane: ti.template(), stage: ti.template(), members: ti.template(), held: int, cell: int
    ):
        """A cell's sums for each line of nodes, from this plane on."""
        sums = [[ti.Vector.zero(float, 4) for _z in range(3)] for _line in range(3 * self.planes)]
        for turn in range(held):
            member = members[turn * CELLS + cell]
            numbers = [stage[k * _STAGE_PITCH + member] for k in range(_STAGED)]
            source = [
                ti.Vector([numbers[3 * k], numbers[3 * k + 1], numbers[3 * k + 2], 0.0]) for k in range(4)
            ]
            weights = [spline(numbers[_OFFSET + axis]) for axis in range(3)]
            for x, y in ti.static(ti.ndrange(self.planes, 3)):
                line_weight = weights[0][plane + x] * weights[1][y]
                start = source[0] + (plane + x) * source[1] + y * source[2] + ti.Vector([0.0, 0.0, 0.0, 1.0])
                for z in ti.static(range(3)):
                    total = sums[3 * x + y][z] + line_weight * start * weights[2][z]
                    if ti.static(z):
                        total = total + line_weight * (z * weights[2][z] * source[3])
                    sums[3 * x + y][z] = total
        return sums

    @ti.func
    def _sum_cell(
        self, stage: ti.template(), members: ti.template(), held: int, cell: int, patch: ti.template()
    ):
        own = (cell >> 4) * _HALF + (cell >> 3 & 1) * 10 + (cell & 7)
        for plane in ti.static(range(0, 3, self.planes)):
            sums = self._sum_planes(plane, stage, members, held, cell)
            for y, z in ti.static(ti.ndrange(3, 3)):
                for x, channel in ti.static(ti.ndrange(self.planes, 4)):
                    at = own + (channel * _PATCH_PITCH + (plane + x) * _PLANE + y * 10 + z)
                    patch[at] = patch[at] + sums[3 * x + y][z][channel]
                ti.simt.block.sync()

    @ti.func
    def _flush(self, patch: ti.template(), item: int, corner: int, grid: ti.template()):
        """One channel of one of the brick's 4 x 4 x 10 nodes."""
        node, at = ti.u32(item >> 2), (item & 3) * _PATCH_PITCH + (item >> 2)
        total = ti.select(node < _HALF, patch[at], 0.0) + ti.select(
            node >= _PLANE, patch[at + (_HALF - _PLANE)], 0.0
        )
        if total != 0:
            shift = [int(node // ti.u32(_PLANE)), int(node // ti.u32(10)) & 3, int(node % ti.u32(10))]
            grid[corner + self.ravel(shift, self.side)][item & 3] += total

    @ti.func
    def _read(
        self,
        is_first: ti.template(),
        slot: int,
        source: ti.template(),
        order: ti.template(),
        places: ti.template(),
    ):
        if ti.static(is_first):
            index = order[slot]
            return self.read_place(source, index), self.read_columns(source, index)
        else:
            return self.gather(places[slot], source, 0, True)

    @ti.kernel
    def scatter(
        self,
        source: Array,
        tally: Array,
        listed: Array,
        batches: Array,
        order: Array,
        places: Array,
        grid: Array,
        is_first: ti.template(),
        keep_places: ti.template(),
    ):
        """`source` holds the records in the first step, and the nodes' velocities after it."""
        ti.loop_config(block_dim=CELLS)
        for thread in range(self.blocks * CELLS):
            stage = ti.simt.block.SharedArray((_STAGED * _STAGE_PITCH,), self.real)
            patch = ti.simt.block.SharedArray((4 * _PATCH_PITCH,), self.real)
            # Each cell's count and then the strays'; each cell's members; each stray's member and first node.
            held = ti.simt.block.SharedArray((CELLS + 1,), ti.i32)
            members = ti.simt.block.SharedArray((_MOST_IN_CELL * CELLS,), ti.i32)
            strays = ti.simt.block.SharedArray((2 * BATCH,), ti.i32)
            block, lane = self.block_and_lane(thread, CELLS)
            for turn in range(int(ti.u32(tally[_BATCHES] + self.blocks - 1 - block) // ti.u32(self.blocks))):
                at = 3 * (block + turn * self.blocks)
                brick, first, count = batches[at], batches[at + 1], batches[at + 2]
                tile = self.unravel(brick >> 4, self.tiles_per_side)
                origin = [
                    TILE * tile[0] + (brick >> 2 & 3) * 2,
                    TILE * tile[1] + (brick & 3) * 2,
                    TILE * tile[2],
                ]
                held[lane], held[CELLS] = 0, 0
                for row in range(4 * _PATCH_PITCH // CELLS):
                    patch[row * CELLS + lane] = 0
                ti.simt.block.sync()
                # All lanes take as many turns: to Mesa's software Vulkan an atomic is a barrier.
                for row in range((count + 31) >> 5):
                    member = row * CELLS + lane
                    if member < count:
                        place, columns = self._read(is_first, first + member, source, order, places)
                        if ti.static(keep_places):
                            places[first + member] = place
                        base = self._stage(stage, member, place, columns)
                        x, y, z = base[0] - origin[0], base[1] - origin[1], base[2] - origin[2]
                        ticket = _MOST_IN_CELL
                        if (x >> 1 | y >> 1 | z >> 3) == 0:
                            ticket = ti.atomic_add(held[(x * 2 + y) * 8 + z], 1)
                        if ticket < _MOST_IN_CELL:
                            members[ticket * CELLS + (x * 2 + y) * 8 + z] = member
                        else:
                            stray = ti.atomic_add(held[CELLS], 1)
                            strays[stray], strays[BATCH + stray] = member, self.ravel(base, self.side)
                            self._mark(tally, listed, base)
                ti.simt.block.sync()
                for row in range((36 * held[CELLS] + 31) >> 5):
                    stray, item = self.block_and_lane(row * CELLS + lane, 36)
                    if stray < held[CELLS]:
                        self._scatter_stray(stage, strays[stray], strays[BATCH + stray], item, grid)
                self._sum_cell(stage, members, ti.min(held[lane], _MOST_IN_CELL), lane, patch)
                for row in range(16 * _PLANE // CELLS):
                    self._flush(patch, row * CELLS + lane, self.ravel(origin, self.side), grid)
                ti.simt.block.sync()

    @ti.kernel
    def clear(self, grid: Array):
        for node in range(self.side**3):
            grid[node] = ti.Vector.zero(float, 4)

    @ti.kernel
    def update(self, grid: Array, velocities: Array, tally: Array, listed: Array):
        ti.loop_config(block_dim=_BLOCK)
        for thread in range(self.updaters * _BLOCK):
            block = thread // _BLOCK
            for turn in range((tally[_LISTED] + self.updaters - 1 - block) // self.updaters):
                tile = self.unravel(listed[block + turn * self.updaters], self.tiles_per_side)
                for part in ti.static(range(0, self.tile_nodes, _BLOCK)):
                    self.update_node(tile, part + thread % _BLOCK, grid, velocities)

    @ti.kernel
    def finish(self, velocities: Array, places: Array, order: Array, after: Array):
        """Four lanes store a record together. Large blocks are Taichi's only way to cap registers."""
        block = ti.static(512 * 32 // self.width)
        ti.loop_config(block_dim=block)
        for thread in range(ti.static(ceil_div(self.count, block) * block)):
            # An odd length for each record avoids bank conflicts.
            stage = ti.simt.block.SharedArray((17 * block,), self.real)
            indices = ti.simt.block.SharedArray((block,), ti.i32)
            slot, lane = ti.min(thread, self.count - 1), thread & (block - 1)
            place, columns = self.gather(places[slot], velocities, 0, True)
            indices[lane] = order[slot]
            self.store_particle(stage, 17 * lane, place, columns)
            ti.simt.block.sync()
            for turn in ti.static(range(4)):
                member = turn * (block // 4) + (lane >> 2)
                first = 17 * member + 4 * (lane & 3)
                after[4 * indices[member] + (lane & 3)] = ti.Vector([stage[first + k] for k in range(4)])
            ti.simt.block.sync()


def scatter(run: TaichiSession, scene: Scene) -> Call:
    kernels = _Kernels(run, scene)
    particles, grid = kernels.records("particles"), run.array("grid", pack=as_quads, vector=True)
    lists = (kernels.tally, kernels.listed, kernels.batches, kernels.order)

    def call() -> None:
        kernels.sort(particles)
        kernels.clear(grid)
        kernels.scatter(particles, *lists, grid, grid, True, False)

    return call


def steps(run: TaichiSession, scene: Scene) -> Call:
    kernels = _Kernels(run, scene)
    before, after = kernels.records("before"), kernels.records("after")
    counts = (scene.particles, scene.nodes, scene.nodes)
    places, grid, velocities = (run.scratch((count, 4), vector=True) for count in counts)
    lists = (kernels.tally, kernels.listed, kernels.batches, kernels.order)

    def call() -> None:
        kernels.sort(before)
        for step in range(STEPS):
            kernels.scatter(velocities if step else before, *lists, places, grid, step == 0, True)
            kernels.update(grid, velocities, kernels.tally, kernels.listed)
        kernels.finish(velocities, places, kernels.order, after)

    return call
