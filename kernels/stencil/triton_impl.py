from kernelsweep.backends.triton import TritonSession
from kernelsweep.plugin import Call, variant

from .._window.triton_sweep import launch
from .spec import WEIGHTS


@variant(
    "triton",
    search=[
        {"rows": 2, "columns": 512, "warps": 4},
        {"rows": 4, "columns": 512, "warps": 4},
        {"rows": 8, "columns": 256, "warps": 8},
    ],
)
def tuned(run: TritonSession, **shape: int) -> Call:
    return launch(run, WEIGHTS, **shape)
