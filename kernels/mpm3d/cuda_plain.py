from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._mpm import cuda_plain
from .spec import scene


@variant("cuda")
def plain(run: CudaSession) -> Call:
    return cuda_plain.steps(run, scene(run.problem))
