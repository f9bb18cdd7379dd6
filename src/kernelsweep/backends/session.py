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
from kernelsweep.measure.arrays import aligned_empty, same_bytes
from kernelsweep.measure.flush import CpuFlush
from kernelsweep.measure.problem_data import ProblemData
from kernelsweep.measure.timers import Timer, cupti_timer, pause_cupti
from kernelsweep.plugin import Arrays, Call, Problem
from kernelsweep.toolchain import cuda_driver

Layout = Callable[[np.ndarray], np.ndarray]


GUARD_BYTES, GUARD_VALUE = 4096, 0xA5
_GLIMPSED_ELEMENTS = 256
# Below this, bringing an array to the host is as quick as hashing it on the device.
_LEAST_FINGERPRINTED_BYTES = 4 << 20


@dataclass
class _Bound:
    device: Any
    host: np.ndarray
    pack: Layout | None
    unpack: Layout | None
    fingerprint: int | None = None  # of an input, as it was uploaded


def poison(dtype: Any) -> float:
    return int(np.iinfo(dtype).max) if np.issubdtype(dtype, np.integer) else np.nan


class Session(ABC):
    """Arrays taken with `array` are reset before a check, and the outputs among them read back.

    `spec.outputs` maps a name to a shape, or to (shape, dtype). A name that is also an input is
    updated in place; any other starts out poisoned.
    """

    cache_bytes: int

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        self.job, self.algorithm, self.problem = job, algorithm, problem
        self.size, self.dtype, self.cores = problem.size, problem.dtype, job.cell.cores
        self.fast_math: bool = algorithm.spec.fast_math
        self.data = ProblemData(algorithm, problem)
        self.inputs: Arrays = self.data.private_inputs()
        self.outputs = self.data.outputs
        self.transfer_s = 0.0
        self._held = self.data.inputs  # what the inputs on the device should be
        self._bound: dict[str, _Bound] = {}
        self._guards: list[tuple[str, Callable[[], np.ndarray]]] = []
        self._allocating = ""

    def array(
        self, name: str, pack: Layout | None = None, unpack: Layout | None = None, **options: Any
    ) -> Any:
        """The spec's array on the device. `pack` may change its layout, and `unpack` changes it back."""
        if name not in self._bound:
            started, self._allocating = time.perf_counter(), name
            host = self._packed(name, pack)
            self._bind(name, self._allocate(host.shape, host.dtype, **options), host, pack, unpack)
            self.transfer_s += time.perf_counter() - started
        return self._bound[name].device

    def _packed(self, name: str, pack: Layout | None) -> np.ndarray:
        source = self.inputs if pack else self._held
        host = source[name] if name in source else np.empty(*self.outputs[name])
        return np.ascontiguousarray(pack(host) if pack else host)

    def _bind(
        self, name: str, device: Any, host: np.ndarray, pack: Layout | None, unpack: Layout | None
    ) -> None:
        self._bound[name] = _Bound(device, host, pack, unpack)
        self._restore(name)

    def scratch(self, shape: int | tuple[int, ...], dtype: Any = None, **options: Any) -> Any:
        """Working memory, zeroed once. A call that needs it clean must clean it."""
        shape = (shape,) if isinstance(shape, int) else shape
        self._allocating = f"a scratch array of shape {shape}"
        device = self._allocate(shape, np.dtype(dtype or self.dtype), **options)
        self._fill(device, 0)
        return device

    def build(self, file: str, function: str, tuning: dict[str, Any]) -> Call:
        if self._held is not self.data.inputs:
            self._held, self.inputs = self.data.inputs, self.data.private_inputs()
        self._bound, self._guards, self.transfer_s = {}, [], 0.0
        return self._build(file, function, tuning)

    def reset(self) -> None:
        for name in self._bound.keys() & self.outputs.keys():
            self._restore(name)

    def is_bound(self, name: str) -> bool:
        return name in self._bound

    def renew(self, inputs: Arrays, names: list[str]) -> bool:
        """Put other values into these inputs. False, with nothing changed, if a layout depends on them."""
        bound = {name: self._bound[name] for name in names if name in self._bound}
        hosts = {
            name: np.ascontiguousarray(each.pack(inputs[name].copy()) if each.pack else inputs[name])
            for name, each in bound.items()
        }
        if any(
            (hosts[name].shape, hosts[name].dtype) != (each.host.shape, each.host.dtype)
            for name, each in bound.items()
        ):
            return False
        self._held = inputs
        for name in names:
            if name in bound:
                bound[name].host = hosts[name]
                if name not in self.outputs:  # `reset` does those
                    self._restore(name)
            else:
                self.inputs[name][...] = inputs[name]
        return True

    def _bound_output(self, name: str) -> _Bound:
        if name not in self._bound:
            raise RuntimeError(f"the variant never asked for the output array '{name}'")
        return self._bound[name]

    def results(self) -> Arrays:
        results = {}
        for name, (shape, _) in self.outputs.items():
            bound = self._bound_output(name)
            host = self._download(bound.device)
            results[name] = (bound.unpack(host) if bound.unpack else host).reshape(shape)
        return results

    def glimpse(self) -> list[bytes]:
        """A few elements from all over each output, taken quickly enough to catch a thread at work."""
        return []

    def fingerprints(self) -> list[object] | None:
        """Equal for equal outputs in the spec's own layout. None where reading them is as quick."""
        outputs = [self._bound_output(name) for name in self.outputs]
        if sum(bound.host.nbytes for bound in outputs) < _LEAST_FINGERPRINTED_BYTES:
            return None
        found = [self._fingerprint(bound) for bound in outputs]
        return None if None in found else [*found]

    @property
    def has_own_layout(self) -> bool:
        return any(bound.unpack for bound in self._bound.values())

    @property
    def has_guards(self) -> bool:
        return bool(self._guards)

    def damage(self) -> str:
        """What the calls did outside their outputs, if anything."""
        for place, read in self._guards:
            if (read() != GUARD_VALUE).any():
                return f"it wrote {place}"
        for name, original in self._held.items():
            if isinstance(original, np.ndarray) and name not in self.outputs and not self._is_intact(name):
                return f"it changed its input {name}; list that among the spec's outputs if it should"
        return ""

    def _is_intact(self, name: str) -> bool:
        if not (bound := self._bound.get(name)):
            return self._held[name].dtype.hasobject or same_bytes(self.inputs[name], self._held[name])
        if bound.fingerprint is not None:
            return self._fingerprint(bound) == bound.fingerprint
        return same_bytes(self._download(bound.device).reshape(bound.host.shape), bound.host)

    def release(self) -> bool:
        """Undo what the cell did to this process. True if another cell may now run in it."""
        return False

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
            is_large_input = name not in self.outputs and bound.host.nbytes >= _LEAST_FINGERPRINTED_BYTES
            bound.fingerprint = self._fingerprint(bound) if is_large_input else None
        else:
            self._fill(bound.device, poison(bound.host.dtype))

    def _fingerprint(self, bound: _Bound) -> int | None:
        return None

    def _guard(self, side: str, read: Callable[[], np.ndarray]) -> None:
        """For `_allocate`: bytes beside the array that hold `GUARD_VALUE`. `side` is start or end."""
        self._guards.append(
            (f"{'before' if side == 'start' else 'past'} the {side} of {self._allocating}", read)
        )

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
        raw = aligned_empty(int(np.prod(shape)) * dtype.itemsize + 2 * GUARD_BYTES, np.uint8)
        for side, guard in (("start", raw[:GUARD_BYTES]), ("end", raw[-GUARD_BYTES:])):
            guard.fill(GUARD_VALUE)
            self._guard(side, guard.view)
        return raw[GUARD_BYTES:-GUARD_BYTES].view(dtype).reshape(shape)

    def glimpse(self) -> list[bytes]:
        outputs = (self._download(self._bound_output(name).device).ravel() for name in self.outputs)
        return [flat[:: -1 - flat.size // _GLIMPSED_ELEMENTS].tobytes() for flat in outputs]

    def _upload(self, device: Any, host: np.ndarray) -> None:
        device[...] = host

    def _download(self, device: Any) -> np.ndarray:
        return device


_MOST_LEAKED_BYTES = 2 << 30
_leaked_by_cells: list[int] = []


class CudaDeviceSession(Session):
    """The base of every back end on an NVIDIA GPU: one wait, one flush and one kernel timer for all."""

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        super().__init__(job, algorithm, problem)
        self.cache_bytes = job.details["cache_bytes"]
        self.multiprocessors: int = job.details["multiprocessors"]
        self._free_at_start: int | None = None

    def build(self, file: str, function: str, tuning: dict[str, Any]) -> Call:
        if self._free_at_start is None:  # in `__init__`, a subclass has not opened the device yet
            self._free_at_start = cuda_driver.free_bytes()
        return super().build(file, function, tuning)

    def synchronize(self) -> None:
        cuda_driver.synchronize()

    def flush_cache(self) -> None:
        cuda_driver.flush_l2(self.cache_bytes)

    def kernel_timer(self) -> Timer:
        return cupti_timer()

    def pause_timer(self) -> None:
        pause_cupti()

    def _address(self, device: Any) -> int | None:
        """Where the array's elements lie side by side, if they do."""
        return None

    def _fingerprint(self, bound: _Bound) -> int | None:
        address = None if bound.host.nbytes % 4 else self._address(bound.device)
        return cuda_driver.fingerprint(address, bound.host.nbytes // 4) if address else None

    def _guard_range(self, side: str, address: int, length: int, owner: object) -> None:
        """`owner` keeps that memory allocated."""

        def read(_owner: object = owner) -> np.ndarray:
            found = np.empty(length, np.uint8)
            cuda_driver.download(found.ctypes.data, address, length)
            return found

        cuda_driver.fill_bytes(address, GUARD_VALUE, length)
        self._guard(side, read)

    def _guard_both_ends(self, raw: Any, length: int) -> Any:
        """`raw` holds `length` bytes and two guards. Returns the part between them."""
        start = self._address(raw) or 0
        self._guard_range("start", start, GUARD_BYTES, raw)
        self._guard_range("end", start + GUARD_BYTES + length, GUARD_BYTES, raw)
        return raw[GUARD_BYTES : GUARD_BYTES + length]

    def _is_as_roomy_as_before(self) -> bool:
        """An idle worker must not hold memory that another cell may need."""
        # The figure is the whole card's. It is this process's doing only while a timed cell has the machine.
        if self.job.is_timed and self._free_at_start is not None:
            _leaked_by_cells.append(self._free_at_start - cuda_driver.free_bytes())
        return sum(_leaked_by_cells) < _MOST_LEAKED_BYTES
