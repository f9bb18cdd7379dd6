from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._mpm import cuda_launch
from .spec import scene


@variant(
    "cuda",
    widths=[32],
    search=[
        {"planes": 3, "resident": 12, "most_in_cell": 6},
        {"planes": 1, "resident": 16, "most_in_cell": 8},
        {"block": 128, "members": 8},
    ],
)
@variant(
    "cuda",
    widths=[64],
    search=[{"planes": 1, "resident": 8, "most_in_cell": 8}, {"block": 128, "members": 8}],
)
def tuned(run: CudaSession, **scheme: int) -> Call:
    return cuda_launch.build(run, scene(run.problem), **scheme)
