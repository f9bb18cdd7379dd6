"""How a warp scatters a batch of a brick's particles in Taichi, as in bricks.cu."""

from typing import Any

import taichi as ti

from kernelsweep.backends.taichi import TaichiSession

from . import bricks
from .bricks import BATCH, BRICK_TILE, CELL_X, CELL_Y, CELL_Z, CELLS, LONG, PART, TEAM, WIDE, BitField
from .model import Scene
from .taichi_buckets import BATCHES, Buckets
from .taichi_common import spline

# A brick reaches a patch of 4 x 4 x 10 nodes.
_LINE, _PLANE, _PATCH = 10, 40, 160
_ROWS = BATCH // CELLS
# The stage has four quads for a particle, as `Source` in physics.cuh. Padding spreads them over the banks.
_STAGE_PITCH = BATCH + 2
# After the cells' counts come those of the particles that lie in none of them, and of all strays.
_OUTSIDE, _STRAYS = CELLS, CELLS + 1
# A cell's further particles count as strays.
_MOST_IN_CELL = 8
_QUAD_MASK = 1023  # it covers every quad of a shared array
_WIDE_BITS, _LONG_BITS, _CELL_BITS = 1, 3, 5
# Of a lane that takes one of the last two nodes of a line: which line, and which of the two.
_END_Y, _END_Z = BitField(3), BitField(2, 1)


def _rows_for(count: Any) -> Any:
    """The turns in which a warp's lanes take so many items."""
    return (count + (CELLS - 1)) >> _CELL_BITS


def _rounds(planes: list[int]) -> list[list[tuple[int, int]]]:
    """Lines of nodes that all lanes can add to at once: a brick is two cells wide, so those two apart."""
    return [
        [(x, y) for x in xs for y in ys] for xs in (planes[::2], planes[1::2]) if xs for ys in ([0, 2], [1])
    ]


@ti.func
def _pick(three: ti.template(), index: int):
    return ti.select(index == 1, three[1], ti.select(index == 0, three[0], three[2]))


@ti.func
def _quad(shared: ti.template(), index: int, shift: ti.template()):
    """The mask and the constant `shift` let the assembler see that it can move 16 bytes at once."""
    return ti.Vector([shared[4 * (index & _QUAD_MASK) + ti.static(4 * shift + k)] for k in range(4)])


@ti.func
def _put(shared: ti.template(), index: int, shift: ti.template(), quad):  # noqa: ANN001 (its type is the cell's)
    for k in ti.static(range(4)):
        shared[4 * (index & _QUAD_MASK) + ti.static(4 * shift + k)] = quad[k]


