import itertools

import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, ceil_div, variant


@variant(
    "cuda",
    search=[
        {"block": 256, "packs": 12, "resident": 3, "ahead": 0},
        {"block": 256, "packs": 12, "resident": 3, "ahead": 128},
        {"block": 256, "packs": 2, "resident": 4, "ahead": 0},
    ],
)
def tuned(run: CudaSession, block: int, packs: int, resident: int, ahead: int) -> Call:
    kernel = run.kernel("scan", BLOCK=block, PACKS=packs, RESIDENT=resident, AHEAD=ahead, SPREAD=1)
    tiles = ceil_div(run.size * run.problem.itemsize, 16 * block * packs)
    posts = run.scratch((tiles, run.problem.width // 32), np.uint64)
    arguments = (run.array("x"), run.array("sums"), np.int64(run.size), posts)
    stamps = itertools.count(2, 2)
    return lambda: kernel((tiles,), (block,), (*arguments, np.uint32(next(stamps))))
