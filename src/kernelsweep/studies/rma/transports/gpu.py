"""What the transports on a GPU share. It calls the driver directly, since CuPy takes a second to import."""

import ctypes
import itertools
import multiprocessing
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import Skip
from kernelsweep.studies.rma.ring import Rounds
from kernelsweep.studies.rma.transports.build import HERE, Built, build
from kernelsweep.studies.rma.transports.protocol import Difference, Endpoint, Image, Report, outcome_of
from kernelsweep.toolchain import nvrtc
from kernelsweep.toolchain.cuda_driver import call, synchronize

_MAX_SHARED_BYTES_OPT_IN, _STATIC_SHARED_BYTES, _MAX_DYNAMIC_SHARED_BYTES = 97, 1, 8
_IMAGE_THREADS, _IMAGE_BLOCKS_PER_MULTIPROCESSOR = 256, 8


def answer(kind: Any, function: str, *arguments: Any) -> Any:
    """Call a driver function whose first argument receives its result."""
    result = kind()
    call(function, ctypes.byref(result), *arguments)
    return result


def architecture(job: Job) -> str:
    return f"sm_{job.details['major']}{job.details['minor']}"


def build_cubin(job: Job, source: str, defines: Sequence[str] = ()) -> Built:
    flags = ["--std=c++17", "-default-device", f"-arch={architecture(job)}", *defines]

    def compile_to(output: Path) -> None:
        # NVRTC may start the driver, and then the PEs that this process forks could not.
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
            output.write_bytes(child.submit(nvrtc.compile_file, HERE / source, flags).result()[1])

    return build(job, flags, compile_to)


def round_seconds(cycles: int, nanoseconds: int, stamps: Sequence[int]) -> list[float]:
    """One block's rounds. `cycles` is 0 if it ended on another multiprocessor than it started on."""
    rounds = [end - start for start, end in itertools.pairwise(stamps)]
    if cycles <= 0 or min(rounds) < 0 or sum(rounds) > cycles:
        raise Skip("another program took the GPU, and a block came back under another clock", retry=True)
    return [length * nanoseconds / cycles / 1e9 for length in rounds]


class GpuEndpoint(Endpoint):
    """Opens the PE's GPU: the second one for PE 1 where there are two."""

    def __init__(self, job: Job, pe: int = 0) -> None:
        self.job, self.apart = job, job.cell.params["link"] == "two GPUs"
        self.device = pe if self.apart else 0
        # A PE uses one stream, and the GPU opens in half the time with one work queue in place of eight.
        os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "1")
        call("cuInit", 0)
        if self.apart and not answer(ctypes.c_int, "cuDeviceCanAccessPeer", 0, 1).value:
            raise Skip(
                "GPU 0 has no peer access to GPU 1; show only one in CUDA_VISIBLE_DEVICES for loopback"
            )
        call("cuCtxSetCurrent", answer(ctypes.c_void_p, "cuDevicePrimaryCtxRetain", self.device))

    def load(self, built: Built) -> None:
        self._module = answer(ctypes.c_void_p, "cuModuleLoadData", built.path.read_bytes())

    def kernel(self, name: str) -> ctypes.c_void_p:
        return answer(ctypes.c_void_p, "cuModuleGetFunction", self._module, name.encode())

    @staticmethod
    def allocate(length: int) -> ctypes.c_uint64:
        try:
            return answer(ctypes.c_uint64, "cuMemAlloc_v2", ctypes.c_size_t(length))
        except RuntimeError as error:
            if "OUT_OF_MEMORY" not in str(error):
                raise
            raise Skip(f"the GPU has no {length / 2**20:,.0f} MiB free", retry=True) from error

    @staticmethod
    def _pointers(arguments: Sequence[Any]) -> Any:
        return (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))

    def launch(self, name: str, blocks: int, threads: int, *arguments: Any) -> None:
        shape = (blocks, 1, 1, threads, 1, 1)
        call("cuLaunchKernel", self.kernel(name), *shape, 0, None, self._pointers(arguments), None)

    def _over_image(self, name: str, *arguments: Any) -> None:
        blocks = _IMAGE_BLOCKS_PER_MULTIPROCESSOR * self.job.details["multiprocessors"]
        self.launch(name, blocks, _IMAGE_THREADS, *arguments)
        synchronize()

    def write(self, image: Image) -> None:
        self._over_image("write_image", image)

    def compare(self, image: Image) -> Difference:
        difference = Difference.none()
        length = ctypes.c_size_t(ctypes.sizeof(difference))
        on_device = self.allocate(length.value)
        call("cuMemcpyHtoD_v2", on_device, ctypes.byref(difference), length)
        self._over_image("compare_image", image, on_device)
        call("cuMemcpyDtoH_v2", ctypes.byref(difference), on_device, length)
        return difference

    def _require_room(self, kernel: ctypes.c_void_p, blocks: int, threads: int, shared_bytes: int) -> None:
        """A block that waits for room would never reach the barrier."""
        most = answer(ctypes.c_int, "cuDeviceGetAttribute", _MAX_SHARED_BYTES_OPT_IN, self.device).value
        most -= answer(ctypes.c_int, "cuFuncGetAttribute", _STATIC_SHARED_BYTES, kernel).value
        if shared_bytes > most:
            raise Skip(f"ub_size is {shared_bytes >> 10} KB, and a block on this GPU can have {most >> 10}")
        call("cuFuncSetAttribute", kernel, _MAX_DYNAMIC_SHARED_BYTES, shared_bytes)
        occupancy = "cuOccupancyMaxActiveBlocksPerMultiprocessor"
        each = answer(ctypes.c_int, occupancy, kernel, threads, ctypes.c_size_t(shared_bytes)).value
        if blocks > (limit := each * self.job.details["multiprocessors"]):
            raise Skip(f"needs {blocks} blocks at once, and this GPU can run {limit} of this shape")

    def run_kernel(
        self, name: str, rounds: Rounds, threads: int, shared_bytes: int, *more: Any
    ) -> Iterator[list[float]]:
        """Launch a kernel that is built on `run_rounds` of native/gpu.cuh."""
        kernel = self.kernel(name)
        self._require_room(kernel, rounds.cores, threads, shared_bytes)
        records = (ctypes.c_int64 * (rounds.loops + 3) * rounds.cores)()
        arrivals, on_device = self.allocate(8), self.allocate(ctypes.sizeof(records))
        call("cuMemsetD8_v2", arrivals, 0, ctypes.c_size_t(8))
        arguments = (rounds, arrivals, on_device, *more)
        shape = (rounds.cores, 1, 1, threads, 1, 1)
        call("cuLaunchCooperativeKernel", kernel, *shape, shared_bytes, None, self._pointers(arguments))
        synchronize()
        call("cuMemcpyDtoH_v2", records, on_device, ctypes.c_size_t(ctypes.sizeof(records)))
        return (round_seconds(record[0], record[1], record[2:]) for record in records)


def gpu_outcome(job: Job, reports: Sequence[Report], built: Built) -> Outcome:
    return outcome_of(job, reports, built, "rma_gpu_clock", job.details["cache_bytes"])
