"""What the transports on a CPU share: the functions of native/cpu.h."""

import ctypes
import itertools
import mmap
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.machine import cpus
from kernelsweep.studies.rma.ring import Rounds
from kernelsweep.studies.rma.transports.build import Built
from kernelsweep.studies.rma.transports.protocol import Difference, Endpoint, Image, Report, outcome_of

C_FLAGS = ("-O2", "-std=gnu11", "-D_GNU_SOURCE", "-fPIC", "-pthread")
LINK_FLAGS = ("-pthread", "-lrt")


def address_of(memory: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


class CpuEndpoint(Endpoint):
    def __init__(self, library: Path) -> None:
        self.library = ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)

    def write(self, image: Image) -> None:
        self.library.write_image(ctypes.byref(image))

    def compare(self, image: Image) -> Difference:
        difference = Difference.none()
        self.library.compare_image(ctypes.byref(image), ctypes.byref(difference))
        return difference

    def run(self, rounds: Rounds) -> Iterator[list[float]]:
        chosen = cpus.choose(rounds.cores)
        if len(chosen) < rounds.cores:
            raise RuntimeError(f"PE 0 may use {len(chosen)} CPUs, and needs {rounds.cores}")
        stamps = (ctypes.c_int64 * (rounds.loops + 1) * rounds.cores)()
        if error := self.library.run_rounds(
            ctypes.byref(rounds), (ctypes.c_int * len(chosen))(*chosen), stamps
        ):
            raise RuntimeError(f"cannot start {rounds.cores} pinned threads: {os.strerror(error)}")
        return ([(end - start) / 1e9 for start, end in itertools.pairwise(core)] for core in stamps)


def cache_bytes(job: Job) -> int:
    return cpus.cache_bytes(cpus.choose(job.cell.cores))


def cpu_outcome(job: Job, reports: Sequence[Report], built: Built) -> Outcome:
    return outcome_of(job, reports, built, "rma_cpu_clock", cache_bytes(job))
