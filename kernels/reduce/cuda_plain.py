import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._plain.cuda_launch import clear, in_turn, over_items


@variant("cuda")
def plain(run: CudaSession) -> Call:
    kernel = run.kernel("reduce", "cuda_plain.cu")
    total = run.array("total")
    return in_turn(clear(total), over_items(run, kernel, run.size, run.array("x"), total, np.int64(run.size)))
