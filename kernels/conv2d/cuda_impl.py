import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._window.cuda_launch import launch
from .spec import radius


@variant(
    "cuda",
    cases=["3x3"],
    search=[
        {"across": 128, "down": 1, "rows": 2},
        {"across": 32, "down": 4, "rows": 2},
        {"across": 32, "down": 4, "rows": 1},
    ],
)
@variant(
    "cuda",
    cases=["7x7"],
    search=[
        {"across": 32, "down": 4, "rows": 8},
        {"across": 128, "down": 1, "rows": 4},
        {"across": 32, "down": 4, "rows": 2},
        {"across": 32, "down": 4, "rows": 1},
    ],
)
def tuned(run: CudaSession, **shape: int) -> Call:
    weights = run.inputs["weights"]
    by_value = np.frombuffer(weights.tobytes(), [("at", weights.dtype, (weights.size,))])
    return launch(run, "conv2d", by_value, radius=radius(run.problem), **shape)
