"""What a variant sees of its back end: the problem, and the spec's arrays on the device."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from kernelsweep.core.cell import Job
from kernelsweep.core.dtypes import TFLOAT32, is_ml_float
from kernelsweep.core.spec import Kernels
from kernelsweep.machine import cpus
from kernelsweep.measure import turns
from kernelsweep.measure.arrays import aligned_empty, fingerprint, glimpse, poison, same_bytes
from kernelsweep.measure.check import Tolerance
from kernelsweep.measure.checking import WrongResult
from kernelsweep.measure.flush import CpuFlush
from kernelsweep.measure.foreign import fingerprint_of, is_on_host, to_numpy
from kernelsweep.measure.memory import device_peak_bytes, host_peak_bytes
from kernelsweep.measure.precision import set_precision
from kernelsweep.measure.problem_data import ProblemData, plain_arrays
from kernelsweep.measure.timers import Coverage, Timer, cupti_timer
from kernelsweep.plugin import Arrays, Call, Problem, Skip
from kernelsweep.toolchain import cuda_driver

Layout = Callable[[np.ndarray], np.ndarray]

GUARD_BYTES, GUARD_VALUE = 4096, 0xA5
ROOM_FOR_BACKUP = 8  # times an array's length must be free, for a copy of it to stay on the device


@dataclass
class _Values:
    """What an input holds for one set of inputs. The other fields are known once it has been uploaded."""

    host: np.ndarray
    restore: Call | None = None
    fingerprint: int | None = None


@dataclass
class Bound:
    """`host` has the array's layout, and for an input the values of the variant's set-up."""

    device: Any
    host: np.ndarray
    pack: Layout | None
    unpack: Layout | None
    values: dict[int, _Values] = field(default_factory=dict)  # by the `id` of the spec's array


def _form(value: object) -> tuple[object, ...]:
    return np.asarray(value).shape, np.asarray(value).dtype


class Session(ABC):
    """Arrays taken with `array` are put back before every call, and the outputs among them are checked.

    `spec.outputs` maps a name to a shape, or to (shape, dtype). A name that is also an input is updated in
    place; any other starts out poisoned. The call returns the outputs that the variant has not taken.
    """

    data_type = ProblemData
    cache_bytes: int
    defined_at = ""  # where the variant is defined, for a message
    remark = ""  # a doubt that its result should carry
    has_plain_first_call = False  # which compiles nothing and starts no runtime
    timer_tick_s = 0.0  # of the kernel timer, if a call can be shorter than that

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        self.job, self.algorithm, self.problem = job, algorithm, problem
        self.size, self.dtype, self.cores = problem.size, problem.dtype, job.cell.cores
        self.fast_math: bool = algorithm.spec.fast_math
        tolerance = job.options.get("tolerance")
        self.data = self.data_type(algorithm, problem, Tolerance(**tolerance) if tolerance else None)
        self.inputs: Arrays = self.data.private_inputs()
        self.outputs = self.data.outputs
        self.transfer_s = 0.0
        self._loaded = self._built_on = self.data  # what the inputs should be now, and were in set-up
        self._seen: list[ProblemData] = []  # so that no `id` of their arrays is used again
        self._bound: dict[str, Bound] = {}
        self._guards: list[tuple[str, Callable[[], np.ndarray]]] = []
        self._returned: object = None
        self._scratch_bytes = 0
        self._allocating = ""

    def array(
        self, name: str, pack: Layout | None = None, unpack: Layout | None = None, **options: Any
    ) -> Any:
        """The spec's array on the device. `pack` may change its layout, and `unpack` changes it back."""
        if name not in self._bound:
            started, self._allocating = turns.clock(), name
            host = self._packed(name, pack)
            self._bind(name, self._allocate(host.shape, host.dtype, **options), host, pack, unpack)
            self.transfer_s += turns.clock() - started
        return self._bound[name].device

    def _packed(self, name: str, pack: Layout | None) -> np.ndarray:
        source = self.inputs if pack else self._loaded.inputs
        host = source[name] if name in source else np.empty(*self.outputs[name])
        return np.ascontiguousarray(pack(host) if pack else host)

    def _bind(
        self, name: str, device: Any, host: np.ndarray, pack: Layout | None, unpack: Layout | None
    ) -> None:
        self._bound[name] = bound = Bound(device, host, pack, unpack)
        if name in self.inputs:
            bound.values[id(self._loaded.inputs[name])] = _Values(host)
        self._restore(name)

    def scratch(self, shape: int | tuple[int, ...], dtype: Any = None, **options: Any) -> Any:
        """Working memory, zeroed once. A call that needs it clean must clean it."""
        shape, dtype = (shape,) if isinstance(shape, int) else shape, np.dtype(dtype or self.dtype)
        self._allocating = f"a scratch array of shape {shape}"
        self._scratch_bytes += int(np.prod(shape)) * dtype.itemsize
        device = self._allocate(shape, dtype, **options)
        self._fill(device, 0)
        return device

    def build(
        self, file: str, function: str, tuning: dict[str, Any], data: ProblemData | None = None
    ) -> Call:
        """Set a variant up, on the timed inputs unless `data` gives others."""
        data = data or self.data
        if self._seen or data is not self._built_on:
            self.inputs = data.private_inputs()
        self._forget_arrays()
        self._loaded, self._built_on, self.transfer_s = data, data, 0.0
        call = self._build(file, function, tuning)
        if self._bound.keys() >= self.outputs.keys():
            return call

        def call_and_keep() -> None:
            self._returned = call()

        return call_and_keep

    def _forget_arrays(self) -> None:
        self._bound, self._guards, self._seen, self._returned, self._scratch_bytes = {}, [], [], None, 0

    def is_bound(self, name: str) -> bool:
        return name in self._bound

    def _values_of(self, name: str, data: ProblemData) -> _Values:
        bound, source = self._bound[name], data.inputs[name]
        if id(source) not in bound.values:
            self._seen.append(data)
            host = np.ascontiguousarray(bound.pack(source.copy()) if bound.pack else source)
            bound.values[id(source)] = _Values(host)
        return bound.values[id(source)]

    def replaceable(self, other: ProblemData) -> list[str]:
        """The arrays that can take `other`'s values. A variant keeps those that it read in set-up."""
        old, new = plain_arrays(self.data.inputs), other.inputs
        differing = [name for name in old if not same_bytes(old[name], np.asarray(new.get(name)))]
        alike = [name for name in differing if _form(new.get(name)) == _form(old[name])]
        bound = [name for name in alike if name in self._bound]
        if any(_form(self._values_of(name, other).host) != _form(self._bound[name].host) for name in bound):
            return []  # the variant's layout depends on the values
        names = bound or alike
        # Whole numbers may be indices into each other, so they change all together or not at all.
        whole = {name for name in differing if old[name].dtype.kind in "iub"}
        return names if whole <= set(names) else [name for name in names if name not in whole]

    def load(self, data: ProblemData) -> None:
        """Give the inputs these values. Those that are updated in place get theirs in `reset`."""
        changed = [name for name, value in data.inputs.items() if value is not self._loaded.inputs[name]]
        self._loaded, self._returned = data, None
        for name in changed:
            if name not in self.outputs:
                self._restore(name)

    def reset(self) -> None:
        self._returned = None
        for name in self.outputs:
            if name in self._bound or isinstance(self.inputs.get(name), np.ndarray):
                self._restore(name)

    def zero_whole_outputs(self) -> bool:
        """After `reset`, for one check, since their poison may be an answer. Says whether there are any."""
        written = [bound for name, bound in self._bound_outputs().items() if name not in self.inputs]
        whole = [bound for bound in written if bound.host.dtype.kind in "iub"]
        for bound in whole:
            self._fill(bound.device, 0)
        return bool(whole)

    def _returned_outputs(self) -> Arrays:
        """One array, a tuple in the spec's order, or a dict by name."""
        names, returned = [name for name in self.outputs if name not in self._bound], self._returned
        if not names:
            return {}
        if not isinstance(returned, Mapping):
            several = returned if isinstance(returned, tuple | list) else [returned]
            returned = dict(zip(names, several, strict=True)) if len(several) == len(names) else {}
        for name in names:
            if returned.get(name) is None:
                raise RuntimeError(f"the variant neither asks for the output array '{name}' nor returns it")
        return {name: returned[name] for name in names}

    def _bound_outputs(self) -> dict[str, Bound]:
        return {name: self._bound[name] for name in self.outputs if name in self._bound}

    def results(self) -> Arrays:
        results = {name: to_numpy(value) for name, value in self._returned_outputs().items()}
        for name, bound in self._bound_outputs().items():
            host = self._download(bound.device)
            if is_ml_float(bound.host.dtype):  # a device may hold it as its bits
                host = host.view(bound.host.dtype)
            results[name] = bound.unpack(host) if bound.unpack else host
        for name, (shape, _) in self.outputs.items():
            if results[name].size != np.prod(shape):
                raise WrongResult(f"its output {name} has the shape {results[name].shape}, and not {shape}")
        return {name: results[name].reshape(shape) for name, (shape, _) in self.outputs.items()}

    def glimpse(self) -> list[bytes]:
        """A few elements from all over each output, taken quickly enough to catch a thread at work."""
        return [glimpse(to_numpy(value)) for value in self._returned_outputs().values() if is_on_host(value)]

    def fingerprints(self) -> tuple[Hashable, ...]:
        """Equal for equal outputs in the same layout."""
        bound = (self._fingerprint(bound) for bound in self._bound_outputs().values())
        return *bound, *map(fingerprint_of, self._returned_outputs().values())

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
        for name in self._inputs_to_keep():
            if not self._is_intact(name):
                return f"it changed its input {name}, which is not among the outputs"
        return ""

    def _inputs_to_keep(self) -> list[str]:
        return [name for name in plain_arrays(self._loaded.inputs) if name not in self.outputs]

    def _is_intact(self, name: str) -> bool:
        if name not in self._bound:
            return same_bytes(self.inputs[name], self._loaded.inputs[name])
        return self._fingerprint(self._bound[name]) == self._values_of(name, self._loaded).fingerprint

    def coverage(self, call: Call) -> Coverage | None:
        """Make the call, if the kernel timer can miss some of its work."""
        return None

    def peak_bytes(self, call: Call) -> int | None:
        """The most memory that a call takes beyond its inputs. None where that cannot be seen."""
        if (allocated := self._allocated_by(call)) is None:
            return None
        outputs = (bound.host.nbytes for name, bound in self._bound.items() if name not in self.inputs)
        return allocated + self._scratch_bytes + sum(outputs)

    def _allocated_by(self, call: Call) -> int | None:
        return None

    def release(self) -> bool:
        """Undo what the cell did to this process. True if another cell may now run in it."""
        return False

    def provenance(self) -> dict[str, Any]:
        return {"fast_math": self.fast_math}

    def kernel_timer(self) -> Timer:
        raise NotImplementedError(f"{self.job.cell.backend} has no kernel timer")

    def refuse_kept_answer(self) -> None:  # noqa: B027
        """There are no other inputs. Raises `Skip` if it can be seen in another way that calls do no work."""

    def _build(self, file: str, function: str, tuning: dict[str, Any]) -> Call:
        builder = getattr(self.algorithm.load(file), function)
        if code := getattr(builder, "__code__", None):
            self.defined_at = f"{code.co_filename}, line {code.co_firstlineno}"
        return builder(self, **tuning)

    def _restore(self, name: str) -> None:
        if name not in self._bound:  # the variant uses the host's own array
            self.inputs[name][...] = self._loaded.inputs[name]
            self._seen = self._seen or [self._loaded]
            return
        bound = self._bound[name]
        if name not in self.inputs:
            self._fill(bound.device, poison(bound.host.dtype))
            return
        values = self._values_of(name, self._loaded)
        if values.restore:
            values.restore()
        else:
            self._upload(bound.device, values.host)
            values.fingerprint = self._fingerprint(bound)
            values.restore = self._back_up(bound.device, values.host)

    def _back_up(self, device: Any, host: np.ndarray) -> Call:
        """`device` has just got the values of `host`. Returns a quick way to give it them again."""
        return partial(self._upload, device, host)

    def _fingerprint(self, bound: Bound) -> int:
        return fingerprint(self._download(bound.device))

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


