"""CuPy's library calls, and our own CUDA kernels compiled with NVRTC and launched through CuPy."""

import gc
import os
import sys
from contextlib import ExitStack
from typing import Any

import numpy as np

from kernelsweep.backends import INCLUDE
from kernelsweep.backends.session import GUARD_BYTES, CudaDeviceSession, Session
from kernelsweep.core.cell import Job
from kernelsweep.core.dtypes import is_ml_float
from kernelsweep.core.patching import replaced
from kernelsweep.core.spec import Kernels
from kernelsweep.measure import sharing
from kernelsweep.measure.arrays import mapped_empty
from kernelsweep.plugin import Call, Problem
from kernelsweep.toolchain import nvrtc

os.environ |= {"CUPY_ACCELERATORS": "cub"}

import cupy

_DEFAULT_SHARED_BYTES = 48 << 10
_LIBRARIES = {f"cupy_backends.cuda.libs.{name}" for name in ("cublas", "cusolver", "cusparse", "curand")}
_LOADED_AT_START = _LIBRARIES & sys.modules.keys()


def stored_as(dtype: np.dtype) -> np.dtype:
    """CuPy has no 8-bit floats, so it holds their bits."""
    return np.dtype(np.uint8) if is_ml_float(dtype) and dtype.itemsize == 1 else dtype


class CupySession(CudaDeviceSession):
    xp: Any = cupy

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        super().__init__(job, algorithm, problem)
        cupy.cuda.Device(0).use()
        cupy.cuda.runtime.deviceSynchronize()

    def empty_call(self) -> Call:
        one = cupy.empty(1, np.float32)
        return lambda: one.fill(1)

    def provenance(self) -> dict[str, Any]:
        version = ".".join(map(str, cupy.cuda.nvrtc.getVersion()))
        return super().provenance() | {"compiler": f"NVRTC {version}"}

    def release(self) -> bool:
        self._forget_arrays()
        cupy.clear_memo()  # with the modules goes their global memory
        gc.collect()
        cupy.cuda.Stream.null.use()
        pool = cupy.get_default_memory_pool()
        cupy.cuda.set_allocator(pool.malloc)
        pool.set_limit(size=0)
        pool.free_all_blocks()
        cupy.get_default_pinned_memory_pool().free_all_blocks()
        # A library's handle keeps its settings, such as cuBLAS's math mode, which would reach a timing.
        has_handles = bool((_LIBRARIES & sys.modules.keys()) - _LOADED_AT_START)
        return not (has_handles and self.job.is_timed) and self._is_context_as_before()

    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype, **options: Any) -> Any:
        length = int(np.prod(shape)) * dtype.itemsize
        raw = cupy.empty(length + 2 * GUARD_BYTES, np.uint8)
        return self._guard_both_ends(raw, length).view(stored_as(dtype)).reshape(shape)

    def _address(self, device: Any) -> int | None:
        return device.data.ptr

    def _upload(self, device: Any, host: np.ndarray) -> None:
        device.set(host.view(device.dtype))

    def _fill(self, device: Any, value: float) -> None:
        """All ones are a NaN in each of the narrow floats."""
        if device.itemsize < 4 and np.isnan(value):
            device.view(f"i{device.itemsize}").fill(-1)
        else:
            device.fill(value)

    def _download(self, device: Any) -> np.ndarray:
        return device.get(out=mapped_empty(device.shape, device.dtype))


class _RunCache:
    """In place of CuPy's disk cache, which would hide the compile time and misses edits to included files."""

    def load(self, name: str) -> bytes | None:
        return sharing.find(["cubin", name])

    def save(self, name: str, cubin: bytes, source: str) -> None:
        sharing.keep(["cubin", name], cubin)


def _own_architecture(flags: tuple[str, ...]) -> str:
    """A variant's flag such as `-arch=sm_90a`, which Hopper's own instructions need."""
    return next((flag for flag in flags if flag.startswith(("-arch=", "--gpu-architecture="))), "")


class CompilesCuda(Session):
    """What launching from Python and launching natively share, so that both run the same code.

    `modules` lists the (file, NVRTC flags) that the current variant asked for.
    """

    modules: list[tuple[str, tuple[str, ...]]]

    def _build(self, file: str, function: str, tuning: dict[str, Any]) -> Call:
        self.modules = []
        return super()._build(file, function, tuning)

    def _add_module(self, file: str, own_flags: tuple[str, ...], defines: dict[str, Any]) -> tuple[str, ...]:
        """Returns all its flags."""
        flags = nvrtc.kernel_flags(self.problem, self.fast_math, own_flags, defines)
        if (file, flags) not in self.modules:
            self.modules.append((file, flags))
        return flags

    def compile_as_cupy(self, file: str, flags: tuple[str, ...]) -> tuple[str, bytes]:
        """The PTX and the cubin, which CuPy itself does not hand out."""
        options = [
            *cupy._core.core.assemble_cupy_compiler_options((*flags, f"-I{INCLUDE}")),
            nvrtc.FLUSH_TO_ZERO,
            "--device-as-default-execution-space",
        ]
        if not _own_architecture(flags):
            options.append(f"-arch=sm_{self.job.details['major']}{self.job.details['minor']}")
        return nvrtc.compile_file((self.algorithm.folder / file).resolve(), options)

    def provenance(self) -> dict[str, Any]:
        return super().provenance() | {"flags": [" ".join((file, *flags)) for file, flags in self.modules]}


class CudaSession(CompilesCuda, CupySession):
    def _module(self, file: str = "cuda.cu", *, flags: tuple[str, ...] = (), **defines: Any) -> Any:
        flags = self._add_module(file, flags, defines)
        path = self.algorithm.folder / file
        # CuPy compiles from a temporary folder, so includes need the full path.
        options = (*flags, f"-I{path.parent.resolve()}", f"-I{INCLUDE}")
        module = cupy.RawModule(code=path.read_text(), options=options)
        compiler = cupy.cuda.compiler
        with ExitStack() as changes:
            changes.callback(compiler._set_kernel_cache_backend, compiler._kernel_cache_backend)
            compiler._set_kernel_cache_backend(_RunCache())
            if own := _own_architecture(flags):  # CuPy would put the card's plain one after it
                changes.enter_context(
                    replaced(compiler, "_get_arch_for_options_for_nvrtc", lambda arch=None: (own, "cubin"))
                )
            module.compile()
        return module

    def kernel(self, name: str, file: str = "cuda.cu", *, shared_bytes: int = 0, **options: Any) -> Any:
        """Compile an `extern "C"` kernel. `real`, `WIDTH` and each option but `flags` become macros."""
        kernel = self._module(file, **options).get_function(name)
        if shared_bytes > _DEFAULT_SHARED_BYTES:
            kernel.max_dynamic_shared_size_bytes = shared_bytes
        return kernel
