"""Flash attention for Hopper in Gluon, the part of Triton that leaves the schedule to the programmer.

One warp only loads. Two groups of four warps each take half of a tile's queries, and compute one block's
softmax while the tensor cores multiply the block before it by its values. They meet in rings: a few slots
of shared memory, each with one barrier for "full" and one for "free". Keys run from the last block to the
first, so that only the first step needs a mask.
"""

import triton
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import hopper
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor

from kernelsweep.backends.triton import TritonSession
from kernelsweep.plugin import Call, Skip, ceil_div, variant

from .._tensor.triton_common import in_bands
from .layout import by_head, heads_in_band, scale_in_base_2

_BLOCK, _HALF = gl.constexpr(128), gl.constexpr(64)
_LARGEST_DIM = 128  # whose sums still fit the registers


@gluon.jit
def _ring(source: gl.tensor, slots: gl.constexpr, readers: gl.constexpr) -> gl.tuple:
    shape: gl.constexpr = [slots, 1, source.block_shape[1], source.block_shape[2]]
    blocks = gl.allocate_shared_memory(source.dtype, shape, source.layout)
    full = gl.allocate_shared_memory(gl.int64, [slots, 1], mbarrier.MBarrierLayout())
    free = gl.allocate_shared_memory(gl.int64, [slots, 1], mbarrier.MBarrierLayout())
    for slot in gl.static_range(slots):
        mbarrier.init(full.index(slot), count=1)
        mbarrier.init(free.index(slot), count=readers)
    return blocks, full, free


