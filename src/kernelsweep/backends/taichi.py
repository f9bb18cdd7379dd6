"""Taichi on the CPU, on CUDA and on Vulkan."""

import gc
import os
from functools import cached_property
from typing import Any

import numpy as np

from kernelsweep.backends.session import GUARD_BYTES, CudaDeviceSession, HostSession, Session
from kernelsweep.core.cell import Job
from kernelsweep.core.errors import Skip
from kernelsweep.core.files import digest
from kernelsweep.core.spec import Kernels
from kernelsweep.machine import cpus
from kernelsweep.measure.flush import CpuFlush
from kernelsweep.measure.timers import Timer
from kernelsweep.plugin import Arrays, Call, Problem
from kernelsweep.toolchain import cuda_driver

# TI_ARCH and its kin override ti.init's arguments, and the version check uses the network.
for _name in [name for name in os.environ if name.startswith("TI_")]:
    del os.environ[_name]
os.environ |= {"TI_SKIP_VERSION_CHECK": "ON", "ENABLE_TAICHI_HEADER_PRINT": "False"}

import taichi as ti  # noqa: E402
from taichi.lang.util import to_numpy_type, to_taichi_type  # noqa: E402

# Vulkan does not tell a cache's size; this is the largest L2 among today's GPUs.
_ASSUMED_GPU_CACHE_BYTES = 128 << 20
# Taichi numbers threads with 32 bits.
_MOST_BLOCKS = 1 << 20
# CUDA starts every allocation at a multiple of this.
_ALLOCATION_BYTES = 256
# It indexes arrays with 31 bits; the rest is room for a variant's padding.
_MOST_ELEMENTS = (1 << 31) - (1 << 27)


_switches_at_start: dict[str, Any] = {}
_programs: list[Any] = []


class TaichiSession(Session):
    """`real` is the cell's float type. `array(name, vector=True)` makes the last axis a Taichi vector."""

    arch: str

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        super().__init__(job, algorithm, problem)
        shapes = [*map(np.shape, self.inputs.values()), *(shape for shape, _ in self.outputs.values())]
        if any(np.prod(shape) > _MOST_ELEMENTS for shape in shapes):
            raise Skip(f"Taichi's 32-bit indices do not reach beyond {_MOST_ELEMENTS:,} elements")
        self.real = ti.f32 if problem.width == 32 else ti.f64
        if not _switches_at_start:
            self._start()

    def _start(self) -> None:
        """Once in a process. The cells that share one have the same width, cores, timer and fast math."""
        wanted, job = getattr(ti, self.arch), self.job
        ti.init(
            arch=wanted,
            enable_fallback=False,
            offline_cache=False,
            default_fp=self.real,
            fast_math=self.fast_math,
            cpu_max_num_threads=len(cpus.choose(job.cell.cores)),
            kernel_profiler=job.cell.timing == "kernel" and self.arch != "cuda",
            **job.options.get("taichi_init", {}),
        )
        config = ti.lang.impl.current_cfg()
        if config.arch != wanted:
            raise Skip(f"Taichi cannot use {self.arch} here")
        _switches_at_start.update({name: getattr(config, name) for name in dir(config) if name[0] != "_"})
        _programs.append(ti.lang.impl.get_runtime().prog)

    def _build(self, file: str, function: str, tuning: dict[str, Any]) -> Call:
        self._restore_switches()
        # Taichi reuses a kernel that it has compiled, by a hash that has this seed but not every switch.
        variant = digest([self.data.key, self.job.sources, file, function, tuning])
        ti.lang.impl.current_cfg().random_seed = int(variant[:7], 16)
        return super()._build(file, function, tuning)

    @staticmethod
    def _restore_switches() -> None:
        config = ti.lang.impl.current_cfg()
        for name, value in _switches_at_start.items():
            if getattr(config, name) != value:
                setattr(config, name, value)

    def release(self) -> bool:
        runtime = ti.lang.impl.get_runtime()
        # A variant may have started Taichi anew, and fields cannot be freed.
        if [runtime.prog] != _programs or runtime.prog.get_snode_tree_size() > 1 or not ti.root.empty:
            return False
        self.pause_timer()
        self._restore_switches()
        self._bound, self._guards = {}, []
        runtime.kernels.clear()
        gc.collect()
        self.synchronize()
        return (runtime.default_fp, runtime.default_ip) == (self.real, ti.i32)

    def launch_whole_grids(self) -> None:
        """On CUDA, launch a thread per iteration, not a grid-stride loop.

        Every parallel loop of the variant needs constant bounds: any other launches a million blocks.
        """
        if self.arch == "cuda":
            ti.lang.impl.current_cfg().saturating_grid_dim = _MOST_BLOCKS

    def split_loops_as_written(self) -> None:
        """On the CPU, hand out `block_dim` iterations at a time; Taichi's own chunks hold at least 512."""
        ti.lang.impl.current_cfg().make_cpu_multithreading_loop = False

    def keep_vectors(self) -> None:
        """On the CPU and CUDA, load, compute and store a Taichi vector whole, not element by element."""
        if self.arch != "vulkan":
            ti.lang.impl.current_cfg().real_matrix_scalarize = False

    def skip_own_optimiser(self) -> None:
        """Leave optimising to LLVM or the driver. Taichi's own passes are slow on long unrolled kernels."""
        ti.lang.impl.current_cfg().advanced_optimization = False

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

    def empty_call(self) -> Call:
        @ti.kernel
        def touch(one: ti.types.ndarray()):  # type: ignore[no-untyped-def, valid-type]
            for i in range(1):
                one[i] = 0

        one = self.scratch(1, np.float32)
        return lambda: touch(one)


