"""The ways to cut a product into tiles, from the fastest by the model down.

Tiles run in waves of one for each multiprocessor, and a last wave that is nearly empty takes as long as a
full one. Three things mend that: a tile's width may be the sum of two powers of two, the last wave's tiles
may be cut into pieces, and a product of few tiles may be split along K.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from kernelsweep.plugin import ceil_div

from .._tensor.tiles import (
    FEWEST_STAGES,
    LAUNCH_NS,
    MEMORY_BYTES_PER_NS,
    Gpu,
    overlapped,
    step_bytes,
    tile_ns,
)

_SIDES = (16, 32, 64, 128, 256)
_PIECES = ((128, 128), (128, 64), (64, 64), (64, 32))
_MOST_SUMS = 48 << 10  # in a block's registers
# 8-bit products need a second set of sums. float64 holds its operands in registers too.
_FEWER_SUMS = {"float8_e4m3fn": 16 << 10, "float64": 4 << 10}
_MOST_SUMS_OF_4_WARPS = 16 << 10
_MOST_STORED_AT_ONCE = 32 << 10
_REFILL_NS = 800


@dataclass(frozen=True)
class Tiling:
    """A tile has `rows` x (`columns` + `extra`) results. `piece` is the shape of the last wave's pieces."""

    rows: int
    columns: int
    extra: int = 0
    splits: int = 1
    piece: tuple[int, int] | None = None
    blocks: int = 1  # on each multiprocessor

    @property
    def width(self) -> int:
        return self.columns + self.extra

    @property
    def warps(self) -> int:
        return 8 if self.rows * self.width > _MOST_SUMS_OF_4_WARPS else 4


@dataclass(frozen=True)
class Product:
    m: int
    n: int
    k: int
    type_name: str
    itemsize: int
    gpu: Gpu

    def grid(self, tiling: Tiling) -> tuple[int, int]:
        return ceil_div(self.m, tiling.rows), ceil_div(self.n, tiling.width)

    def step(self, rows: int, columns: int) -> int:
        """In terms."""
        return step_bytes(rows, columns) // self.itemsize

    def tiles(self, tiling: Tiling) -> int:
        down, across = self.grid(tiling)
        return down * across * tiling.splits

    def is_persistent(self, tiling: Tiling) -> bool:
        """Whether a block takes several tiles, and loads the next while it stores the last."""
        return self.tiles(tiling) > self.gpu.multiprocessors * tiling.blocks

    def _result_bytes(self, tiling: Tiling) -> int:
        return max(self.itemsize, 2 if tiling.splits == 1 else 4)

    def stored_columns(self, tiling: Tiling) -> int:
        """Results leave through shared memory. Half of them at a time leave room for another stage."""
        length = tiling.rows * tiling.columns * self._result_bytes(tiling) * tiling.blocks
        is_halved = self.is_persistent(tiling) and length > _MOST_STORED_AT_ONCE
        return tiling.columns // 2 if is_halved else tiling.columns

    def stages(self, tiling: Tiling) -> int:
        stored = tiling.rows * (self.stored_columns(tiling) + tiling.extra) * self._result_bytes(tiling)
        stage = (tiling.rows + tiling.width) * self.step(tiling.rows, tiling.width) * self.itemsize
        return self.gpu.stages(stage, stored if self.is_persistent(tiling) else 0, tiling.blocks)

    def _nanoseconds(self, tiling: Tiling) -> float:
        tiles, depth = self.tiles(tiling), ceil_div(self.k, tiling.splits) * self.itemsize
        # Of two blocks, one stores its results while the other multiplies.
        stored = self._result_bytes(tiling) // tiling.blocks
        widths = [tiling.columns, tiling.extra] if tiling.extra else [tiling.columns]
        each, waves = tile_ns(tiling.rows, widths, depth, stored), self.gpu.waves(tiles)
        if tiling.piece:
            rows, columns = tiling.piece
            computing = (waves - 1) * each + tile_ns(rows, [columns], depth, stored) + _REFILL_NS
        else:
            computing = ceil_div(waves, tiling.blocks) * tiling.blocks * each
        if tiling.extra:  # its loads do not run ahead into the next tile
            computing += (waves - 1) * _REFILL_NS
        reading = (self.m + self.n) * self.k * self.itemsize / MEMORY_BYTES_PER_NS / self.gpu.multiprocessors
        return overlapped(computing, reading) + (LAUNCH_NS if tiling.splits > 1 else 0)

    def _tiles_that_fit(self) -> Iterator[Tiling]:
        most = _FEWER_SUMS.get(self.type_name, _MOST_SUMS)
        extras = (0,) if self.type_name in _FEWER_SUMS else (0, *_SIDES)
        for rows, columns, extra in itertools.product(_SIDES, _SIDES, extras):
            is_usable = not extra or (rows >= 64 and columns // 8 <= extra < columns)
            if is_usable and rows * (columns + extra) <= most and rows < 2 * max(self.m, _SIDES[0]):
                yield Tiling(rows, columns, extra)

    def _variations(self, tiling: Tiling) -> Iterator[Tiling]:
        yield tiling
        tiles, multiprocessors = self.tiles(tiling), self.gpu.multiprocessors
        steps = self.k // self.step(tiling.rows, tiling.width)
        if (splits := min(multiprocessors // tiles, steps // FEWEST_STAGES)) > 1:
            yield replace(tiling, splits=splits)
        if tiles <= multiprocessors:
            return
        if (tiling.rows, tiling.width) == (128, 128):
            yield replace(tiling, blocks=2)
        for rows, columns in _PIECES:
            pieces = tiles % multiprocessors * (tiling.rows // rows) * (tiling.width // columns)
            is_smaller = rows * columns < tiling.rows * tiling.width
            if is_smaller and tiling.width % columns == 0 and 0 < pieces <= multiprocessors:
                yield replace(tiling, piece=(rows, columns))

    def tilings(self) -> list[Tiling]:
        """Each tile once, with its best variation, so that the first few differ."""
        best: dict[tuple[int, ...], Tiling] = {}
        every = (each for tiling in self._tiles_that_fit() for each in self._variations(tiling))
        for each in sorted(every, key=self._nanoseconds):
            if self.stages(each) >= FEWEST_STAGES:
                best.setdefault((*sorted((each.rows, each.width)), each.blocks), each)
        return list(best.values())
