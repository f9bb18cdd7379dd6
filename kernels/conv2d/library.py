from kernelsweep.backends.session import Session
from kernelsweep.plugin import Call, variant

from .._window.library_calls import ndimage_correlate, torch_conv2d


@variant("cupy", name="library")
def correlate(run: Session) -> Call:
    return ndimage_correlate(run, run.array("weights"))


@variant("torch", name="library")
def conv2d(run: Session) -> Call:
    return torch_conv2d(run, run.array("weights"))
