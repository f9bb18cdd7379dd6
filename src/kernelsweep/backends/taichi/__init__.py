"""Taichi on the CPU, on CUDA and on Vulkan."""

import ctypes
import gc
import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from kernelsweep.backends.session import (
    GUARD_BYTES,
    GUARD_VALUE,
    ROOM_FOR_BACKUP,
    CudaDeviceSession,
    HostSession,
    Layout,
    Session,
)
from kernelsweep.core.cell import Job
from kernelsweep.core.errors import Skip
from kernelsweep.core.files import digest
from kernelsweep.core.patching import replaced
from kernelsweep.core.spec import Kernels
from kernelsweep.machine import cpus
from kernelsweep.measure import turns
from kernelsweep.measure.arrays import mapped_empty
from kernelsweep.measure.flush import CpuFlush
from kernelsweep.measure.pinning import NewThreads, bind_threads
from kernelsweep.measure.state import float_mode, set_float_mode
from kernelsweep.measure.timers import Coverage, Timer, detach_cupti
from kernelsweep.plugin import Call, Problem
from kernelsweep.toolchain import cuda_driver

# TI_ARCH and its kin override ti.init's arguments, and the version check uses the network.
for _name in [name for name in os.environ if name.startswith("TI_")]:
    del os.environ[_name]
os.environ |= {"TI_SKIP_VERSION_CHECK": "ON", "ENABLE_TAICHI_HEADER_PRINT": "False"}

import taichi as ti  # noqa: E402
from taichi.lang.util import to_numpy_type, to_taichi_type  # noqa: E402

from kernelsweep.backends.taichi.backup import back_up  # noqa: E402
from kernelsweep.backends.taichi.fields import Fields, Placed, can_start_afresh, element_type  # noqa: E402

# Vulkan does not tell a cache's size; this is the largest L2 among today's GPUs.
_ASSUMED_GPU_CACHE_BYTES = 128 << 20
# Nor does it count multiprocessors; this is a GPU of middling size.
_ASSUMED_MULTIPROCESSORS = 64
# Taichi numbers threads with 32 bits.
_MOST_BLOCKS = 1 << 20
# On CUDA it allocates whole pages of this length.
_PAGE_BYTES = 4096
# It indexes arrays with 31 bits; the rest is room for a variant's padding.
_MOST_ELEMENTS = (1 << 31) - (1 << 27)
# An idle worker's fields may take up this much of the device.
_KEPT_SHARE_OF_MEMORY = 1 / 64
# The seed is the session's, and the shard has fast math apart.
_NO_SWITCHES = ("random_seed", "fast_math")

_switches_at_start: dict[str, Any] = {}
_programs: list[Any] = []
_float_modes: list[bytes] = []  # the one that `ti.init` has set


