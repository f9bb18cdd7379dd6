from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._window.cuda_launch import launch


@variant("cuda", search={"across": [128, 32], "down": [1, 4], "rows": [4, 1, 2, 8]})
def tuned(run: CudaSession, **shape: int) -> Call:
    return launch(run, "stencil", radius=1, **shape)
