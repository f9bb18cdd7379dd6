"""Holds a cell to its CPUs."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import cycle

from threadpoolctl import ThreadpoolController

from kernelsweep.machine.cpus import choose
from kernelsweep.machine.variables import PLACEMENT_VARIABLES, THREAD_VARIABLES
from kernelsweep.measure.processes import threads_of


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


def bind_threads(threads: Iterable[int]) -> None:
    """Deal out the process's CPUs to these threads, as OMP_PROC_BIND does for OpenMP's.

    Linux often wakes two of a pool's threads on the same CPU, and a short call ends before it parts them.
    """
    for thread, cpu in zip(threads, cycle(sorted(os.sched_getaffinity(0)))):
        with suppress(ProcessLookupError):  # it has just ended
            os.sched_setaffinity(thread, {cpu})


class NewThreads:
    """The threads that this process starts from now on."""

    def __init__(self) -> None:
        self._earlier = set(threads_of(os.getpid()))

    def oldest_first(self) -> list[int]:
        return [thread for thread in threads_of(os.getpid()) if thread not in self._earlier]
