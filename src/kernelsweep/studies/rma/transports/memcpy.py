"""The plain copy on a CPU: the same ring, threads and barrier, with `memcpy` within one process."""

import mmap

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.studies.rma.ring import Transfer
from kernelsweep.studies.rma.transports.build import Built, build_library
from kernelsweep.studies.rma.transports.cpu import C_FLAGS, LINK_FLAGS, CpuEndpoint, address_of, cpu_outcome
from kernelsweep.studies.rma.transports.protocol import take_part
from kernelsweep.toolchain import c_compiler


class _Memcpy(CpuEndpoint):
    held = (0, 1)

    def __init__(self, built: Built, length: int) -> None:
        super().__init__(built.path)
        self._memories = [mmap.mmap(-1, length, mmap.MAP_PRIVATE) for _ in self.held]
        self.addresses = (address_of(self._memories[0]), address_of(self._memories[1]))

    def barrier(self) -> None:
        """There is no other process to wait for."""


def measure(job: Job) -> Outcome:
    transfer = Transfer.of(job.cell)
    built = build_library(job, "native/memcpy.c", [*C_FLAGS, *c_compiler.native_flags()], LINK_FLAGS)
    return cpu_outcome(job, [take_part(_Memcpy(built, transfer.memory_bytes), transfer)], built)
