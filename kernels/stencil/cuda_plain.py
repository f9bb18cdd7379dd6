from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._plain.cuda_launch import over_square


@variant("cuda")
def plain(run: CudaSession) -> Call:
    return over_square(run, "stencil", "grid", "out")
