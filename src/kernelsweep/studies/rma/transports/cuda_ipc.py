"""The `cuda_ipc` transport: PE 0 maps PE 1's device memory, and its blocks load and store there."""

import ctypes
from collections.abc import Iterator

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.studies.rma.ring import Rounds, Transfer
from kernelsweep.studies.rma.transports.build import Built
from kernelsweep.studies.rma.transports.gpu import GpuEndpoint, answer, build_cubin, gpu_outcome
from kernelsweep.studies.rma.transports.processes import Peer, run_pes
from kernelsweep.studies.rma.transports.protocol import take_part

_LAZY_ENABLE_PEER_ACCESS = 1


class _Handle(ctypes.Structure):
    _fields_ = (("opaque", ctypes.c_ubyte * 64),)


class _CudaIpc(GpuEndpoint):
    def __init__(self, job: Job, built: Built, peer: Peer, length: int) -> None:
        super().__init__(job, peer.pe)
        self._peer, self.held = peer, (peer.pe,)
        self.load(built)
        own = self.allocate(length)
        if peer.pe == 1:
            peer.exchange(bytes(answer(_Handle, "cuIpcGetMemHandle", own)))
            self.addresses = (0, own.value)
        else:
            handle = _Handle.from_buffer_copy(peer.exchange())
            remote = answer(ctypes.c_uint64, "cuIpcOpenMemHandle_v2", handle, _LAZY_ENABLE_PEER_ACCESS)
            self.addresses = (own.value, remote.value)

    def barrier(self) -> None:
        self._peer.exchange()

    def run(self, rounds: Rounds) -> Iterator[list[float]]:
        params = self.job.cell.params
        threads, shared_bytes = params.get("thread_count", 1), params.get("ub_size", 0) << 10
        return self.run_kernel("transfer", rounds, threads, shared_bytes, ctypes.c_int(self.apart))


def measure(job: Job) -> Outcome:
    cell, transfer = job.cell, Transfer.of(job.cell)
    if cell.variant == "simd":
        defines = [f"-DBUFFER_BYTES={cell.params['ub_size'] << 10}ull"]
    else:
        defines = [f"-DELEMENT=u{cell.width}", f"-DTHREADS={cell.params['thread_count']}"]
    built = build_cubin(job, "native/cuda_ipc.cu", defines)
    reports = run_pes(lambda peer: take_part(_CudaIpc(job, built, peer, transfer.memory_bytes), transfer))
    return gpu_outcome(job, reports, built)
