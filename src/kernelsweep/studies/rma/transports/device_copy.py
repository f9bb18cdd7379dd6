"""The plain copy on a GPU: the driver copies a round's X x N bytes in one piece, along the same ring."""

import ctypes
import itertools
from collections.abc import Iterator

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.studies.rma.ring import Rounds, Transfer
from kernelsweep.studies.rma.transports.build import Built
from kernelsweep.studies.rma.transports.gpu import GpuEndpoint, answer, build_cubin, gpu_outcome
from kernelsweep.studies.rma.transports.protocol import take_part
from kernelsweep.toolchain.cuda_driver import call, synchronize

# An event after each copy would slow the copies down, so a sample is the mean of a batch.
_BATCH = 25
_TIME_TO_QUEUE_A_BATCH_NS = 1_000_000


class _DeviceCopy(GpuEndpoint):
    held = (0, 1)

    def __init__(self, job: Job, built: Built, length: int) -> None:
        super().__init__(job)
        self.load(built)
        self.addresses = (self.allocate(length).value, self.allocate(length).value)
        self._start, self._end = (answer(ctypes.c_void_p, "cuEventCreate", 0) for _ in range(2))

    def barrier(self) -> None:
        """There is no other process to wait for."""

    def _seconds_per_copy(self, rounds: Rounds, offsets: Iterator[int], count: int) -> float:
        length = ctypes.c_size_t(rounds.moved_bytes * rounds.cores)
        # The copies queue up behind this kernel, so the host's pace stays out of their time.
        self.launch("hold_stream", 1, 1, ctypes.c_uint64(_TIME_TO_QUEUE_A_BATCH_NS))
        call("cuEventRecord", self._start, None)
        for offset in itertools.islice(offsets, count):
            target, source = ctypes.c_uint64(rounds.target + offset), ctypes.c_uint64(rounds.source + offset)
            call("cuMemcpyDtoDAsync_v2", target, source, length, None)
        call("cuEventRecord", self._end, None)
        synchronize()
        return answer(ctypes.c_float, "cuEventElapsedTime", self._start, self._end).value / 1e3 / count

    def run(self, rounds: Rounds) -> Iterator[list[float]]:
        offsets = itertools.cycle(
            range(0, rounds.span_bytes * rounds.cores, rounds.step_bytes * rounds.cores)
        )
        if rounds.warmup:
            self._seconds_per_copy(rounds, offsets, rounds.warmup)
        counts = [min(_BATCH, rounds.loops - done) for done in range(0, rounds.loops, _BATCH)]
        return iter([[self._seconds_per_copy(rounds, offsets, count) for count in counts]])


def measure(job: Job) -> Outcome:
    transfer, built = Transfer.of(job.cell), build_cubin(job, "native/device_copy.cu")
    return gpu_outcome(job, [take_part(_DeviceCopy(job, built, transfer.memory_bytes), transfer)], built)
