from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._mpm import cuda_launch
from .spec import scene


@variant("cuda", search={"sort": [False], "by_warp": [0, 1, 2], "block": [64, 128]})
def tuned(run: CudaSession, block: int, sort: bool, by_warp: bool) -> Call:
    return cuda_launch.steps(run, scene(run.problem), block, sort, by_warp)
