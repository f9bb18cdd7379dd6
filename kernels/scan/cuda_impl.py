import itertools

import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .tiling import POST_WORDS, fit


@variant(
    "cuda",
    search=[
        {"block": 256, "packs": 12, "resident": 3, "ahead": 1},
        {"block": 256, "packs": 8, "resident": 4, "ahead": 0},
    ],
)
def tuned(run: CudaSession, block: int, packs: int, resident: int, ahead: int) -> Call:
    packs, tiles = fit(run.problem, block, packs, run.multiprocessors)
    kernel = run.kernel(
        "scan",
        BLOCK=block,
        PACKS=packs,
        RESIDENT=resident,
        AHEAD=ahead * run.multiprocessors,
        POST_WORDS=POST_WORDS,
    )
    posts = run.scratch(tiles * POST_WORDS, np.uint64)
    arguments = (run.array("x"), run.array("sums"), np.int64(run.size), posts)
    stamps = itertools.count(2, 2)
    return lambda: kernel((tiles,), (block,), (*arguments, np.uint32(next(stamps))))
