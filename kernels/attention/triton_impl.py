"""Flash attention: a program keeps a tile of queries, and corrects its sums as the maximum score grows."""

import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from kernelsweep.backends.triton import TritonSession
from kernelsweep.plugin import Call, Skip, ceil_div, variant

from .._tensor.triton_common import gpu_of, in_bands
from .layout import by_head, heads_in_band, scale_in_base_2

_LARGEST_DIM = 256  # of a box of the copy engine


@triton.jit(do_not_specialize=["heads", "length", "band"])
def attend(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    heads: tl.tensor,
    length: tl.tensor,
    band: tl.tensor,
    scale: tl.tensor,
    causal: tl.constexpr,
    ragged: tl.constexpr,
) -> None:
    rows: tl.constexpr = q.block_shape[1]
    keys: tl.constexpr = k.block_shape[1]
    dim: tl.constexpr = q.block_shape[2]
    tiles = tl.cdiv(length, rows)
    head, tile = in_bands(tl.program_id(0), heads, tiles, band)
    y = (tiles - 1 - tile) * rows
    queries = q.load([head, y, 0]).reshape(rows, dim)
    total, norm = tl.zeros([rows, dim], tl.float32), tl.zeros([rows], tl.float32)
    top = tl.full([rows], -float("inf"), tl.float32)
    end = tl.minimum(y + rows, length) if causal else length
    for first in range(0, end, keys):
        scores = tl.dot(queries, k.load([head, first, 0]).reshape(keys, dim).T)
        key = first + tl.arange(0, keys)[None, :]
        if causal and first + keys > y:
            scores = tl.where(key <= y + tl.arange(0, rows)[:, None], scores, -float("inf"))
        if ragged and first + keys > length:
            scores = tl.where(key < length, scores, -float("inf"))
        new_top = tl.maximum(top, tl.max(scores, axis=1) * scale)
        weights, fade = tl.exp2(scores * scale - new_top[:, None]), tl.exp2(top - new_top)
        norm, top = norm * fade + tl.sum(weights, axis=1), new_top
        total = tl.dot(
            weights.to(v.dtype), v.load([head, first, 0]).reshape(keys, dim), total * fade[:, None]
        )
    out.store([head, y, 0], (total * (1 / norm)[:, None]).to(out.dtype).reshape(1, rows, dim))


# Tiles are small, so that one block's softmax overlaps with another's products.
@variant(
    "triton",
    cases=["full"],
    search=[{"keys": 128, "stages": 1}, {"keys": 128, "stages": 2}, {"keys": 64, "stages": 3}],
)
@variant("triton", cases=["causal"], search=[{"keys": 64, "stages": 3}, {"keys": 128, "stages": 2}])
def tuned(run: TritonSession, keys: int, stages: int, rows: int = 64) -> Call:
    gpu, (q, k, v, out) = gpu_of(run), by_head(run)
    heads, length, dim = q.shape
    if dim > _LARGEST_DIM:
        raise Skip(f"it takes heads of up to {_LARGEST_DIM} numbers")
    dim = max(triton.next_power_of_2(dim), 16)
    stages = max(min(stages, gpu.stages(2 * keys * dim * q.itemsize, rows * dim * q.itemsize)), 1)
    blocks = ((q, rows), (k, keys), (v, keys), (out, rows))
    arrays = tuple(TensorDescriptor.from_tensor(array, [1, count, dim]) for array, count in blocks)
    causal = run.problem.case == "causal"
    ragged = not causal and length % keys != 0  # the causal mask also hides what lies beyond the last key
    launch, band, scale = attend[(heads * ceil_div(length, rows),)], heads_in_band(run), scale_in_base_2(run)
    return lambda: launch(*arrays, heads, length, band, scale, causal, ragged, num_warps=4, num_stages=stages)
