from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._plain.cuda_launch import over_square
from .spec import defines


@variant("cuda")
def plain(run: CudaSession) -> Call:
    kernel = run.kernel("conv2d", "cuda_plain.cu", SIDE=run.size, **defines(run.problem))
    return over_square(run, kernel, "grid", "weights", "out")
