from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._plain.cuda_launch import over_square


@variant("cuda")
def plain(run: CudaSession) -> Call:
    kernel = run.kernel("stencil", "cuda_plain.cu", SIDE=run.size)
    return over_square(run, kernel, "grid", "out")
