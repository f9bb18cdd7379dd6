"""The `shm` transport: PE 0 maps PE 1's POSIX shared memory, and its threads load and store there."""

import errno
import mmap
import os
from multiprocessing.reduction import recv_handle, send_handle

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import Skip
from kernelsweep.studies.rma.ring import Transfer
from kernelsweep.studies.rma.transports.build import Built, build_library
from kernelsweep.studies.rma.transports.cpu import (
    C_FLAGS,
    LINK_FLAGS,
    CpuEndpoint,
    address_of,
    cache_bytes,
    cpu_outcome,
)
from kernelsweep.studies.rma.transports.processes import Peer, run_pes
from kernelsweep.studies.rma.transports.protocol import take_part
from kernelsweep.toolchain import c_compiler


class _Shm(CpuEndpoint):
    def __init__(self, built: Built, peer: Peer, length: int) -> None:
        super().__init__(built.path)
        self._peer, self.held = peer, (peer.pe,)
        own = self._create_segment(length)
        send_handle(peer.line, own, 0)
        descriptors = {peer.pe: own, 1 - peer.pe: recv_handle(peer.line)}
        self._segments = [mmap.mmap(descriptors[pe], length) for pe in (0, 1)]
        self.addresses = (address_of(self._segments[0]), address_of(self._segments[1]))

    def _create_segment(self, length: int) -> int:
        descriptor = self.library.open_nameless_segment()
        if descriptor < 0:
            raise Skip(f"no POSIX shared memory: {os.strerror(-descriptor)}", retry=True)
        try:
            os.posix_fallocate(descriptor, 0, length)  # else a full /dev/shm would be a bus error later
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            raise Skip(f"/dev/shm has no room for two times {length / 2**20:,.0f} MiB", retry=True) from error
        return descriptor

    def barrier(self) -> None:
        self._peer.exchange()


def measure(job: Job) -> Outcome:
    transfer = Transfer.of(job.cell)
    flags = [*C_FLAGS, *c_compiler.native_flags()]
    if job.cell.variant == "simd":
        flags.append("-DSIMD")
        if transfer.ring_bytes > cache_bytes(job):
            flags.append("-DBEYOND_CACHE")
    else:
        flags += [f"-DELEMENT=uint{job.cell.width}_t"]
    built = build_library(job, "native/shm.c", flags, LINK_FLAGS)
    reports = run_pes(lambda peer: take_part(_Shm(built, peer, transfer.memory_bytes), transfer))
    return cpu_outcome(job, reports, built)
