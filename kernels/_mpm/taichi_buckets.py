"""Groups particles by brick in one pass. Taichi has no atomic exchange for the chains of bricks.cu.

Each brick has a bucket for one batch. Particles that find theirs full go into spare buckets, whose numbers
follow the bricks'. Such a batch is scattered like any other, but nearly all of it strays. That is slow, so a
spare bucket is small: the whole launch would wait for a large one.
"""

import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Skip, ceil_div

from .bricks import BATCH, BRICK_TILE, BRICK_X, BRICK_Y, PER_SIDE, PER_TILE, WIDE, BitField
from .model import TILE, Scene
from .taichi_records import Records

# `tally` holds four counts, and then each tile's marks.
LISTED, BATCHES, _SLOTS, _SPILLED, _MARKS = range(5)
_IS_OCCUPIED, _IS_LISTED = 1, 2
_SPARE_BATCH = 16
# Each count has a cache line to itself, because atomic adds to one line take turns.
_COUNT_PITCH = 32
# Of a node's x or y: which of its tile's bricks it lies in along that axis.
_BRICK_IN_TILE = BitField(1, 2)
# Of an item that stands for one of a tile's eight corners.
_TILE, _CORNER = BitField(3), BitField(0, 3)


@ti.data_oriented
class Buckets(Records):
    """`lists` are the tally, the tiles in reach, the batches, the buckets and their counts.

    A batch is a bucket's number, its first slot among all particles, and its count.
    """

    def __init__(self, run: TaichiSession, scene: Scene) -> None:
        super().__init__(run, scene)
        self.bricks = self.tiles * PER_TILE
        self.buckets = self.bricks + ceil_div(self.count, _SPARE_BATCH)
        room = self.bricks * BATCH + self.count
        if room >= 2**31:
            raise Skip("the buckets exceed Taichi's 32-bit indices")
        lengths = (_MARKS + self.tiles, self.tiles, 3 * self.buckets, room)
        self.lists = [run.scratch(length, np.int32) for length in (*lengths, _COUNT_PITCH * self.bricks)]

    @ti.func
    def start_of(self, bucket: int):
        return ti.min(bucket, self.bricks) * BATCH + ti.max(bucket - self.bricks, 0) * _SPARE_BATCH

    @ti.func
    def origin_of(self, brick: int):
        """A spare bucket gets that of some brick."""
        tile = self.unravel(BRICK_TILE.of(brick), self.tiles_per_side)
        return [
            TILE * tile[0] + BRICK_X.of(brick) * WIDE,
            TILE * tile[1] + BRICK_Y.of(brick) * WIDE,
            TILE * tile[2],
        ]

    @ti.func
    def _list_neighbour(self, tally: ti.template(), listed: ti.template(), tile: int, corner: int):
        """A tile's particles reach it and the seven others at its upper corner."""
        point = self.unravel(tile, self.tiles_per_side)
        near = [ti.min(point[k] + (corner >> k & 1), self.tiles_per_side - 1) for k in range(3)]
        other = self.ravel(near, self.tiles_per_side)
        if ti.atomic_or(tally[_MARKS + other], _IS_LISTED) & _IS_LISTED == 0:
            listed[ti.atomic_add(tally[LISTED], 1)] = other

    @ti.func
    def mark(self, tally: ti.template(), listed: ti.template(), tile: int):
        """Lists the tiles that a particle of this one may reach."""
        if tally[_MARKS + tile] & _IS_OCCUPIED == 0:  # noqa: SIM102 (the atomic must stay conditional)
            if ti.atomic_or(tally[_MARKS + tile], _IS_OCCUPIED) & _IS_OCCUPIED == 0:
                for corner in ti.static(range(8)):
                    self._list_neighbour(tally, listed, tile, corner)

    @ti.func
    def sort(
        self,
        particles: ti.template(),
        tally: ti.template(),
        batches: ti.template(),
        buckets: ti.template(),
        counts: ti.template(),
    ):
        """`counts` are left at zero."""
        for i in range(_MARKS + self.tiles):
            tally[i] = 0
        for i in range(self.count):
            base = self.first_node(self.read_place(particles, i))
            brick = (
                self.tile_of(base) * PER_TILE
                + _BRICK_IN_TILE.of(base[0]) * PER_SIDE
                + _BRICK_IN_TILE.of(base[1])
            )
            ticket = ti.atomic_add(counts[_COUNT_PITCH * brick], 1)
            if ticket >= BATCH:
                brick, ticket = self.bricks, ti.atomic_add(tally[_SPILLED], 1)
            buckets[brick * BATCH + ticket] = i
        for turn in range(self.buckets):
            # Spare buckets are slow, so they come first.
            bucket = self.buckets - 1 - turn
            count = ti.min(tally[_SPILLED] - (bucket - self.bricks) * _SPARE_BATCH, _SPARE_BATCH)
            if bucket < self.bricks:
                count = counts[_COUNT_PITCH * bucket]
            if count > 0:
                if bucket < self.bricks:
                    counts[_COUNT_PITCH * bucket] = 0
                count = ti.min(count, BATCH)
                at = 3 * ti.atomic_add(tally[BATCHES], 1)
                batches[at], batches[at + 1], batches[at + 2] = (
                    bucket,
                    ti.atomic_add(tally[_SLOTS], count),
                    count,
                )
                tally[_MARKS + self.tile_of(self.origin_of(bucket))] = _IS_OCCUPIED

    @ti.func
    def list_tiles(self, tally: ti.template(), listed: ti.template()):
        for item in range(8 * self.tiles):
            if tally[_MARKS + _TILE.of(item)] & _IS_OCCUPIED:
                self._list_neighbour(tally, listed, _TILE.of(item), _CORNER.of(item))
