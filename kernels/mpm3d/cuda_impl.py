from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._mpm import cuda_launch
from .spec import scene


@variant(
    "cuda",
    search=[
        {"block": 64, "sort": True, "depth": 1},
        {"block": 128, "sort": True, "depth": 0},
        {"block": 64, "sort": False, "depth": 0},
    ],
)
def tuned(run: CudaSession, block: int, sort: bool, depth: int) -> Call:
    return cuda_launch.steps(run, scene(run.problem), block, sort, depth)
