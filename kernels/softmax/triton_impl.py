import torch
import triton
import triton.language as tl

from kernelsweep.backends.triton import TritonSession
from kernelsweep.plugin import Call, variant

_MOST_IN_REGISTERS, _BLOCK_OF_LONG_ROW = 32768, 8192
_LOWEST = tl.constexpr(-3e38)  # finite, so that a block of masked values gives no NaN


@triton.jit
def in_registers(x: tl.tensor, y: tl.tensor, columns: tl.tensor, block: tl.constexpr) -> None:
    start, at = tl.program_id(0).to(tl.int64) * columns, tl.arange(0, block)
    values = tl.load(x + start + at, mask=at < columns, other=-float("inf")).to(tl.float32)
    powers = tl.exp(values - tl.max(values))
    tl.store(y + start + at, powers * (1 / tl.sum(powers)), mask=at < columns)


@triton.jit
def in_two_passes(x: tl.tensor, y: tl.tensor, columns: tl.tensor, block: tl.constexpr) -> None:
    start = tl.program_id(0).to(tl.int64) * columns
    top, sums = tl.full([], _LOWEST, tl.float32), tl.zeros([block], tl.float32)
    for first in range(0, columns, block):
        at = first + tl.arange(0, block)
        values = tl.load(x + start + at, mask=at < columns, other=-float("inf")).to(tl.float32)
        new_top = tl.maximum(top, tl.max(values))
        sums = sums * tl.exp(top - new_top) + tl.exp(values - new_top)
        top = new_top
    scale = 1 / tl.sum(sums)
    # Backwards, since the row's end is the likeliest to be still in the cache.
    for done in range(0, columns, block):
        at = (columns - 1) // block * block - done + tl.arange(0, block)
        values = tl.load(x + start + at, mask=at < columns).to(tl.float32)
        tl.store(y + start + at, tl.exp(values - top) * scale, mask=at < columns)


@variant("triton", search={"each": [32, 16, 64]})
def tuned(run: TritonSession, each: int) -> Call:
    """A program takes a row, and each of its threads about `each` elements at a time."""
    x, y, (rows, columns) = run.array("x"), run.array("y"), run.problem.params["shape"]
    kernel, block = in_registers, triton.next_power_of_2(columns)
    if block > _MOST_IN_REGISTERS:
        kernel, block = in_two_passes, _BLOCK_OF_LONG_ROW
    warps = min(max(block // (32 * each), 1), 32)
    return lambda: kernel[(rows,)](x, y, columns, block, num_warps=warps)


@variant("triton")
def torch_compile(run: TritonSession) -> Call:
    """The Triton kernel that PyTorch's compiler writes."""
    torch.compiler.reset()
    softmax = torch.compile(
        lambda x: x.softmax(dim=1), fullgraph=True, dynamic=False, options={"compile_threads": 1}
    )
    x = run.array("x")
    return lambda: softmax(x)
