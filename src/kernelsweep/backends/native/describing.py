"""What the descriptions of all natively launched back ends share."""

from dataclasses import replace
from functools import partial

from kernelsweep.backends.native import libraries
from kernelsweep.core.backend import CUPTI_CLOCK, Backend
from kernelsweep.core.probe import Fact, Probe


def _cupti_library() -> Fact:
    if found := libraries.cupti():
        return Fact("CUPTI", found.resolve().name)
    return Fact(missing="CUPTI's library is neither in NVIDIA's wheels nor in the CUDA toolkit")


CUPTI_PROBES = {
    "cupti_library": Probe(
        "kernel timer on CUDA without Python", _cupti_library, "install the extra cuda13 or cuda12"
    )
}
NATIVE_CUPTI_CLOCK = replace(CUPTI_CLOCK, needs=("cupti_library",))

native_backend = partial(Backend, launcher="native", files=(), shares_process=True)