class TaichiSession(Session):
    """`real` is the cell's float type. `array(name, vector=True)` makes the last axis a Taichi vector.

    A subclass that unsets `has_fields` hands its variants ndarrays in their place. `may_switch` is false
    in a cell that measures a variant without the compiler switches that it asks for.
    """

    arch: str
    multiprocessors: int  # on a GPU
    has_fields = True

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        super().__init__(job, algorithm, problem)
        shapes = [*map(np.shape, self.inputs.values()), *(shape for shape, _ in self.outputs.values())]
        if any(np.prod(shape) > _MOST_ELEMENTS for shape in shapes):
            raise Skip(f"Taichi's 32-bit indices do not reach beyond {_MOST_ELEMENTS:,} elements")
        if np.dtype(problem.dtype).kind not in "fiu":
            raise Skip(f"Taichi has no {problem.type_name}")
        self.real = to_taichi_type(problem.dtype)
        self._default_fp = ti.f64 if problem.width == 64 else ti.f32
        self.may_switch: bool = job.options.get("switches", True)
        most_kept_bytes = int(_KEPT_SHARE_OF_MEMORY * job.details.get("memory_bytes", 0))
        self._fields = Fields(digest(self.data.key), most_kept_bytes, addressable=self.arch != "vulkan")
        self._forget_variant()
        if not _switches_at_start:
            self._start()
        set_float_mode(_float_modes[0])

    def _forget_variant(self) -> None:
        self._forget_arrays()
        self._named_fields: dict[str, tuple[Placed, np.ndarray, Layout | None, Layout | None]] = {}
        self._stand_ins: list[tuple[Any, Any]] = []  # each with its annotation
        self._storage: set[str] = set()
        self._fields.end()

    def _start(self) -> None:
        """Once in a process. The cells that share one have the same width, cores, profiler and fast math."""
        wanted, job = getattr(ti, self.arch), self.job
        thread_count, new_threads = len(cpus.choose(job.cell.cores)), NewThreads()
        ti.init(
            arch=wanted,
            enable_fallback=False,
            offline_cache=False,
            default_fp=self._default_fp,
            fast_math=self.fast_math,
            cpu_max_num_threads=thread_count,
            kernel_profiler=job.cell.timing == "kernel" and self.arch != "cuda",
            **job.options.get("taichi_init", {}),
        )
        config = ti.lang.impl.current_cfg()
        if config.arch != wanted:
            raise Skip(f"Taichi cannot use {self.arch} here")
        if self.arch == "cpu":
            # The earlier ones compile, which the cells of a sweep would then all do on the same few CPUs.
            bind_threads(new_threads.oldest_first()[-thread_count:])
        elif job.computes_on_cpu:
            bind_threads(new_threads.oldest_first())
        _switches_at_start.update({name: getattr(config, name) for name in dir(config) if name[0] != "_"})
        _programs.append(ti.lang.impl.get_runtime().prog)
        _float_modes.append(float_mode())

    def array(
        self, name: str, pack: Layout | None = None, unpack: Layout | None = None, **options: Any
    ) -> Any:
        if name in self._named_fields:
            raise RuntimeError(f"'{name}' is a field already, so it cannot be an ndarray too")
        self._storage.add("ndarray")
        return super().array(name, pack, unpack, **options)

    def scratch(self, shape: int | tuple[int, ...], dtype: Any = None, **options: Any) -> Any:
        self._storage.add("ndarray")
        return super().scratch(shape, dtype, **options)

    def field(
        self, name: str, pack: Layout | None = None, unpack: Layout | None = None, **options: bool
    ) -> Any:
        """As `array`, but a `ti.field`. With `vector` or `matrix`, the last axes make up its elements.

        It gets its values in `load_fields`.
        """
        if name not in self._named_fields:
            started = turns.clock()
            host = self._packed(name, pack)
            self.transfer_s += turns.clock() - started
            if not self._can_be_field(host.shape, host.dtype, options):
                array = self.array(name, pack, unpack, **options)
                return self._stand_in(array, host.shape, host.dtype, options)
            if self.is_bound(name):
                raise RuntimeError(f"'{name}' is an ndarray already, so it cannot be a field too")
            self._named_fields[name] = self._place(host.shape, host.dtype, name, options), host, pack, unpack
        return self._named_fields[name][0].field

    def scratch_field(self, shape: int | tuple[int, ...], dtype: Any = None, **options: bool) -> Any:
        """As `scratch`, but a `ti.field`."""
        shape, dtype = (shape,) if isinstance(shape, int) else shape, np.dtype(dtype or self.dtype)
        if not self._can_be_field(shape, dtype, options):
            return self._stand_in(self.scratch(shape, dtype, **options), shape, dtype, options)
        return self._place(shape, dtype, f"a scratch field of shape {shape}", options).field

    def type_of(self, field: Any) -> Any:
        """The annotation of a kernel's parameter that takes this field or ndarray."""
        usual = ti.template() if isinstance(field, ti.Field) else ti.types.ndarray()
        return next((kind for array, kind in self._stand_ins if array is field), usual)

    def _can_be_field(self, shape: tuple[int, ...], dtype: np.dtype, options: dict[str, bool]) -> bool:
        return self.has_fields

    def _stand_in(self, array: Any, shape: tuple[int, ...], dtype: np.dtype, options: dict[str, bool]) -> Any:
        element, axes = element_type(shape, dtype, **options)
        self._stand_ins.append((array, ti.types.ndarray(element, ndim=len(axes))))
        return array

    def _place(self, shape: tuple[int, ...], dtype: np.dtype, label: str, options: dict[str, bool]) -> Placed:
        self._storage.add("field")
        if label not in self.inputs and label not in self.outputs:
            self._scratch_bytes += int(np.prod(shape)) * dtype.itemsize
        placed = self._fields.place(shape, dtype, label, **options)
        if placed.address:
            self._fill(self._memory_of(placed), 0)
        return placed

    def load_fields(self) -> None:
        """Put the spec's values into the fields. This happens by itself once the variant has returned."""
        started = turns.clock()
        for placed in self._fields.locate():
            self._allocating = placed.label
            self._guard_field(placed)
        for name, (placed, host, pack, unpack) in self._named_fields.items():
            if not self.is_bound(name):
                self._bind(name, self._memory_of(placed), host, pack, unpack)
        self.transfer_s += turns.clock() - started

    def _guard_field(self, placed: Placed) -> None:
        raise NotImplementedError

    def _memory_of(self, placed: Placed) -> Any:
        """What `_upload`, `_download` and `_fill` get for this field."""
        return placed

    def _build(self, file: str, function: str, tuning: dict[str, Any]) -> Call:
        self._restore_switches()
        self._forget_variant()
        # Taichi reuses a kernel that it has compiled, by a hash that has this seed but not every switch.
        variant = digest([self.data.key, self.job.sources, file, function, tuning, self.may_switch])
        ti.lang.impl.current_cfg().random_seed = int(variant[:7], 16)
        self._fields.begin(variant)
        call = super()._build(file, function, tuning)
        if not self.may_switch:  # those that the variant has set without the session
            self._restore_switches(but=_NO_SWITCHES)
        self.load_fields()
        return call

    @staticmethod
    def _changed_switches(but: tuple[str, ...]) -> dict[str, Any]:
        config = ti.lang.impl.current_cfg()
        now = {name: getattr(config, name) for name in _switches_at_start if name not in but}
        return {name: value for name, value in now.items() if value != _switches_at_start[name]}

    def _restore_switches(self, but: tuple[str, ...] = ()) -> None:
        for name in self._changed_switches(but):
            setattr(ti.lang.impl.current_cfg(), name, _switches_at_start[name])

    def _switch(self, name: str, value: int) -> None:
        if self.may_switch:
            setattr(ti.lang.impl.current_cfg(), name, value)

    def provenance(self) -> dict[str, Any]:
        switches = {
            name: value if isinstance(value, int | float) else str(value)
            for name, value in self._changed_switches(but=_NO_SWITCHES).items()
        }
        return super().provenance() | {"storage": " and ".join(sorted(self._storage)), "switches": switches}

    def release(self) -> bool:
        runtime = ti.lang.impl.get_runtime()
        # A variant may have started Taichi anew, or made fields of its own, which cannot be freed.
        if [runtime.prog] != _programs or not can_start_afresh():
            return False
        self._restore_switches()
        self._forget_variant()
        runtime.kernels.clear()
        gc.collect()
        self.synchronize()
        set_float_mode(None)
        return (runtime.default_fp, runtime.default_ip) == (self._default_fp, ti.i32)

    def launch_whole_grids(self) -> None:
        """On CUDA, launch a thread per iteration, not a grid-stride loop.

        Every parallel loop of the variant needs constant bounds: any other launches a million blocks.
        """
        if self.arch == "cuda":
            self._switch("saturating_grid_dim", _MOST_BLOCKS)

    def split_loops_as_written(self) -> None:
        """On the CPU, hand out `block_dim` iterations at a time; Taichi's own chunks hold at least 512."""
        self._switch("make_cpu_multithreading_loop", False)

    def keep_vectors(self) -> None:
        """On the CPU and CUDA, load, compute and store a Taichi vector whole, not element by element."""
        if self.arch != "vulkan":
            self._switch("real_matrix_scalarize", False)

    def skip_own_optimiser(self) -> None:
        """Leave optimising to LLVM or the driver. Taichi's own passes are slow on long unrolled kernels."""
        self._switch("advanced_optimization", False)

    def require_float_atomics(self) -> None:
        """Skip the cell where Taichi has no atomic add for its floats."""
        if self.arch == "vulkan" and self.problem.width == 64:
            raise Skip("Taichi has no float64 atomic add on Vulkan")

    def synchronize(self) -> None:
        ti.sync()

    def kernel_timer(self) -> Timer:
        def timed(call: Call) -> float:
            ti.sync()
            ti.profiler.clear_kernel_profiler_info()
            call()
            ti.sync()
            return ti.profiler.get_kernel_profiler_total_time()

        return timed

    def coverage(self, call: Call) -> Coverage | None:
        """Launching and waiting count as seen, since they are no work of the variant's own."""
        in_taichi: list[float] = []

        def timed(method: Callable[..., Any]) -> Callable[..., Any]:
            def method_with_clock(*arguments: Any, **named: Any) -> Any:
                started = time.perf_counter()
                result = method(*arguments, **named)
                in_taichi.append(time.perf_counter() - started)
                return result

            return method_with_clock

        kernel, runtime = ti.lang.kernel_impl.Kernel, ti.lang.impl.PyTaichi
        with (
            replaced(kernel, "__call__", timed(kernel.__call__)),
            replaced(runtime, "sync", timed(runtime.sync)),
        ):
            started = time.perf_counter()
            call()
            ti.sync()
            whole_s = time.perf_counter() - started
        if len(in_taichi) == 1:
            raise Skip("the call launches no Taichi kernel, so only timing=[external] can time it")
        return Coverage(sum(in_taichi), whole_s - sum(in_taichi))

    def empty_call(self) -> Call:
        self._restore_switches()  # the seed too, so that a process compiles this kernel once

        @ti.kernel
        def touch(one: ti.types.ndarray()):  # type: ignore[no-untyped-def, valid-type]
            for i in range(1):
                one[i] = 0

        one = self.scratch(1, np.float32)
        return lambda: touch(one)


