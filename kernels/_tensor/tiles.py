"""A model of tiled products on tensor cores, to rank the ways of cutting one up. Its rates are Hopper's."""

import math
from dataclasses import dataclass

from kernelsweep.plugin import ceil_div

LAUNCH_NS = 2000
_MOST_STAGES = 6
_BARRIER_BYTES = 1024
# Of one multiprocessor. A term of 16-bit factors is two bytes deep.
_PRODUCT_BYTES_PER_NS, _LOADED_BYTES_PER_NS, MEMORY_BYTES_PER_NS = 6900, 140, 32


@dataclass(frozen=True)
class Gpu:
    multiprocessors: int
    shared_bytes: int  # for one block

    @property
    def fewest_stages(self) -> int:
        """Three hide the loads, but the small shared memory of a consumer's card may hold only two."""
        return 3 if self.shared_bytes > 128 << 10 else 2

    def stages(self, stage_bytes: int, reserved_bytes: int = 0, blocks: int = 1) -> int:
        """How many steps' operands fit into shared memory, if so many blocks share it."""
        room = self.shared_bytes // blocks - reserved_bytes - _BARRIER_BYTES
        return min(room // stage_bytes, _MOST_STAGES)

    def waves(self, tiles: int, blocks: int = 1) -> int:
        """Blocks that share a multiprocessor start and end together."""
        if tiles <= self.multiprocessors:
            return 1
        return ceil_div(tiles, self.multiprocessors * blocks) * blocks


def step_bytes(rows: int, columns: int) -> int:
    """The depth of one step. A smaller tile takes deeper ones, so that as many bytes are under way."""
    if rows + columns >= 256:
        return 128
    return 256 if rows + columns >= 128 else 512


def overlapped(one_ns: float, other_ns: float) -> float:
    """Two things at once take a little longer than the longer one."""
    return math.cbrt(one_ns**3 + other_ns**3)


def tile_ns(rows: int, columns: int, depth_bytes: int, itemsize: int) -> float:
    """The time of one tile, whose results have `itemsize` bytes."""
    step = step_bytes(rows, columns)
    # Hopper's fast instructions need 64 rows, and a narrow one waits for its left factor.
    charged = max(columns, 32 + columns // 2) if rows >= 64 else 2 * columns
    multiplying = rows * charged * step / _PRODUCT_BYTES_PER_NS
    loading = (rows + columns) * step / _LOADED_BYTES_PER_NS
    storing = rows * columns * itemsize / MEMORY_BYTES_PER_NS
    return ceil_div(depth_bytes, step) * overlapped(multiplying, loading) + storing
