from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._mpm import cuda_plain
from .spec import scene


@variant("cuda")
def plain(run: CudaSession) -> Call:
    return cuda_plain.scatter(run, scene(run.problem), run.array("particles"), run.array("grid"))
