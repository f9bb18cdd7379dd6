"""Holds a cell to its CPUs."""

import os

from threadpoolctl import ThreadpoolController

from kernelsweep.machine.cpus import choose
from kernelsweep.machine.variables import PLACEMENT_VARIABLES, THREAD_VARIABLES


def pin(count: int | None) -> None:
    """Give this process, and all its thread pools, the same CPUs."""
    cpus = choose(count)
    os.sched_setaffinity(0, cpus)
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(len(cpus))))
    for name in PLACEMENT_VARIABLES:
        os.environ.pop(name, None)
    # A library that is loaded already, as NumPy's BLAS is, has read those variables for good.
    for pool in ThreadpoolController().lib_controllers:
        if pool.num_threads != len(cpus):
            pool.set_num_threads(len(cpus))
