import triton
import triton.language as tl

from kernelsweep.backends.triton import TritonSession
from kernelsweep.plugin import Call, ceil_div, variant

from .spec import depth


# Triton would round a float argument to float32; a constant keeps all its digits.
@triton.jit
def saxpy(
    x: tl.tensor, y: tl.tensor, n: tl.tensor, a: tl.constexpr, steps: tl.constexpr, block: tl.constexpr
) -> None:
    at = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    values, addend = tl.load(x + at, mask=at < n), tl.load(y + at, mask=at < n)
    factor = tl.full([block], a, values.dtype)
    for _ in tl.static_range(steps):
        values = factor * values + addend
    tl.store(y + at, values, mask=at < n)


@variant(
    "triton",
    search=[
        {"block_bytes": 4096, "warps": 4},
        {"block_bytes": 4096, "warps": 8},
        {"block_bytes": 16384, "warps": 32},
    ],
)
def tuned(run: TritonSession, block_bytes: int, warps: int) -> Call:
    a, x, y = float(run.inputs["a"]), run.array("x"), run.array("y")
    steps, block = depth(run.problem), block_bytes // run.problem.itemsize
    launch = saxpy[(ceil_div(run.size, block),)]
    return lambda: launch(x, y, run.size, a, steps, block, num_warps=warps)