class TaichiCpuSession(TaichiSession, HostSession):
    """Kernels take the same aligned NumPy arrays as C does; Taichi reads them in place."""

    arch = "cpu"
    timer_tick_s = 1e-6

    def _guard_field(self, placed: Placed) -> None:
        for side, address, length in placed.guards:
            guard = _host_bytes(address, length)
            guard.fill(GUARD_VALUE)
            self._guard(side, guard.view)

    def _memory_of(self, placed: Placed) -> np.ndarray:
        return _host_bytes(placed.address, placed.nbytes).view(placed.dtype).reshape(placed.shape)


def _host_bytes(address: int, length: int) -> np.ndarray:
    return np.ctypeslib.as_array(ctypes.cast(address, ctypes.POINTER(ctypes.c_uint8)), (length,))


def _form(device: Any) -> tuple[tuple[int, ...], Any]:
    """The shape and type of a field or an ndarray, as NumPy has them."""
    if isinstance(device, Placed):
        return device.shape, device.dtype
    return device.arr.total_shape(), to_numpy_type(device.dtype)


class _TaichiGpuSession(TaichiSession):
    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype, **options: Any) -> Any:
        return ti.ndarray(*element_type(shape, dtype, **options))

    def _upload(self, device: Any, host: np.ndarray) -> None:
        (device.field if isinstance(device, Placed) else device).from_numpy(host)

    def _download(self, device: Any) -> np.ndarray:
        return (device.field if isinstance(device, Placed) else device).to_numpy()

    def _fill(self, device: Any, value: float) -> None:
        # Taichi's `fill` takes no whole number beyond 32 signed bits, and on a field it is one more kernel.
        if isinstance(device, Placed) or value > np.iinfo(np.int32).max:
            shape, dtype = _form(device)
            self._upload(device, np.full(shape, value, dtype))
        else:
            device.fill(value)


