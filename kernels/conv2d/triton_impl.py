from kernelsweep.backends.triton import TritonSession
from kernelsweep.plugin import Call, variant

from .._window.triton_sweep import launch


@variant("triton", search=[{"rows": 8, "columns": 128, "warps": 4}, {"rows": 4, "columns": 512, "warps": 4}])
def tuned(run: TritonSession, **shape: int) -> Call:
    return launch(run, run.inputs["weights"], **shape)
