"""The `nvshmem` transport: the library's block-level put and get on its symmetric heap."""

import ctypes
import os
from collections.abc import Iterator

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import Skip
from kernelsweep.measure.processes import remove_own_names
from kernelsweep.studies.rma.probes import find_nvcc, find_nvshmem
from kernelsweep.studies.rma.ring import Rounds, Transfer
from kernelsweep.studies.rma.transports.build import Built, build_library
from kernelsweep.studies.rma.transports.gpu import GpuEndpoint, architecture, gpu_outcome
from kernelsweep.studies.rma.transports.processes import Peer, run_pes
from kernelsweep.studies.rma.transports.protocol import take_part

_UNIQUE_ID_BYTES = 128
_HEAP_SLACK_BYTES = 16 << 20
# Both PEs are on this host and use no collectives, so the library need not look for a network or NCCL.
_ENVIRONMENT = {
    "NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME": "lo",
    "NVSHMEM_REMOTE_TRANSPORT": "none",
    "NVSHMEM_DISABLE_NCCL": "1",
    "NVSHMEM_DISABLE_NVLS": "1",
}


class _Nvshmem(GpuEndpoint):
    def __init__(self, job: Job, built: Built, peer: Peer, length: int) -> None:
        super().__init__(job, peer.pe)
        self._peer, self.held = peer, (peer.pe,)
        self._library = library = ctypes.CDLL(str(built.path))
        library.join.restype = library.find_kernel.restype = ctypes.c_void_p
        unique_id = ctypes.create_string_buffer(_UNIQUE_ID_BYTES)
        if peer.pe == 0 and library.make_unique_id(unique_id):
            raise RuntimeError("NVSHMEM cannot start its bootstrap on the loopback interface")
        received = peer.exchange(unique_id.raw)
        heap = library.join(peer.pe, self.device, received if peer.pe else unique_id, ctypes.c_size_t(length))
        peer.exchange()
        remove_own_names("mps_shm_")
        if not heap:
            raise Skip(f"NVSHMEM cannot allocate {length / 2**20:,.0f} MiB", retry=True)
        self.addresses = (heap, heap)  # the library translates a symmetric address

    def kernel(self, name: str) -> ctypes.c_void_p:
        return ctypes.c_void_p(self._library.find_kernel(name.encode()))

    def barrier(self) -> None:
        self._peer.exchange()

    def run(self, rounds: Rounds) -> Iterator[list[float]]:
        cell = self.job.cell
        name = f"{'get' if cell.case == 'get' else 'put'}{cell.width}"
        apart = self.apart or not self._library.is_mapped(ctypes.c_void_p(self.addresses[0]))
        return self.run_kernel(name, rounds, cell.params["thread_count"], 0, ctypes.c_int(apart))


def measure(job: Job) -> Outcome:
    transfer, home = Transfer.of(job.cell), find_nvshmem()
    flags = ["-O3", "-std=c++17", f"-arch={architecture(job)}", "-rdc=true", "-Xcompiler=-fPIC"]
    libraries = [
        f"-L{home}/lib",
        "-lnvshmem_device",
        "-l:libnvshmem_host.so.3",
        f"-Xlinker=-rpath={home}/lib",
    ]
    built = build_library(
        job, "native/nvshmem.cu", [*flags, f"-I{home}/include"], [*flags, *libraries], [str(find_nvcc())]
    )
    heap = {"NVSHMEM_SYMMETRIC_SIZE": str(transfer.memory_bytes + _HEAP_SLACK_BYTES)}
    os.environ.update(_ENVIRONMENT | heap | dict(os.environ))
    reports = run_pes(lambda peer: take_part(_Nvshmem(job, built, peer, transfer.memory_bytes), transfer))
    return gpu_outcome(job, reports, built)