@ti.data_oriented
class BrickScatter(Buckets):
    def __init__(self, run: TaichiSession, scene: Scene) -> None:
        super().__init__(run, scene)
        # The sums of more planes of nodes at once would take so many registers that too few warps fit.
        self.passes = [[0, 1], [2]] if self.width == 32 else [[0], [1], [2]]
        self.blocks = bricks.blocks(scene)

    @ti.func
    def _fetch_records(
        self,
        records: ti.template(),
        buckets: ti.template(),
        brick: int,
        count: int,
        lane: int,
        indices: ti.template(),
        stage: ti.template(),
    ):
        """Four lanes fetch a record together, and all loads come before any use."""
        own = [buckets[brick * BATCH + ti.min(row * CELLS + lane, count - 1)] for row in range(_ROWS)]
        for row in ti.static(range(_ROWS)):
            indices[row * CELLS + lane] = own[row]
        ti.simt.block.sync()
        rows = [records[4 * indices[TEAM.of(lane) + 8 * turn] + PART.of(lane)] for turn in range(BATCH // 8)]
        for turn in ti.static(range(BATCH // 8)):
            _put(stage, PART.of(lane) * _STAGE_PITCH + TEAM.of(lane), 8 * turn, rows[turn])

    @ti.func
    def _fetch_places(self, places: ti.template(), first: int, count: int, lane: int, stage: ti.template()):
        rows = [places[first + ti.min(row * CELLS + lane, count - 1)] for row in range(_ROWS)]
        for row in ti.static(range(_ROWS)):
            _put(stage, lane, 3 * _STAGE_PITCH + row * CELLS, rows[row])

    @ti.func
    def _read(self, is_first: ti.template(), stage: ti.template(), member: int, velocities: ti.template()):
        place = _quad(stage, member, 3 * _STAGE_PITCH)
        if ti.static(is_first):
            return place, self.as_columns([_quad(stage, member, i * _STAGE_PITCH) for i in range(3)])
        else:
            return self.gather(place, velocities, 0, True)

    @ti.func
    def _stage(self, stage: ti.template(), member: int, place: ti.template(), columns: ti.template()):
        """Returns the particle's first node."""
        base, offset, _ = self.locate(place)
        corner, slopes = self.as_source(place, columns, offset)
        for axis in ti.static(range(3)):
            along = ti.Vector([slopes[axis][0], slopes[axis][1], slopes[axis][2], offset[axis]])
            _put(stage, member, axis * _STAGE_PITCH, along)
        _put(stage, member, 3 * _STAGE_PITCH, corner)
        return base

    @ti.func
    def _cell_of(self, base: ti.template(), origin: ti.template()):
        x, y, z = base[0] - origin[0], base[1] - origin[1], base[2] - origin[2]
        return ti.select(
            (x >> _WIDE_BITS | y >> _WIDE_BITS | z >> _LONG_BITS) == 0, (x * WIDE + y) * LONG + z, _OUTSIDE
        )

    @ti.func
    def _scatter_stray(self, stage: ti.template(), member: int, node: int, item: int, grid: ti.template()):
        """One of 36 lanes: a channel of three nodes along the first axis."""
        channel, y, z = PART.of(item), int(ti.u32(item) // ti.u32(12)), int(ti.u32(TEAM.of(item)) % ti.u32(3))
        numbers = [stage[4 * (k * _STAGE_PITCH + member) + channel] for k in range(4)]
        slopes = [ti.select(channel == 3, 0.0, numbers[axis]) for axis in range(3)]
        weights = [spline(stage[4 * (axis * _STAGE_PITCH + member) + 3]) for axis in range(3)]
        weight = _pick(weights[1], y) * _pick(weights[2], z)
        start = numbers[3] + y * slopes[1] + z * slopes[2]
        for x in ti.static(range(3)):
            at = node + y * self.side + z + x * self.side**2
            grid[at][channel] += weight * weights[0][x] * (start + x * slopes[0])

    @ti.func
    def _sum_planes(
        self, planes: ti.template(), stage: ti.template(), members: ti.template(), held: int, cell: int
    ):
        """A cell's sums for each line of nodes in these planes."""
        sums = [[ti.Vector.zero(float, 4) for _z in range(3)] for _line in range(9)]
        for turn in range(held):
            member = members[turn * CELLS + cell]
            rows = [_quad(stage, member, k * _STAGE_PITCH) for k in range(4)]
            source = [ti.Vector([row[0], row[1], row[2], 0.0]) for row in rows]
            weights = [spline(rows[axis][3]) for axis in range(3)]
            for x in ti.static(planes):
                for y in ti.static(range(3)):
                    line_weight = weights[0][x] * weights[1][y]
                    start = source[3] + x * source[0] + y * source[1] + ti.Vector([0.0, 0.0, 0.0, 1.0])
                    for z in ti.static(range(3)):
                        total = sums[3 * x + y][z] + line_weight * start * weights[2][z]
                        if ti.static(z):
                            total = total + line_weight * (z * weights[2][z] * source[2])
                        sums[3 * x + y][z] = total
        return sums

    @ti.func
    def _sum_cell(
        self, stage: ti.template(), members: ti.template(), held: int, cell: int, patch: ti.template()
    ):
        own = CELL_X.of(cell) * _PLANE + CELL_Y.of(cell) * _LINE + CELL_Z.of(cell)
        for planes in ti.static(self.passes):
            sums = self._sum_planes(planes, stage, members, held, cell)
            for lines in ti.static(_rounds(planes)):
                for z in ti.static(range(3)):
                    for x, y in ti.static(lines):
                        shift = ti.static(x * _PLANE + y * _LINE + z)
                        _put(patch, own, shift, _quad(patch, own, shift) + sums[3 * x + y][z])
                    ti.simt.block.sync()

    @ti.func
    def _flush(self, patch: ti.template(), lane: int, origin: ti.template(), grid: ti.template()):
        """A lane adds one channel of a node. Four turns take 8 nodes of a line each, and a fifth the rest."""
        ys, zs = [0, 1, 2, 3, _END_Y.of(lane)], [TEAM.of(lane)] * 4 + [8 + _END_Z.of(lane)]
        corner = self.ravel(origin, self.side)
        for x in range(ti.min(4, self.side - origin[0])):
            totals = [patch[4 * (x * _PLANE + ys[k] * _LINE + zs[k]) + PART.of(lane)] for k in range(5)]
            for k in ti.static(range(5)):
                node = corner + (x * self.side + ys[k]) * self.side + zs[k]
                # Beyond the grid the total is zero, and may go anywhere.
                grid[ti.min(node, self.side**3 - 1)][PART.of(lane)] += totals[k]

    @ti.func
    def _keep_by_cell(
        self,
        stage: ti.template(),
        held: ti.template(),
        indices: ti.template(),
        batch: ti.template(),
        origin: ti.template(),
        lane: int,
        places: ti.template(),
        order: ti.template(),
    ):
        """Stores the batch in cell order, so that neighbouring lanes will gather from the same nodes."""
        first, count = batch
        members = [row * CELLS + lane for row in range(_ROWS)]
        own = [_quad(stage, member, 3 * _STAGE_PITCH) for member in members]
        cells, tickets = [self._cell_of(self.first_node(place), origin) for place in own], [0] * _ROWS
        for row in ti.static(range(_ROWS)):
            if row * CELLS + lane < count:
                tickets[row] = ti.atomic_add(held[cells[row]], 1)
        ti.simt.block.sync()
        start = first + held[_OUTSIDE]
        for cell in range(lane):
            start += held[cell]
        ti.simt.block.sync()
        held[lane], held[_OUTSIDE] = start, first
        ti.simt.block.sync()
        slots = [held[cells[row]] + tickets[row] for row in range(_ROWS)]
        for row in ti.static(range(_ROWS)):
            if row * CELLS + lane < count:
                places[slots[row]], order[slots[row]] = own[row], indices[members[row]]
        ti.simt.block.sync()
        held[lane] = 0
        ti.simt.block.sync()

    @ti.func
    def scatter_batches(
        self,
        source: ti.template(),
        tally: ti.template(),
        listed: ti.template(),
        batches: ti.template(),
        buckets: ti.template(),
        order: ti.template(),
        places: ti.template(),
        grid: ti.template(),
        is_first: ti.template(),
        keep_places: ti.template(),
    ):
        """`source` holds the records in the first step, and the nodes' velocities after it."""
        ti.loop_config(block_dim=CELLS)
        for thread in range(self.blocks * CELLS):
            stage = ti.simt.block.SharedArray((16 * _STAGE_PITCH,), self.real)
            patch = ti.simt.block.SharedArray((4 * _PATCH,), self.real)
            # The counts; each cell's members; each stray's member and first node.
            # Until the particles are staged, `strays` holds their indices.
            held = ti.simt.block.SharedArray((_STRAYS + 1,), ti.i32)
            members = ti.simt.block.SharedArray((_MOST_IN_CELL * CELLS,), ti.i32)
            strays = ti.simt.block.SharedArray((2 * BATCH,), ti.i32)
            block, _ = self.block_and_lane(thread, CELLS)
            for turn in range(int(ti.u32(tally[BATCHES] + self.blocks - 1 - block) // ti.u32(self.blocks))):
                brick, first, count = [batches[3 * (block + turn * self.blocks) + k] for k in range(3)]
                # Were it the same in each turn, LLVM would keep dozens of addresses in registers throughout.
                lane = (thread + turn) & (CELLS - 1)
                origin = self.origin_of(brick)
                held[lane], held[_OUTSIDE], held[_STRAYS] = 0, 0, 0
                if ti.static(is_first):
                    self._fetch_records(source, buckets, brick, count, lane, strays, stage)
                else:
                    self._fetch_places(places, first, count, lane, stage)
                for row in ti.static(range(_PATCH // CELLS)):
                    _put(patch, lane, row * CELLS, ti.Vector.zero(float, 4))
                ti.simt.block.sync()
                if ti.static(is_first and keep_places):
                    self._keep_by_cell(stage, held, strays, [first, count], origin, lane, places, order)
                # All lanes take as many turns: to Mesa's software Vulkan an atomic is a barrier.
                for row in range(_rows_for(count)):
                    member = row * CELLS + lane
                    if member < count:
                        place, columns = self._read(is_first, stage, member, source)
                        if ti.static(not is_first):
                            places[first + member] = place
                        base = self._stage(stage, member, place, columns)
                        cell, ticket = self._cell_of(base, origin), _MOST_IN_CELL
                        if cell != _OUTSIDE:
                            ticket = ti.atomic_add(held[cell], 1)
                        if ticket < _MOST_IN_CELL:
                            members[ticket * CELLS + cell] = member
                        else:
                            stray = ti.atomic_add(held[_STRAYS], 1)
                            strays[stray], strays[BATCH + stray] = member, self.ravel(base, self.side)
                ti.simt.block.sync()
                if ti.static(not is_first):
                    for row in range(_rows_for(held[_STRAYS])):
                        if row * CELLS + lane < held[_STRAYS]:
                            tile = self.tile_of(self.unravel(strays[BATCH + row * CELLS + lane], self.side))
                            if tile != BRICK_TILE.of(brick):
                                self.mark(tally, listed, tile)
                for row in range(_rows_for(36 * held[_STRAYS])):
                    stray, item = self.block_and_lane(row * CELLS + lane, 36)
                    if stray < held[_STRAYS]:
                        self._scatter_stray(stage, strays[stray], strays[BATCH + stray], item, grid)
                self._sum_cell(stage, members, ti.min(held[lane], _MOST_IN_CELL), lane, patch)
                self._flush(patch, lane, origin, grid)
                ti.simt.block.sync()
