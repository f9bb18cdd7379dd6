"""Numba, on the CPU."""

from functools import partial

from kernelsweep.core.backend import CPU_KERNEL_CLOCK, Backend
from kernelsweep.core.probe import Probe
from kernelsweep.machine.packages import package_fact

_PROBE = Probe(
    "Numba back end (optional)",
    partial(package_fact, "numba"),
    "./bootstrap pip install numba",
    variables=("NUMBA_",),
)

BACKENDS = [
    Backend(
        name="numba",
        family="numba",
        label="Numba",
        files=("numba*.py",),
        session="kernelsweep.backends.numba:NumbaSession",
        inspector="kernelsweep.backends.numba.listings:NumbaInspector",
        needs=("numba",),
        probes={"numba": _PROBE},
        kernel_timer=CPU_KERNEL_CLOCK,
        colour="#5d3a9b",
        marker="h",
    )
]
