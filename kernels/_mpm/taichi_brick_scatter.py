"""How a block scatters a batch of a brick's particles in Taichi.

In bricks.cu one warp does. Taichi cannot cap a thread's registers, so here three warps share the work, and
each sums one of the three planes of nodes that a cell reaches.
"""

import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import ceil_div

from . import bricks
from .bricks import BATCH, BRICK_TILE, CELL_X, CELL_Y, CELL_Z, CELLS, LONG, PART, TEAM, WIDE, BitField
from .model import Scene
from .taichi_buckets import BATCHES, Buckets
from .taichi_common import spline

_BLOCK = 3 * CELLS
_TEAMS = _BLOCK // 4
# A brick reaches a patch of 4 x 4 x 10 nodes. Each of its two planes of cells adds to a copy of its own,
# so that the warps never meet. The copies overlap in a plane that neither reaches.
_LINE, _PLANE, _PATCH = 10, 40, 160
_SECOND_COPY = _PATCH - _PLANE
# The turns in which a block takes a batch by threads, a batch by teams, and both copies by threads.
_ROWS, _TEAM_ROWS = ceil_div(BATCH, _BLOCK), ceil_div(BATCH, _TEAMS)
_PATCH_ROWS = ceil_div(_SECOND_COPY + _PATCH, _BLOCK)
# The stage has four quads for a particle, as `Source` in physics.cuh. Padding spreads them over the banks.
_STAGE_PITCH = _TEAM_ROWS * _TEAMS + 2
# After the cells' counts come those of the particles that lie in none of them, and of all strays.
_OUTSIDE, _STRAYS = CELLS, CELLS + 1
# A cell's further particles count as strays.
_MOST_IN_CELL = 8
_QUAD_MASK = 1023  # it covers every quad of a shared array
_WIDE_BITS, _LONG_BITS = 1, 3
# Of a thread's number in its block.
_WARP, _LANE = BitField(5), BitField(0, 5)
# Lines of nodes that all lanes can add to at once: a brick is two cells wide, so those two apart.
_ROUNDS = [[0, 2], [1]]


