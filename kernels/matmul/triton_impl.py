"""Operands come by the copy engine (TMA) through a ring of stages. `tiling.py` chooses the tiles."""

import numpy as np
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from kernelsweep.backends.triton import TritonSession
from kernelsweep.plugin import Call, ceil_div, variant

from .._layout.padding import rounded_up
from .._tensor.triton_common import at_rank, gpu_of, in_bands
from .layout import operands
from .tiling import Product, Tiling

_BAND = tl.constexpr(8)
# Tensor cores add 8-bit products with too few digits, so a sum of this many moves to float32.
_IMPRECISE_TERMS = tl.constexpr(128)


@triton.jit
def _add_product(left: tl.tensor, right: tl.tensor, sums: tl.tensor) -> tl.tensor:
    imprecise: tl.constexpr = _IMPRECISE_TERMS if left.dtype.is_fp8() else None
    return tl.dot(left, right.T, sums, max_num_imprecise_acc=imprecise, out_dtype=sums.dtype)


@triton.jit
def _zeros(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    rows: tl.constexpr = a.block_shape[0]
    columns: tl.constexpr = b.block_shape[0]
    return tl.zeros([rows, columns], tl.float64 if a.dtype.is_fp64() else tl.float32)


@triton.jit
def _tile(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, number: tl.tensor, stored: tl.tensor, grid: tl.tuple
) -> None:
    """`stored` equals `number`. Counted apart, it leaves the loads free to run ahead into the next tile."""
    down, across, steps = grid
    rows: tl.constexpr = a.block_shape[0]
    step: tl.constexpr = a.block_shape[1]
    columns: tl.constexpr = b.block_shape[0]
    i, j = in_bands(number % (down * across), down, across, _BAND)
    first = number // (down * across) * steps * step
    sums = _zeros(a, b)
    for done in range(steps):
        k = first + done * step
        sums = _add_product(a.load([i * rows, k]), b.load([j * columns, k]), sums)
    results = sums.to(c.dtype)
    i, j = in_bands(stored % (down * across), down, across, _BAND)
    y, x = (stored // (down * across) * down + i) * rows, j * columns
    if c.block_shape[1] == columns:
        c.store([y, x], results)
    else:
        one, other = results.reshape(rows, 2, columns // 2).permute(0, 2, 1).split()
        c.store([y, x], one)
        c.store([y, x + columns // 2], other)


@triton.jit
def _piece(piece: tl.tuple, y: tl.tensor, x: tl.tensor, depth: tl.tensor, stages: tl.constexpr) -> None:
    a, b, c = piece
    sums, steps = _zeros(a, b), tl.cdiv(depth, a.block_shape[1])
    tl.assume(steps > 0)
    for done in tl.range(steps, num_stages=stages):
        k = done * a.block_shape[1]
        sums = _add_product(a.load([y, k]), b.load([x, k]), sums)
    c.store([y, x], sums.to(c.dtype))


@triton.jit(do_not_specialize=["down", "across", "steps", "tiles"])
def multiply(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    piece_a: tl.tensor,
    piece_b: tl.tensor,
    piece_c: tl.tensor,
    down: tl.tensor,
    across: tl.tensor,
    steps: tl.tensor,
    tiles: tl.tensor,
    persistent: tl.constexpr,
    piece_stages: tl.constexpr,
) -> None:
    """The first six are descriptors or None. The tiles beyond `tiles` are computed in pieces."""
    # Without this, the assembler has each matrix instruction wait for the one before it.
    tl.assume(steps > 0)
    own, grid = tl.program_id(0), (down, across, steps)
    if persistent:
        stored = own - tl.num_programs(0)
        for number in tl.range(own, tiles, tl.num_programs(0), flatten=True):
            stored += tl.num_programs(0)
            _tile(a, b, c, number, stored, grid)
    else:
        _tile(a, b, c, own, own, grid)
    if piece_a is not None:
        high: tl.constexpr = a.block_shape[0] // piece_a.block_shape[0]
        wide: tl.constexpr = b.block_shape[0] // piece_b.block_shape[0]
        if tiles + own // (high * wide) < down * across:
            i, j = in_bands(tiles + own // (high * wide), down, across, _BAND)
            y = (i * high + own // wide % high) * piece_a.block_shape[0]
            x = (j * wide + own % wide) * piece_b.block_shape[0]
            _piece((piece_a, piece_b, piece_c), y, x, steps * a.block_shape[1], piece_stages)


@triton.jit(do_not_specialize=["splits"])
def add_splits(
    parts: tl.tensor,
    c: tl.tensor,
    count: tl.tensor,
    stride: tl.tensor,
    splits: tl.tensor,
    block: tl.constexpr,
    at_once: tl.constexpr,
) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    sums = tl.zeros([at_once, block], parts.dtype.element_ty)
    for first in range(0, splits, at_once):
        split = first + tl.arange(0, at_once)[:, None]
        sums += tl.load(parts + split * stride + at, mask=(split < splits) & (at < count), other=0.0)
    tl.store(c + at, tl.sum(sums, axis=0), mask=at < count)


def launcher(run: TritonSession, product: Product, tiling: Tiling) -> Call:
    rows, columns, (down, across) = tiling.rows, tiling.columns, product.grid(tiling)
    step = product.step(rows, columns)
    steps = ceil_div(product.k, step * tiling.splits)
    # The copy engine would fill in zeros too, but slowly.
    a, b, c = operands(run, (down * rows, across * columns, rounded_up(product.k, step)))
    b, results = b.T, c
    if tiling.splits > 1:
        wide = np.float64 if product.itemsize == 8 else np.float32
        results = run.scratch((tiling.splits * down * rows, c.stride(0)), wide)

    def blocks(*shapes: tuple[int, int]) -> tuple[TensorDescriptor, ...]:
        pairs = zip((a, b, results), shapes, strict=True)
        return tuple(TensorDescriptor.from_tensor(array, list(shape)) for array, shape in pairs)

    main = blocks((rows, step), (columns, step), (rows, product.stored_columns(tiling)))
    tiles, piece, piece_stages = product.tiles(tiling), (None, None, None), 0
    programs = min(tiles, run.multiprocessors * tiling.blocks)
    if tiling.piece:
        high, wide = tiling.piece
        deep = product.step(high, wide)
        piece = blocks((high, deep), (wide, deep), tiling.piece)
        tiles, piece_stages = tiles - tiles % programs, product.piece_stages(high, wide)
    arguments = (*main, *piece, down, across, steps, tiles, product.is_persistent(tiling))
    options = {"num_warps": tiling.warps, "num_stages": product.stages(tiling)}
    count, (block, at_once) = len(c) * c.stride(0), (512, 4) if tiling.splits <= 8 else (128, 16)

    def call() -> None:
        multiply[(programs,)](*arguments, piece_stages, **options)
        if tiling.splits > 1:
            stride = down * rows * c.stride(0)
            add_splits[(ceil_div(count, block),)](results, c, count, stride, tiling.splits, block, at_once)

    return call


# Tensor cores have no float32 at full precision. `gemm` has that kernel.
@variant(
    "triton",
    dtypes=["float8_e4m3fn", "bfloat16", "float16", "tfloat32", "float64"],
    search={"rank": [0, 1, 2, 3]},
)
def tuned(run: TritonSession, rank: int) -> Call:
    product = Product(*run.problem.params["shape"], run.problem.type_name, run.problem.itemsize, gpu_of(run))
    return launcher(run, product, at_rank(product.tilings(), rank))
