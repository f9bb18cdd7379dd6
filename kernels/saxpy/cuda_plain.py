import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._plain.cuda_launch import over_items
from .spec import defines


@variant("cuda")
def plain(run: CudaSession) -> Call:
    kernel = run.kernel("saxpy", "cuda_plain.cu", **defines(run.problem))
    arguments = (run.inputs["a"], run.array("x"), run.array("y"), np.int64(run.size))
    return over_items(run, kernel, run.size, *arguments)