@ti.func
def _rows_for(count: int):
    """The turns in which a block's threads take so many items."""
    return int(ti.u32(count + (_BLOCK - 1)) // ti.u32(_BLOCK))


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
        self.blocks = bricks.blocks(scene)

    @ti.func
    def _fetch_records(
        self,
        records: ti.template(),
        buckets: ti.template(),
        brick: int,
        count: int,
        me: int,
        indices: ti.template(),
        stage: ti.template(),
    ):
        """Four lanes fetch a record together, and all loads come before any use."""
        own = [buckets[self.start_of(brick) + ti.min(row * _BLOCK + me, count - 1)] for row in range(_ROWS)]
        for row in ti.static(range(_ROWS)):
            indices[row * _BLOCK + me] = own[row]
        ti.simt.block.sync()
        rows = [records[4 * indices[TEAM.of(me) + _TEAMS * row] + PART.of(me)] for row in range(_TEAM_ROWS)]
        for row in ti.static(range(_TEAM_ROWS)):
            _put(stage, PART.of(me) * _STAGE_PITCH + TEAM.of(me), _TEAMS * row, rows[row])

    @ti.func
    def _fetch_places(self, places: ti.template(), first: int, count: int, me: int, stage: ti.template()):
        members = [ti.min(row * _BLOCK + me, count - 1) for row in range(_ROWS)]
        rows = [places[first + member] for member in members]
        for row in ti.static(range(_ROWS)):
            _put(stage, members[row], 3 * _STAGE_PITCH, rows[row])

    @ti.func
    def _gather_by_plane(self, place: ti.template(), velocities: ti.template()):
        """As `gather`, whose 27 loads at once take so many registers that few blocks fit."""
        base, offset, weights = self.locate(place)
        moments = [ti.Vector.zero(float, 3) for _ in range(4)]
        # There are always three, but LLVM would unroll a constant bound.
        for x in range(ti.min(3, self.side - base[0])):
            first = self.ravel([base[0] + x, base[1], base[2]], self.side)
            for y in ti.static(range(3)):
                line = [velocities[first + (y * self.side + z)] for z in range(3)]
                nodes = [ti.Vector([node[0], node[1], node[2]]) for node in line]
                weight = _pick(weights[0], x) * weights[1][y]
                low, high = weights[2][0] * nodes[0], weights[2][2] * nodes[2]
                total = weight * (low + high + weights[2][1] * nodes[1])
                moments[0] += float(x - 1) * total
                if ti.static(y != 1):
                    moments[1] += (y - 1) * total
                moments[2] += weight * (high - low)
                moments[3] += total
        return self.advanced(place, offset, [ti.Vector([each[0], each[1], each[2], 0.0]) for each in moments])

    @ti.func
    def _read(self, is_first: ti.template(), stage: ti.template(), member: int, velocities: ti.template()):
        place = _quad(stage, member, 3 * _STAGE_PITCH)
        if ti.static(is_first):
            return place, self.as_columns([_quad(stage, member, i * _STAGE_PITCH) for i in range(3)])
        else:
            return self._gather_by_plane(place, velocities)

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
    def _sum_plane(self, stage: ti.template(), members: ti.template(), held: int, cell: int, x: int):
        """A cell's sums for the nine nodes of its plane `x`."""
        sums = [[[0.0] * 4 for _z in range(3)] for _y in range(3)]
        # The plane's weight, as a parabola.
        bend, centre, peak = ti.select(x == 1, -1.0, 0.5), 1.5 - 0.5 * x, ti.select(x == 1, 0.75, 0.0)
        for turn in range(held):
            member = members[turn * CELLS + cell]
            along_x, along_y, along_z, corner = [_quad(stage, member, k * _STAGE_PITCH) for k in range(4)]
            of_plane = bend * (along_x[3] - centre) ** 2 + peak
            of_y, of_z = spline(along_y[3]), spline(along_z[3])
            for y in ti.static(range(3)):
                of_line = of_plane * of_y[y]
                for k in ti.static(range(3)):
                    start, step = (
                        of_line * (corner[k] + x * along_x[k] + y * along_y[k]),
                        of_line * along_z[k],
                    )
                    for z in ti.static(range(3)):
                        sums[y][z][k] += of_z[z] * (start + z * step)
                for z in ti.static(range(3)):
                    sums[y][z][3] += of_line * of_z[z]
        return sums

    @ti.func
    def _sum_cells(
        self, stage: ti.template(), members: ti.template(), held: ti.template(), me: int, patch: ti.template()
    ):
        cell, x = _LANE.of(me), _WARP.of(me)
        sums = self._sum_plane(stage, members, ti.min(held[cell], _MOST_IN_CELL), cell, x)
        first_node = (CELL_X.of(cell) + x) * _PLANE + CELL_Y.of(cell) * _LINE + CELL_Z.of(cell)
        own = CELL_X.of(cell) * _SECOND_COPY + first_node
        for lines in ti.static(_ROUNDS):
            for z in ti.static(range(3)):
                ti.simt.block.sync()
                for y in ti.static(lines):
                    shift = ti.static(y * _LINE + z)
                    _put(patch, own, shift, _quad(patch, own, shift) + ti.Vector(sums[y][z]))
        ti.simt.block.sync()

    @ti.func
    def _flush(self, patch: ti.template(), me: int, origin: ti.template(), grid: ti.template()):
        """A thread adds one channel of a node in each turn."""
        corner = self.ravel(origin, self.side)
        for row in ti.static(range(0, 4 * _PATCH, _BLOCK)):
            total = patch[me + row] + patch[me + (row + 4 * _SECOND_COPY)]
            line, z = self.block_and_lane(TEAM.of(me + row), _LINE)
            x, y = self.block_and_lane(line, _PLANE // _LINE)
            # Beyond the grid the total is zero.
            if (me + row < 4 * _PATCH) & (total != 0):
                grid[corner + (x * self.side + y) * self.side + z][PART.of(me)] += total

    @ti.func
    def _keep_by_cell(
        self,
        stage: ti.template(),
        held: ti.template(),
        indices: ti.template(),
        batch: ti.template(),
        origin: ti.template(),
        me: int,
        places: ti.template(),
        order: ti.template(),
    ):
        """Stores the batch in cell order, so that neighbouring lanes will gather from the same nodes."""
        first, count = batch
        lane, members = _LANE.of(me), [ti.min(row * _BLOCK + me, count - 1) for row in range(_ROWS)]
        own = [_quad(stage, member, 3 * _STAGE_PITCH) for member in members]
        cells, tickets = [self._cell_of(self.first_node(place), origin) for place in own], [0] * _ROWS
        for row in ti.static(range(_ROWS)):
            if row * _BLOCK + me < count:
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
            if row * _BLOCK + me < count:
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
        ti.loop_config(block_dim=_BLOCK)
        for thread in range(self.blocks * _BLOCK):
            stage = ti.simt.block.SharedArray((16 * _STAGE_PITCH,), self.real)
            patch = ti.simt.block.SharedArray((4 * _PATCH_ROWS * _BLOCK,), self.real)
            # The counts; each cell's members; each stray's member and first node.
            # Until the particles are staged, `strays` holds their indices.
            held = ti.simt.block.SharedArray((_STRAYS + 1,), ti.i32)
            members = ti.simt.block.SharedArray((_MOST_IN_CELL * CELLS,), ti.i32)
            strays = ti.simt.block.SharedArray((2 * BATCH,), ti.i32)
            block, within = self.block_and_lane(thread, _BLOCK)
            for turn in range(int(ti.u32(tally[BATCHES] + self.blocks - 1 - block) // ti.u32(self.blocks))):
                brick, first, count = [batches[3 * (block + turn * self.blocks) + k] for k in range(3)]
                # Were it the same in each turn, LLVM would keep dozens of addresses in registers throughout.
                me = within ^ _LANE.of(turn)
                origin = self.origin_of(brick)
                held[_LANE.of(me)], held[_OUTSIDE], held[_STRAYS] = 0, 0, 0
                if ti.static(is_first):
                    self._fetch_records(source, buckets, brick, count, me, strays, stage)
                else:
                    self._fetch_places(places, first, count, me, stage)
                for row in ti.static(range(_PATCH_ROWS)):
                    _put(patch, me, row * _BLOCK, ti.Vector.zero(float, 4))
                ti.simt.block.sync()
                if ti.static(is_first and keep_places):
                    self._keep_by_cell(stage, held, strays, [first, count], origin, me, places, order)
                # All lanes take as many turns: to Mesa's software Vulkan an atomic is a barrier.
                for row in range(_rows_for(count)):
                    member = row * _BLOCK + me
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
                        if row * _BLOCK + me < held[_STRAYS]:
                            tile = self.tile_of(self.unravel(strays[BATCH + row * _BLOCK + me], self.side))
                            if tile != BRICK_TILE.of(brick):
                                self.mark(tally, listed, tile)
                for row in range(_rows_for(36 * held[_STRAYS])):
                    stray, item = self.block_and_lane(row * _BLOCK + me, 36)
                    if stray < held[_STRAYS]:
                        self._scatter_stray(stage, strays[stray], strays[BATCH + stray], item, grid)
                self._sum_cells(stage, members, held, me, patch)
                self._flush(patch, me, origin, grid)
                ti.simt.block.sync()
