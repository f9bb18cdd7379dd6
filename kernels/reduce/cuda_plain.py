import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._plain.cuda_launch import BLOCK, clear, in_turn, over_items

# Taichi's limit: twice the 32 blocks that a multiprocessor can hold.
_BLOCKS_PER_SM = 64


@variant("cuda")
def plain(run: CudaSession) -> Call:
    kernel = run.kernel("reduce", "cuda_plain.cu")
    threads, total = min(run.size, _BLOCKS_PER_SM * run.multiprocessors * BLOCK), run.array("total")
    return in_turn(clear(total), over_items(kernel, threads, run.array("x"), total, np.int64(run.size)))