class TaichiCpuSession(TaichiSession, HostSession):
    """Kernels take the same aligned NumPy arrays as C does; Taichi reads them in place."""

    arch = "cpu"


class _TaichiGpuSession(TaichiSession):
    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype, **options: Any) -> Any:
        element = to_taichi_type(dtype)
        if options.get("vector"):
            return ti.Vector.ndarray(shape[-1], element, shape[:-1])
        return ti.ndarray(element, shape)

    def _upload(self, device: Any, host: np.ndarray) -> None:
        device.from_numpy(host)

    def _download(self, device: Any) -> np.ndarray:
        return device.to_numpy()


class TaichiCudaSession(_TaichiGpuSession, CudaDeviceSession):
    arch = "cuda"
    synchronize = CudaDeviceSession.synchronize
    kernel_timer = CudaDeviceSession.kernel_timer

    def results(self) -> Arrays:
        # An earlier candidate's arrays must be freed here: the check's threads have no CUDA context.
        gc.collect()
        return super().results()

    # Taichi would compile a kernel for each copy, and stage the data in a second device buffer.
    def _upload(self, device: Any, host: np.ndarray) -> None:
        cuda_driver.upload(self._address(device), host.ctypes.data, host.nbytes)

    def _download(self, device: Any) -> np.ndarray:
        host = np.empty(device.arr.total_shape(), to_numpy_type(device.dtype))
        cuda_driver.download(host.ctypes.data, self._address(device), host.nbytes)
        return host

    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype, **options: Any) -> Any:
        """Taichi cannot show a kernel part of an array, so the guard is what follows it in the pool."""
        device, after = super()._allocate(shape, dtype, **options), ti.ndarray(ti.u8, GUARD_BYTES)
        end = self._address(device) + int(np.prod(shape)) * dtype.itemsize
        gap = self._address(after) - end
        if length := gap + GUARD_BYTES if 0 <= gap < 2 * _ALLOCATION_BYTES else -end % _ALLOCATION_BYTES:
            self._guard_range("end", end, length, (device, after))
        return device

    def release(self) -> bool:
        return super().release() and self._is_as_roomy_as_before()

    def _address(self, device: Any) -> int:
        return ti.lang.impl.get_runtime().prog.get_ndarray_data_ptr_as_int(device.arr)


class TaichiVulkanSession(_TaichiGpuSession):
    arch = "vulkan"

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        if problem.width == 64 and not job.details["float64"]:
            raise Skip("this Vulkan device has no float64")
        # Otherwise Taichi picks a device itself, maybe not the one that the shard names.
        os.environ["TI_VISIBLE_DEVICE"] = str(job.details["index"])
        super().__init__(job, algorithm, problem)
        self.software: bool = job.details["software"]
        self.cache_bytes = cpus.cache_bytes(cpus.ALLOWED) if self.software else _ASSUMED_GPU_CACHE_BYTES

    @cached_property
    def _flush(self) -> Call:
        if self.software:
            return CpuFlush(cpus.ALLOWED, self.cache_bytes)
        filler = self.scratch(self.cache_bytes // 4, np.float32)
        return lambda: filler.fill(1)

    def flush_cache(self) -> None:
        self._flush()

    def _fill(self, device: Any, value: float) -> None:
        # With the profiler on, two fills in a row can crash the driver unless the first has ended.
        device.fill(value)
        ti.sync()

    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype, **options: Any) -> Any:
        length, limit = int(np.prod(shape)) * dtype.itemsize, self.job.details["buffer_bytes"]
        if length > limit:
            raise Skip(f"an array of {length:,} bytes exceeds this Vulkan device's limit of {limit:,}")
        return super()._allocate(shape, dtype, **options)
