import math

import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, ceil_div, variant

from .._plain.cuda_launch import in_turn, over_items


@variant("cuda")
def plain(run: CudaSession) -> Call:
    chunk = math.isqrt(run.size)
    chunks = ceil_div(run.size, chunk)
    lengths = (np.int64(chunks), np.int64(chunk), np.int64(run.size))
    x, through = run.array("x"), run.scratch(chunks + 1)
    return in_turn(
        over_items(run, run.kernel("sum_chunks", "cuda_plain.cu"), chunks, x, through, *lengths),
        over_items(run, run.kernel("add_up", "cuda_plain.cu"), 1, through, np.int64(chunks)),
        over_items(
            run, run.kernel("scan_chunks", "cuda_plain.cu"), chunks, x, through, run.array("sums"), *lengths
        ),
    )
