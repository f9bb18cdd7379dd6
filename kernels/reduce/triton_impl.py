import triton
import triton.language as tl

from kernelsweep.backends.triton import TritonSession
from kernelsweep.plugin import Call, ceil_div, variant


@triton.jit
def add_up(x: tl.tensor, sums: tl.tensor, n: tl.tensor, block: tl.constexpr) -> None:
    """Each program strides over `x`, and writes one sum."""
    running = tl.zeros([block], x.dtype.element_ty)
    for tile in range(tl.program_id(0), tl.cdiv(n, block), tl.num_programs(0)):
        at = tl.cast(tile, tl.int64) * block + tl.arange(0, block)
        running += tl.load(x + at, mask=at < n, other=0.0)
    tl.store(sums + tl.program_id(0), tl.sum(running))


@variant(
    "triton",
    search=[
        {"block_bytes": 16384, "warps": 8, "programs_per_sm": 24},
        {"block_bytes": 32768, "warps": 16, "programs_per_sm": 12},
        {"block_bytes": 32768, "warps": 8, "programs_per_sm": 2},
    ],
)
def tuned(run: TritonSession, block_bytes: int, warps: int, programs_per_sm: int) -> Call:
    x, total, block = run.array("x"), run.array("total"), block_bytes // run.problem.itemsize
    programs = min(ceil_div(run.size, block), programs_per_sm * run.multiprocessors)
    if programs == 1:
        return lambda: add_up[(1,)](x, total, run.size, block, num_warps=warps)
    sums = run.scratch(programs)

    def call() -> None:
        add_up[(programs,)](x, sums, run.size, block, num_warps=warps)
        add_up[(1,)](sums, total, programs, block, num_warps=warps)

    return call
