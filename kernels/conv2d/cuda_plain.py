from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._plain.cuda_launch import over_square
from .spec import defines


@variant("cuda")
def plain(run: CudaSession) -> Call:
    return over_square(run, "conv2d", "grid", "weights", "out", **defines(run.problem))