class TaichiCudaSession(_TaichiGpuSession, CudaDeviceSession):
    arch = "cuda"
    synchronize = CudaDeviceSession.synchronize
    kernel_timer = CudaDeviceSession.kernel_timer
    coverage = CudaDeviceSession.coverage

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        if job.cell.timing == "external":
            detach_cupti()
        super().__init__(job, algorithm, problem)

    # Taichi would compile a kernel for each copy, and stage the data in a second device buffer.
    def _upload(self, device: Any, host: np.ndarray) -> None:
        cuda_driver.upload(self._address(device), host.ctypes.data, host.nbytes)

    def _download(self, device: Any) -> np.ndarray:
        host = mapped_empty(*_form(device))
        cuda_driver.download(host.ctypes.data, self._address(device), host.nbytes)
        return host

    def _fill(self, device: Any, value: float) -> None:
        shape, dtype = _form(device)
        length = int(np.prod(shape)) * np.dtype(dtype).itemsize
        if value == 0 or np.isnan(value):  # all ones are a NaN at every width
            cuda_driver.fill_bytes(self._address(device), 0 if value == 0 else 0xFF, length)
        elif np.dtype(dtype).itemsize == 4:
            cuda_driver.fill_words(
                self._address(device), int(np.array(value, dtype).view(np.uint32)), length // 4
            )
        else:
            super()._fill(device, value)

    def _guard_field(self, placed: Placed) -> None:
        for side, address, length in placed.guards:
            self._guard_range(side, address, length, placed)

    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype, **options: Any) -> Any:
        """Taichi cannot show a kernel part of an array, so the guards are its padding and what follows."""
        device, after = super()._allocate(shape, dtype, **options), ti.ndarray(ti.u8, GUARD_BYTES)
        length = int(np.prod(shape)) * dtype.itemsize
        end, padding = self._address(device) + length, -length % _PAGE_BYTES
        # Two guards, since the driver refuses a range that spans allocations.
        if padding:
            self._guard_range("end", end, padding, device)
        if self._address(after) == end + padding:
            self._guard_range("end", end + padding, GUARD_BYTES, after)
        return device

    def release(self) -> bool:
        return super().release() and self._is_context_as_before()

    def _address(self, device: Any) -> int:
        if isinstance(device, Placed):
            return device.address
        return ti.lang.impl.get_runtime().prog.get_ndarray_data_ptr_as_int(device.arr)


