"""Holds a cell to its CPUs."""

import os

from kernelsweep.machine.cpus import choose
from kernelsweep.machine.variables import PLACEMENT_VARIABLES, THREAD_VARIABLES


def pin(count: int | None) -> None:
    """Give this process, and every thread pool that it starts later, the same CPUs."""
    cpus = choose(count)
    os.sched_setaffinity(0, cpus)
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(len(cpus))))
    for name in PLACEMENT_VARIABLES:
        os.environ.pop(name, None)
