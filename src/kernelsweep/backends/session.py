"""What a variant sees of its back end: the problem, and the spec's arrays on the device."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kernelsweep.core.cell import Job
from kernelsweep.core.spec import Kernels
from kernelsweep.machine import cpus
from kernelsweep.measure.arrays import aligned_empty
from kernelsweep.measure.flush import CpuFlush
from kernelsweep.measure.timers import CuptiTimer, Timer
from kernelsweep.plugin import Arrays, Call, Problem
from kernelsweep.toolchain import cuda_driver

Layout = Callable[[np.ndarray], np.ndarray]


@dataclass
class _Bound:
    device: Any
    host: np.ndarray
    unpack: Layout | None


def _poison(dtype: Any) -> float:
    return np.nan if np.issubdtype(dtype, np.floating) else int(np.iinfo(dtype).max)


class Session(ABC):
    """Arrays taken with `array` are reset before the check, and the outputs among them read back.

    `spec.outputs` maps a name to a shape, or to (shape, dtype). A name that is also an input is
    updated in place; any other starts out poisoned.
    """

    cache_bytes: int

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        self.job, self.algorithm, self.problem = job, algorithm, problem
        self.size, self.dtype, self.cores = problem.size, problem.dtype, job.cell.cores
        self.fast_math: bool = algorithm.spec.fast_math
        self.inputs: Arrays = algorithm.spec.inputs(problem)
        self.outputs: dict[str, tuple[Any, Any]] = {
            name: shape if shape and isinstance(shape[0], tuple) else (shape, problem.dtype)
            for name, shape in algorithm.spec.outputs(problem).items()
        }
        self.transfer_s = 0.0
        self._bound: dict[str, _Bound] = {}

    def array(
        self, name: str, pack: Layout | None = None, unpack: Layout | None = None, **options: Any
    ) -> Any:
        """The spec's array on the device. `pack` may change its layout, and `unpack` changes it back."""
        if name not in self._bound:
            started = time.perf_counter()
            host = self.inputs[name] if name in self.inputs else np.empty(*self.outputs[name])
            host = np.ascontiguousarray(pack(host) if pack else host)
            self._bound[name] = _Bound(self._allocate(host.shape, host.dtype, **options), host, unpack)
            self._restore(name)
            self.transfer_s += time.perf_counter() - started
        return self._bound[name].device

    def scratch(self, shape: int | tuple[int, ...], dtype: Any = None, **options: Any) -> Any:
        """Working memory, zeroed once. A call that needs it clean must clean it."""
        shape = (shape,) if isinstance(shape, int) else shape
        device = self._allocate(shape, np.dtype(dtype or self.dtype), **options)
        self._fill(device, 0)
        return device

    def build(self, file: str, function: str, tuning: dict[str, Any]) -> Call:
        self._bound, self.transfer_s = {}, 0.0
        return self._build(file, function, tuning)

    def reset(self) -> None:
        for name in self._bound.keys() & self.outputs.keys():
            self._restore(name)

    def results(self) -> Arrays:
        results = {}
        for name, (shape, _) in self.outputs.items():
            if name not in self._bound:
                raise RuntimeError(f"the variant never asked for the output array '{name}'")
            bound = self._bound[name]
            host = self._download(bound.device)
            results[name] = (bound.unpack(host) if bound.unpack else host).reshape(shape)
        return results

    def provenance(self) -> dict[str, Any]:
        return {"fast_math": self.fast_math}

    def kernel_timer(self) -> Timer:
        raise NotImplementedError(f"{self.job.cell.backend} has no kernel timer")

    def pause_timer(self) -> None:  # noqa: B027
        """Untimed calls follow."""

    def _build(self, file: str, function: str, tuning: dict[str, Any]) -> Call:
        return getattr(self.algorithm.load(file), function)(self, **tuning)

    def _restore(self, name: str) -> None:
        bound = self._bound[name]
        if name in self.inputs:
            self._upload(bound.device, bound.host)
        else:
            self._fill(bound.device, _poison(bound.host.dtype))

    def _fill(self, device: Any, value: float) -> None:
        device.fill(value)

    @abstractmethod
    def synchronize(self) -> None: ...

    @abstractmethod
    def flush_cache(self) -> None: ...

    @abstractmethod
    def empty_call(self) -> Call:
        """The least call that this back end can make."""

    @abstractmethod
    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype, **options: Any) -> Any: ...

    @abstractmethod
    def _upload(self, device: Any, host: np.ndarray) -> None: ...

    @abstractmethod
    def _download(self, device: Any) -> np.ndarray: ...


class HostSession(Session):
    """NumPy, and the base of every CPU back end, so that all get the same memory and the same flush."""

    xp: Any = np

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        super().__init__(job, algorithm, problem)
        self.cpus = cpus.choose(job.cell.cores)
        self.cache_bytes = cpus.cache_bytes(self.cpus)

    @cached_property
    def _flush(self) -> CpuFlush:
        return CpuFlush(self.cpus, self.cache_bytes)

    def synchronize(self) -> None:
        """Calls on the host have ended when they return."""

    def flush_cache(self) -> None:
        self._flush()

    def empty_call(self) -> Call:
        one = np.zeros(1)
        return lambda: one.fill(0)

    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype, **options: Any) -> Any:
        return aligned_empty(shape, dtype)

    def _upload(self, device: Any, host: np.ndarray) -> None:
        device[...] = host

    def _download(self, device: Any) -> np.ndarray:
        return device


class CudaDeviceSession(Session):
    """The base of every back end on an NVIDIA GPU: one wait, one flush and one kernel timer for all."""

    _timer: CuptiTimer | None = None

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        super().__init__(job, algorithm, problem)
        self.cache_bytes = job.details["cache_bytes"]
        self.multiprocessors: int = job.details["multiprocessors"]

    @cached_property
    def _flush(self) -> cuda_driver.L2Flush:
        return cuda_driver.L2Flush(self.cache_bytes)

    def synchronize(self) -> None:
        cuda_driver.synchronize()

    def flush_cache(self) -> None:
        self._flush()

    def kernel_timer(self) -> Timer:
        self._timer = CuptiTimer(self.synchronize)
        return self._timer

    def pause_timer(self) -> None:
        if self._timer:
            self._timer.pause()