def guarded_memory(length: int, guard: Callable[[str, Callable[[], np.ndarray]], None]) -> np.ndarray:
    """Aligned bytes of the host. `guard` gets each side's name, and a way to read its guard bytes."""
    raw = aligned_empty(length + 2 * GUARD_BYTES, np.uint8)
    for side, beside in (("start", raw[:GUARD_BYTES]), ("end", raw[-GUARD_BYTES:])):
        beside.fill(GUARD_VALUE)
        guard(side, beside.view)
    return raw[GUARD_BYTES:-GUARD_BYTES]


class HostSession(Session):
    """NumPy, and the base of every CPU back end, so that all get the same memory and the same flush."""

    xp: Any = np

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        super().__init__(job, algorithm, problem)
        self.cpus = cpus.choose(job.cell.cores)

    @cached_property
    def cache_bytes(self) -> int:  # type: ignore[override]
        return cpus.cache_bytes(self.cpus)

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
        return guarded_memory(int(np.prod(shape)) * dtype.itemsize, self._guard).view(dtype).reshape(shape)

    def glimpse(self) -> list[bytes]:
        bound = [glimpse(self._download(bound.device)) for bound in self._bound_outputs().values()]
        return bound + super().glimpse()

    def _allocated_by(self, call: Call) -> int | None:
        return host_peak_bytes(call)

    def _upload(self, device: Any, host: np.ndarray) -> None:
        device[...] = host

    def _download(self, device: Any) -> np.ndarray:
        return device


