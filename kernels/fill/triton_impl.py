import triton
import triton.language as tl

from kernelsweep.backends.triton import TritonSession
from kernelsweep.plugin import Call, ceil_div, variant


# Triton would round a float argument to float32; a constant keeps all its digits.
@triton.jit
def fill(out: tl.tensor, n: tl.tensor, value: tl.constexpr, block: tl.constexpr) -> None:
    at = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    tl.store(out + at, tl.full([block], value, out.dtype.element_ty), mask=at < n)


@variant(
    "triton",
    search=[
        {"block_bytes": 4096, "warps": 4},
        {"block_bytes": 4096, "warps": 8},
        {"block_bytes": 32768, "warps": 16},
    ],
)
def tuned(run: TritonSession, block_bytes: int, warps: int) -> Call:
    out, value, block = run.array("out"), float(run.inputs["value"]), block_bytes // run.problem.itemsize
    launch = fill[(ceil_div(run.size, block),)]
    return lambda: launch(out, run.size, value, block, num_warps=warps)