class TaichiVulkanSession(_TaichiGpuSession):
    arch = "vulkan"
    multiprocessors = _ASSUMED_MULTIPROCESSORS

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        if problem.width == 64 and not job.details["float64"]:
            raise Skip("this Vulkan device has no float64")
        # Otherwise Taichi picks a device itself, maybe not the one that the shard names.
        os.environ["TI_VISIBLE_DEVICE"] = str(job.details["index"])
        super().__init__(job, algorithm, problem)
        self.software: bool = job.details["software"]
        self.cache_bytes = cpus.cache_bytes(cpus.ALLOWED) if self.software else _ASSUMED_GPU_CACHE_BYTES

    def _forget_variant(self) -> None:
        super()._forget_variant()
        self._evict: Call | None = None
        self._backed_up_bytes = 0
        self._refills: dict[tuple[int, str], Call] = {}  # by a field's `id` and the value

    def _evicting_call(self) -> Call:
        """It only reads, because the kernel would pay for writing back whatever it had written."""

        @ti.kernel
        def read(zeros: ti.types.ndarray()):  # type: ignore[no-untyped-def, valid-type]
            for i in zeros:
                if zeros[i] != 0:
                    zeros[i] = 0

        zeros = Session.scratch(self, self.cache_bytes // 4, np.int32)
        return lambda: read(zeros)

    def flush_cache(self) -> None:
        if not self._evict:
            self._evict = CpuFlush(cpus.ALLOWED, self.cache_bytes) if self.software else self._evicting_call()
        self._evict()

    def _fill(self, device: Any, value: float) -> None:
        if refill := self._refills.get((id(device), repr(value))):
            refill()
            return
        super()._fill(device, value)
        ti.sync()  # with the profiler on, two fills in a row can crash the driver unless the first has ended
        if isinstance(device, Placed) and (refill := self._copy_on_device(device)):
            self._refills[id(device), repr(value)] = refill

    def _back_up(self, device: Any, host: np.ndarray) -> Call:
        return self._copy_on_device(device) or super()._back_up(device, host)

    def _copy_on_device(self, device: Any) -> Call | None:
        """Returns a call that restores what `device` holds now, unless the variant may need the room."""
        shape, dtype = _form(device)
        length = int(np.prod(shape)) * np.dtype(dtype).itemsize
        if ROOM_FOR_BACKUP * (self._backed_up_bytes + length) > self.job.details["memory_bytes"]:
            return None
        self._backed_up_bytes += length
        return back_up(device.field if isinstance(device, Placed) else device, shape, dtype)

    def _require_buffer(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        length, limit = int(np.prod(shape)) * dtype.itemsize, self.job.details["buffer_bytes"]
        if length > limit:
            raise Skip(f"an array of {length:,} bytes exceeds this Vulkan device's limit of {limit:,}")

    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype, **options: Any) -> Any:
        self._require_buffer(shape, dtype)
        return super()._allocate(shape, dtype, **options)

    def _can_be_field(self, shape: tuple[int, ...], dtype: np.dtype, options: dict[str, bool]) -> bool:
        """A loop over a field takes a thread for each element; one over an ndarray shares them out."""
        self._require_buffer(shape, dtype)
        groups = self.job.details["most_groups"]
        threads = groups * ti.lang.impl.current_cfg().default_gpu_block_dim
        return self.has_fields and int(np.prod(element_type(shape, dtype, **options)[1])) <= threads
