from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._mpm import cuda_launch
from .spec import scene


@variant("cuda", search=[{"block": 128, "members": 8}, {"block": 32, "members": 16}])
def tuned(run: CudaSession, **scheme: int) -> Call:
    return cuda_launch.build(run, scene(run.problem), **scheme)
