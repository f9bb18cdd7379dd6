import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._plain.cuda_launch import over_items
from .spec import defines


@variant("cuda")
def plain(run: CudaSession) -> Call:
    kernel = run.kernel("svd3", "cuda_plain.cu", **defines(run.problem))
    arrays = map(run.array, ("matrices", "u", "s", "vt"))
    return over_items(run, kernel, run.size, *arrays, np.int64(run.size))
