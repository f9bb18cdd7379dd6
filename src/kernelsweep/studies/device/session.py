"""One OpenCL device, opened for a cell."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import Skip
from kernelsweep.machine import cpus
from kernelsweep.measure.check import Check
from kernelsweep.measure.conditions import look_at_gpus
from kernelsweep.measure.pinning import NewThreads, bind_threads
from kernelsweep.measure.sampling import Sampling, collect
from kernelsweep.studies.device.catalogue import DeviceOptions
from kernelsweep.studies.device.probes import all_devices, describe
from kernelsweep.studies.shared.series import Series, checked_bundle

EVENT_TIMER = "opencl_event"
_MIB = 1 << 20
# A buffer, its copies on the host and the checks must all fit, also where the two share their memory.
_SHARE_OF_MEMORY = 8


class Session:
    def __init__(self, job: Job[DeviceOptions]) -> None:
        new_threads = NewThreads()
        self.device: Any = next(
            (each for each in all_devices() if describe(each) == job.options["device"]), None
        )
        if self.device is None:
            raise Skip(f"OpenCL no longer lists {job.device} as it did when the run was planned", retry=True)
        self._rule = Sampling(**job.sampling)
        self._compile_s = 0.0
        self.context = cl.Context([self.device])
        self.queue = cl.CommandQueue(self.context, properties=cl.command_queue_properties.PROFILING_ENABLE)
        self.is_cpu: bool = job.options["device"]["is_cpu"]
        if self.is_cpu:
            bind_threads(new_threads.oldest_first())
        self.cache_bytes = (
            cpus.cache_bytes(cpus.ALLOWED) if self.is_cpu else self.device.global_mem_cache_size
        )

    def fitting(self, length: int) -> int:
        """`length` in whole MiB, or as many as the device can hold."""
        largest = min(self.device.max_mem_alloc_size, self.device.global_mem_size // _SHARE_OF_MEMORY)
        return max(min(length, largest) // _MIB, 1) * _MIB

    def build(self, file: str, instances: Iterable[dict[str, Any]]) -> list[Any]:
        """A kernel for each set of macros. They share one program, because a build takes about a second."""
        template, parts = Path(__file__).with_name(file).read_text(), []
        for index, instance in enumerate(instances):
            macros = {"KERNEL": f"kernel{index}", "ON_CPU": int(self.is_cpu), **instance}
            defines = [f"#define {name} {value}" for name, value in macros.items()]
            parts.append("\n".join([*defines, template, *(f"#undef {name}" for name in macros)]))
        started = time.perf_counter()
        program = cl.Program(self.context, "\n".join(parts)).build(cache_dir=False)  # type: ignore[arg-type]
        self._compile_s += time.perf_counter() - started
        return [cl.Kernel(program, f"kernel{index}") for index in range(len(parts))]

    def group_size(self, kernels: Iterable[Any]) -> int:
        """A power of two that all the kernels can run with. A CPU balances small groups better."""
        limit = cl.kernel_work_group_info.WORK_GROUP_SIZE
        largest = min(kernel.get_work_group_info(limit, self.device) for kernel in kernels)
        return min(64 if self.is_cpu else 256, 1 << largest.bit_length() - 1)

    def upload(self, values: np.ndarray) -> Any:
        buffer = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, values.nbytes)
        cl.enqueue_copy(self.queue, buffer, values)
        return buffer

    def download(self, buffer: Any, dtype: Any) -> np.ndarray:
        values = np.empty(buffer.size, np.uint8)
        cl.enqueue_copy(self.queue, values, buffer)
        return values.view(dtype)

    def launch(self, kernel: Any, items: int, group: int) -> Any:
        """Run the kernel to its end, and return the event that holds its times."""
        event = cl.enqueue_nd_range_kernel(self.queue, kernel, (items,), (group,))
        event.wait()
        return event

    def kernel_sampler(self, kernel: Any, items: int, group: int) -> Callable[[], float]:
        def sample() -> float:
            times = self.launch(kernel, items, group).profile
            return (times.end - times.start) * 1e-9

        return sample

    def collect(self, sample: Callable[[], float]) -> list[float]:
        samples = collect(sample, self._rule)
        look_at_gpus()
        return samples

    def outcome(self, series: list[Series], shown: Series, checks: list[Check], **fields: Any) -> Outcome:
        outcome = checked_bundle(series, shown, checks, compile_s=self._compile_s or None, **fields)
        outcome.details["is_cpu"] = self.is_cpu
        return outcome