_MOST_LEAKED_BYTES, _LEAST_FREE_SHARE = 2 << 30, 0.4
_leaked_by_cells: list[int] = []


class CudaDeviceSession(Session):
    """The base of every back end on an NVIDIA GPU: one wait, one flush and one kernel timer for all."""

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        super().__init__(job, algorithm, problem)
        self.cache_bytes = job.details["cache_bytes"]
        self.multiprocessors: int = job.details["multiprocessors"]
        if problem.type_name == TFLOAT32 and job.details["major"] < 8:
            raise Skip("tfloat32 needs a GPU of compute capability 8.0 or more")
        set_precision(problem.type_name)
        self._free_at_start: int | None = None
        self._context_at_start: dict[int | str, int] = {}
        self._backups: list[int] = []

    def build(
        self, file: str, function: str, tuning: dict[str, Any], data: ProblemData | None = None
    ) -> Call:
        if self._free_at_start is None:  # in `__init__`, a subclass has not opened the device yet
            self._free_at_start = cuda_driver.free_bytes()
            self._context_at_start = cuda_driver.context_settings()
        else:
            cuda_driver.restore_context(self._context_at_start)  # after an earlier candidate
        return super().build(file, function, tuning, data)

    def _forget_arrays(self) -> None:
        super()._forget_arrays()
        while self._backups:
            cuda_driver.free(self._backups.pop())

    def synchronize(self) -> None:
        cuda_driver.synchronize()

    def flush_cache(self) -> None:
        cuda_driver.flush_l2(self.cache_bytes)

    def kernel_timer(self) -> Timer:
        return cupti_timer()

    def _address(self, device: Any) -> int | None:
        """Where the array's elements lie side by side, if they do."""
        return None

    def coverage(self, call: Call) -> Coverage | None:
        return cupti_timer().coverage(call, self.reset)

    def _allocated_by(self, call: Call) -> int | None:
        return device_peak_bytes(call)

    def _back_up(self, device: Any, host: np.ndarray) -> Call:
        """On the device, unless the variant may need the room."""
        address = self._address(device)
        if not address or ROOM_FOR_BACKUP * host.nbytes > cuda_driver.free_bytes():
            return super()._back_up(device, host)
        self._backups.append(backup := cuda_driver.allocate(host.nbytes))
        cuda_driver.copy(backup, address, host.nbytes)
        return partial(cuda_driver.copy, address, backup, host.nbytes)

    def _fingerprint(self, bound: Bound) -> int:
        address = self._address(bound.device)
        if not address or bound.host.nbytes % 4:
            return super()._fingerprint(bound)
        return cuda_driver.fingerprint(address, bound.host.nbytes // 4)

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

    def _is_context_as_before(self) -> bool:
        """An idle worker must pass on no limit, and hold no memory that another cell may need."""
        if self._free_at_start is None:
            return True
        # The figure is the whole card's, so beside other cells it says nothing of this one.
        if turns.has_company() or not self.job.is_timed:
            is_roomy = cuda_driver.free_bytes() > _LEAST_FREE_SHARE * self.job.details["memory_bytes"]
        else:
            _leaked_by_cells.append(self._free_at_start - cuda_driver.free_bytes())
            is_roomy = sum(_leaked_by_cells) < _MOST_LEAKED_BYTES
        return is_roomy and cuda_driver.context_settings() == self._context_at_start
