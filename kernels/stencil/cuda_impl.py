from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._window.cuda_launch import launch


@variant("cuda", search=[{"across": 128, "down": 1, "rows": 2}, {"across": 32, "down": 4, "rows": 1}])
def tuned(run: CudaSession, **shape: int) -> Call:
    return launch(run, "stencil", radius=1, **shape)
