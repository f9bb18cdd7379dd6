from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._mpm import cuda_launch
from .spec import scene


@variant("cuda", search={"sort": [True, False], "by_warp": [True, False], "block": [128, 256]})
def tuned(run: CudaSession, block: int, sort: bool, by_warp: bool) -> Call:
    return cuda_launch.scatter(run, scene(run.problem), block, sort, by_warp)
