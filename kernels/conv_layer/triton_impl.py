"""An implicit GEMM. For each of the nine taps, the copy engine (TMA) fetches a shifted box of pixels, and
fills in the zeros outside the images."""

import itertools
import math
from typing import NamedTuple

import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from kernelsweep.backends.triton import TritonSession
from kernelsweep.plugin import Call, ceil_div, variant

from .._tensor.tiles import Gpu, tile_ns
from .._tensor.triton_common import at_rank, gpu_of
from .layout import aligned_channels

_STEP_BYTES = 128


class Tiling(NamedTuple):
    filters: int
    pixels: int
    blocks: int  # on each multiprocessor. A lone block takes one tile after the other


_TILINGS = [
    *(Tiling(128, 256, 1), Tiling(64, 256, 1), Tiling(128, 128, 1), Tiling(128, 128, 2)),
    *(Tiling(64, 128, 2), Tiling(128, 64, 2), Tiling(64, 64, 2)),
]


@triton.jit
def _corner(number: tl.tensor, grid: tl.tuple, y: tl.tensor) -> tl.tuple:
    """A tile's first image, row, column and filter."""
    high, wide, across = grid
    box = number // across
    return (
        box // (high * wide) * y.block_shape[0],
        box // wide % high * y.block_shape[1],
        box % wide * y.block_shape[2],
        number % across * y.block_shape[3],
    )


@triton.jit
def _tile(arrays: tl.tuple, number: tl.tensor, stored: tl.tensor, grid: tl.tuple, steps: tl.tensor) -> None:
    """`stored` equals `number`. Counted apart, it leaves the loads free to run ahead into the next tile."""
    x, weights, y = arrays
    pixels: tl.constexpr = x.block_shape[0] * x.block_shape[1] * x.block_shape[2]
    step: tl.constexpr = x.block_shape[3]
    filters: tl.constexpr = y.block_shape[3]
    image, row, column, first = _corner(number, grid, y)
    # With the pixels as the right factor, the tensor cores read their box straight from shared memory.
    sums = tl.zeros([filters, pixels], tl.float32)
    for done in range(steps):
        tap, channel = done % 9, done // 9 * step
        box = x.load([image, row + tap // 3 - 1, column + tap % 3 - 1, channel]).reshape(pixels, step)
        sums = tl.dot(weights.load([first, tap * x.shape[3] + channel]), box.T, sums)
    image, row, column, first = _corner(stored, grid, y)
    y.store([image, row, column, first], sums.T.to(y.dtype).reshape(y.block_shape))


@triton.jit(do_not_specialize=["high", "wide", "across", "steps", "tiles"])
def convolve(
    x: tl.tensor,
    weights: tl.tensor,
    y: tl.tensor,
    high: tl.tensor,
    wide: tl.tensor,
    across: tl.tensor,
    steps: tl.tensor,
    tiles: tl.tensor,
    persistent: tl.constexpr,
) -> None:
    # Without this, the assembler has each matrix instruction wait for the one before it.
    tl.assume(steps > 0)
    own, arrays, grid = tl.program_id(0), (x, weights, y), (high, wide, across)
    if persistent:
        stored = own - tl.num_programs(0)
        for number in tl.range(own, tiles, tl.num_programs(0), flatten=True):
            stored += tl.num_programs(0)
            _tile(arrays, number, stored, grid, steps)
    else:
        _tile(arrays, own, own, grid, steps)


def _grid(shape: tuple[int, ...], block: tuple[int, ...]) -> list[int]:
    return [ceil_div(count, step) for count, step in zip(shape, block, strict=True)]


def _block(shape: tuple[int, ...], tiling: Tiling) -> tuple[int, ...]:
    """Images, rows, columns and filters: the box that wastes least, and of those the most compact."""
    sides = [1 << power for power in range(tiling.pixels.bit_length())]
    blocks = [
        (tiling.pixels // (height * width), height, width, tiling.filters)
        for height, width in itertools.product(sides, sides)
        if height * width <= tiling.pixels
    ]
    return min(blocks, key=lambda block: (math.prod(_grid(shape, block)), block[0], -block[2]))


def _stages(tiling: Tiling, itemsize: int, gpu: Gpu) -> int:
    stored = tiling.filters * tiling.pixels * itemsize if tiling.blocks == 1 else 0
    return gpu.stages((tiling.filters + tiling.pixels) * _STEP_BYTES, stored, tiling.blocks)


def tilings(shape: tuple[int, ...], itemsize: int, gpu: Gpu) -> list[Tiling]:
    def nanoseconds(tiling: Tiling) -> float:
        waves = gpu.waves(math.prod(_grid(shape, _block(shape, tiling))), tiling.blocks)
        return waves * tile_ns(tiling.filters, tiling.pixels, 9 * shape[3] * itemsize, itemsize)

    return sorted(
        (each for each in _TILINGS if _stages(each, itemsize, gpu) >= gpu.fewest_stages), key=nanoseconds
    )


@variant("triton", search={"rank": [0, 1, 2, 3]})
def tuned(run: TritonSession, rank: int) -> Call:
    x, weights, y = (aligned_channels(run, name) for name in ("x", "weights", "y"))
    gpu, itemsize, channels = gpu_of(run), run.problem.itemsize, x.shape[3]
    tiling = at_rank(tilings(x.shape, itemsize, gpu), rank)
    block, step = _block(x.shape, tiling), _STEP_BYTES // itemsize
    arrays = (
        TensorDescriptor.from_tensor(x, [*block[:3], step]),
        # A step that passes a tap's last channel reads the next tap's weights, and multiplies them by zeros.
        TensorDescriptor.from_tensor(weights.view(channels, -1), [tiling.filters, step]),
        TensorDescriptor.from_tensor(y, list(block)),
    )
    grid, persistent = _grid(x.shape, block), tiling.blocks == 1
    tiles, steps = math.prod(grid), 9 * ceil_div(channels, step)
    launch = convolve[(min(tiles, gpu.multiprocessors) if persistent else tiles,)]
    warps = 8 if tiling.filters * tiling.pixels > 128 * 128 else 4
    stages = _stages(tiling, itemsize, gpu)
    return lambda: launch(*arrays, *grid[1:], steps, tiles, persistent, num_warps=warps, num_stages=stages)
