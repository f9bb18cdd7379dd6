"""The ways to cut a product into tiles, from the fastest by the model down.

Tiles run in waves of one for each multiprocessor, and a last wave that is nearly empty takes as long as a
full one. So the last wave's tiles may be cut into pieces, and a product of few tiles may be split along K.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from kernelsweep.plugin import ceil_div

from .._tensor.tiles import (
    LAUNCH_NS,
    MEMORY_BYTES_PER_NS,
    Gpu,
    overlapped,
    step_bytes,
    tile_ns,
)

_SIDES = (16, 32, 64, 128, 256)
_PIECES = ((128, 128), (64, 128), (128, 64), (64, 64), (64, 32))
_MOST_SUMS = 32 << 10  # in a block's registers
# 8-bit products need a second set of sums. float64 holds its operands in registers too.
_FEWER_SUMS = {"float8_e4m3fn": 16 << 10, "float64": 4 << 10}
_MOST_SUMS_OF_4_WARPS = 16 << 10
_MOST_STORED_AT_ONCE = 32 << 10
_REFILL_NS = 800


@dataclass(frozen=True)
class Tiling:
    """`piece` is the shape of the pieces into which the last wave's tiles are cut."""

    rows: int
    columns: int
    splits: int = 1
    piece: tuple[int, int] | None = None
    blocks: int = 1  # on each multiprocessor

    @property
    def warps(self) -> int:
        return 8 if self.rows * self.columns > _MOST_SUMS_OF_4_WARPS else 4


@dataclass(frozen=True)
class Product:
    m: int
    n: int
    k: int
    type_name: str
    itemsize: int
    gpu: Gpu

    def grid(self, tiling: Tiling) -> tuple[int, int]:
        return ceil_div(self.m, tiling.rows), ceil_div(self.n, tiling.columns)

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

    def _stores_beside_stages(self, tiling: Tiling) -> bool:
        """Results leave through shared memory. Only a last tile of narrow ones takes the stages' place."""
        return self.is_persistent(tiling) or self._result_bytes(tiling) > 2

    def stored_columns(self, tiling: Tiling) -> int:
        """Storing half of them at a time leaves room for another stage."""
        length = tiling.rows * tiling.columns * self._result_bytes(tiling) * tiling.blocks
        is_halved = self._stores_beside_stages(tiling) and length > _MOST_STORED_AT_ONCE
        return tiling.columns // 2 if is_halved else tiling.columns

    def stages(self, tiling: Tiling) -> int:
        stored = tiling.rows * self.stored_columns(tiling) * self._result_bytes(tiling)
        stage = (tiling.rows + tiling.columns) * step_bytes(tiling.rows, tiling.columns)
        return self.gpu.stages(stage, stored if self._stores_beside_stages(tiling) else 0, tiling.blocks)

    def piece_stages(self, rows: int, columns: int) -> int:
        stored = rows * columns * self.itemsize if self.itemsize > 2 else 0
        return self.gpu.stages((rows + columns) * step_bytes(rows, columns), stored)

    def _nanoseconds(self, tiling: Tiling) -> float:
        tiles, depth = self.tiles(tiling), ceil_div(self.k, tiling.splits) * self.itemsize
        # Of two blocks, one stores its results while the other multiplies.
        stored = self._result_bytes(tiling) // tiling.blocks
        each, waves = tile_ns(tiling.rows, tiling.columns, depth, stored), self.gpu.waves(tiles)
        if tiling.piece:
            rows, columns = tiling.piece
            computing = (waves - 1) * each + tile_ns(rows, columns, depth, stored) + _REFILL_NS
        else:
            computing = self.gpu.waves(tiles, tiling.blocks) * each
        reading = (self.m + self.n) * self.k * self.itemsize / MEMORY_BYTES_PER_NS / self.gpu.multiprocessors
        return overlapped(computing, reading) + (LAUNCH_NS if tiling.splits > 1 else 0)

    def _tiles_that_fit(self) -> Iterator[Tiling]:
        most = _FEWER_SUMS.get(self.type_name, _MOST_SUMS)
        # Tiles of under 64 rows use slower instructions, and are for products that have no more.
        heights = [rows for rows in _SIDES if rows < 2 * self.m and (rows >= 64 or self.m <= 32)]
        for rows, columns in itertools.product(heights or _SIDES[:1], _SIDES):
            if rows * columns <= most:
                yield Tiling(rows, columns)

    def _variations(self, tiling: Tiling) -> Iterator[Tiling]:
        yield tiling
        tiles, multiprocessors = self.tiles(tiling), self.gpu.multiprocessors
        steps = self.k // self.step(tiling.rows, tiling.columns)
        if (splits := min(multiprocessors // tiles, steps // self.gpu.fewest_stages)) > 1:
            yield replace(tiling, splits=splits)
        if tiles <= multiprocessors:
            return
        if (tiling.rows, tiling.columns) == (128, 128):
            yield replace(tiling, blocks=2)
        for rows, columns in _PIECES:
            pieces = tiles % multiprocessors * (tiling.rows // rows) * (tiling.columns // columns)
            is_smaller = rows * columns < tiling.rows * tiling.columns
            if is_smaller and tiling.columns % columns == 0 and 0 < pieces <= multiprocessors:
                yield replace(tiling, piece=(rows, columns))

    def tilings(self) -> list[Tiling]:
        """Each tile once, with its best variation, so that the first few differ."""
        best: dict[tuple[int, ...], Tiling] = {}
        every = (each for tiling in self._tiles_that_fit() for each in self._variations(tiling))
        for each in sorted(every, key=self._nanoseconds):
            if self.stages(each) >= self.gpu.fewest_stages:
                best.setdefault((*sorted((each.rows, each.columns)), each.blocks), each)
        return list(best.values())