@gluon.jit
def _put(ring: gl.tuple, count: gl.tensor, source: gl.tensor, head: gl.tensor, first: gl.tensor) -> None:
    """`count` blocks have gone into the ring before this one."""
    blocks, full, free = ring
    slot = count % blocks.shape[0]
    mbarrier.wait(free.index(slot), (count // blocks.shape[0] & 1) ^ 1)
    mbarrier.expect(full.index(slot), source.block_type.nbytes)
    tma.async_copy_global_to_shared(source, [head, first, 0], full.index(slot), blocks.index(slot))


@gluon.jit
def _take(ring: gl.tuple, count: gl.tensor) -> gl.shared_memory_descriptor:
    blocks, full, _ = ring
    slot = count % blocks.shape[0]
    mbarrier.wait(full.index(slot), count // blocks.shape[0] & 1)
    return blocks.index(slot).reshape([blocks.shape[2], blocks.shape[3]])


@gluon.jit
def _release(ring: gl.tuple, count: gl.tensor) -> None:
    blocks, _, free = ring
    mbarrier.arrive(free.index(count % blocks.shape[0]))


@gluon.jit
def _turns(sizes: gl.tuple) -> gl.tensor:
    """How many tiles this program takes."""
    heads, length, _ = sizes
    return gl.cdiv(heads * gl.cdiv(length, _BLOCK) - gl.program_id(0), gl.num_programs(0))


@gluon.jit
def _tile(turn: gl.tensor, sizes: gl.tuple, causal: gl.constexpr) -> gl.tuple:
    """Its head, its first query, and how many blocks of keys it sees."""
    heads, length, band = sizes
    tiles = gl.cdiv(length, _BLOCK)
    head, tile = in_bands(turn * gl.num_programs(0) + gl.program_id(0), heads, tiles, band)
    return head, (tiles - 1 - tile) * _BLOCK, tiles - tile if causal else tiles


@gluon.jit
def _load(sources: gl.tuple, rings: gl.tuple, sizes: gl.tuple, causal: gl.constexpr) -> None:
    q, k, v = sources
    upper, lower, keys, values = rings
    count = 0
    for turn in range(_turns(sizes)):
        head, y, blocks = _tile(turn, sizes, causal)
        _put(keys, count, k, head, (blocks - 1) * _BLOCK)
        _put(upper, turn, q, head, y)
        _put(lower, turn, q, head, y + _HALF)
        for block in range(blocks - 1, 0, -1):
            _put(keys, count + 1, k, head, (block - 1) * _BLOCK)
            _put(values, count, v, head, block * _BLOCK)
            count += 1
        _put(values, count, v, head, 0)
        count += 1


@gluon.jit
def _start_scores(queries: gl.shared_memory_descriptor, keys: gl.shared_memory_descriptor) -> gl.tensor:
    unused = gl.zeros(
        [_HALF, _BLOCK], gl.float32, gl.NVMMADistributedLayout([3, 0], [4, 1], [16, _BLOCK, 16])
    )
    return hopper.warpgroup_mma(queries, keys.permute([1, 0]), unused, use_acc=False, is_async=True)


@gluon.jit
def _compute(
    out: gl.tensor,
    rings: gl.tuple,
    sizes: gl.tuple,
    scale: gl.tensor,
    offset: gl.constexpr,
    causal: gl.constexpr,
) -> None:
    """For the queries from `offset` on in each tile."""
    own, keys, values = rings
    dim: gl.constexpr = out.block_shape[2]
    of_total: gl.constexpr = gl.NVMMADistributedLayout([3, 0], [4, 1], [16, dim, 16])
    of_weights: gl.constexpr = gl.DotOperandLayout(0, of_total, 2)
    of_rows: gl.constexpr = gl.SliceLayout(1, of_total)
    staged = gl.allocate_shared_memory(out.dtype, out.block_shape, out.layout)
    count = 0
    for turn in range(_turns(sizes)):
        head, y, blocks = _tile(turn, sizes, causal)
        queries = _take(own, turn)
        scores = hopper.warpgroup_mma_wait(0, [_start_scores(queries, _take(keys, count))])
        _release(keys, count)
        key = gl.arange(0, _BLOCK, gl.SliceLayout(0, scores.type.layout))[None, :]
        if causal:
            is_seen = key <= offset + gl.arange(0, _HALF, gl.SliceLayout(1, scores.type.layout))[:, None]
        else:
            is_seen = key < sizes[1] - (blocks - 1) * _BLOCK
        scores = gl.where(is_seen, scores, -float("inf"))
        top = gl.max(scores, 1) * scale
        powers = gl.exp2(scores * scale - top[:, None])
        norm, weights = gl.sum(powers, 1), gl.convert_layout(powers.to(out.dtype), of_weights)
        total = gl.zeros([_HALF, dim], gl.float32, of_total)
        for _ in range(blocks - 1):
            scoring = _start_scores(queries, _take(keys, count + 1))
            adding = hopper.warpgroup_mma(weights, _take(values, count), total, is_async=True)
            scores = hopper.warpgroup_mma_wait(1, [scoring])
            _release(keys, count + 1)
            new_top = gl.maximum(top, gl.max(scores, 1) * scale)
            powers, fade = gl.exp2(scores * scale - new_top[:, None]), gl.exp2(top - new_top)
            norm, top = norm * fade + gl.sum(powers, 1), new_top
            total, weights, powers = hopper.warpgroup_mma_wait(0, [adding, weights, powers])
            _release(values, count)
            total = total * gl.convert_layout(fade, of_rows)[:, None]
            weights = gl.convert_layout(powers.to(out.dtype), of_weights)
            count += 1
        _release(own, turn)
        adding = hopper.warpgroup_mma(weights, _take(values, count), total, is_async=True)
        total, weights = hopper.warpgroup_mma_wait(0, [adding, weights])
        _release(values, count)
        count += 1
        results = (total * gl.convert_layout(1 / norm, of_rows)[:, None]).to(out.dtype)
        tma.store_wait(0)
        staged.reshape([_HALF, dim]).store(results)
        hopper.fence_async_shared()
        tma.async_copy_shared_to_global(out, [head, y + offset, 0], staged)
    tma.store_wait(0)


@gluon.jit(do_not_specialize=["heads", "length", "band"])
def attend_in_roles(
    q: gl.tensor,
    k: gl.tensor,
    v: gl.tensor,
    out: gl.tensor,
    heads: gl.tensor,
    length: gl.tensor,
    band: gl.tensor,
    scale: gl.tensor,
    causal: gl.constexpr,
) -> None:
    upper, lower, keys, values = _ring(q, 1, 1), _ring(q, 1, 1), _ring(k, 2, 2), _ring(v, 2, 2)
    sizes = (heads, length, band)
    hopper.fence_async_shared()
    gl.warp_specialize(
        [
            (_compute, (out, (upper, keys, values), sizes, scale, 0, causal)),
            (_compute, (out, (lower, keys, values), sizes, scale, _HALF, causal)),
            (_load, ((q, k, v), (upper, lower, keys, values), sizes, causal)),
        ],
        worker_num_warps=[4, 1],
        worker_num_regs=[232, 40],
    )


@variant("triton", name="gluon")
def in_roles(run: TritonSession) -> Call:
    q, k, v, out = by_head(run)
    heads, length, dim = q.shape
    if run.job.details["major"] != 9 or dim > _LARGEST_DIM:
        raise Skip(f"it needs a Hopper GPU, and heads of up to {_LARGEST_DIM} numbers")
    dim = max(triton.next_power_of_2(dim), 16)
    layout = gl.NVMMASharedLayout(min(dim * q.itemsize, 128), 8 * q.itemsize, rank=3)
    blocks = ((q, _HALF), (k, _BLOCK), (v, _BLOCK), (out, _HALF))
    arrays = [TensorDescriptor.from_tensor(array, [1, count.value, dim], layout) for array, count in blocks]
    causal, tiles = run.problem.case == "causal", heads * ceil_div(length, _BLOCK.value)
    # Causal tiles differ in length, so the GPU shares them out. Others are taken in turn, which saves starts.
    launch = attend_in_roles[(tiles if causal else min(tiles, run.multiprocessors),)]
    band, scale = heads_in_band(run), scale_in_base_2(run)
    return lambda: launch(*arrays, heads, length, band, scale, causal, num_warps=4)
