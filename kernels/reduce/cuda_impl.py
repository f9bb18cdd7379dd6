import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, ceil_div, variant


@variant(
    "cuda",
    search=[
        {"block": 512, "packs": 4, "blocks_per_sm": 4},
        {"block": 1024, "packs": 2, "blocks_per_sm": 2},
        {"block": 256, "packs": 2, "blocks_per_sm": 8},
    ],
)
def tuned(run: CudaSession, block: int, packs: int, blocks_per_sm: int) -> Call:
    kernel = run.kernel("reduce", BLOCK=block, PACKS=packs)
    blocks = min(
        ceil_div(run.size * run.problem.itemsize, 16 * block * packs), blocks_per_sm * run.multiprocessors
    )
    running, ended = run.scratch(1), run.scratch(1, np.uint32)
    arguments = (run.array("x"), np.int64(run.size), running, ended, run.array("total"))
    return lambda: kernel((blocks,), (block,), arguments)
