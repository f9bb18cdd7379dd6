import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._plain.cuda_launch import over_items


@variant("cuda")
def plain(run: CudaSession) -> Call:
    kernel = run.kernel("fill", "cuda_plain.cu")
    return over_items(run, kernel, run.size, run.array("out"), run.inputs["value"], np.int64(run.size))
