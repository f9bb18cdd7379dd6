import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._window.cuda_launch import launch
from .spec import radius


@variant("cuda", search={"across": [128, 32], "down": [1, 4], "rows": [4, 2, 8]})
def tuned(run: CudaSession, **shape: int) -> Call:
    weights = run.inputs["weights"]
    by_value = np.frombuffer(weights.tobytes(), [("at", weights.dtype, (weights.size,))])
    return launch(run, "conv2d", by_value, radius=radius(run.problem), **shape)
