"""Taichi ahead of time: a variant's kernels are exported, and launched through Taichi's C API.

Taichi's public `add_kernel` exports a kernel's last instance, not the one named, and works only before any
launch. So this uses the builder under it, and takes the instances from a call whose launches are held back.
"""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep.backends.native import libraries
from kernelsweep.backends.native.build import Host
from kernelsweep.backends.native.program import Files, Program
from kernelsweep.backends.native.recording import (
    Argument,
    ArrayArgument,
    CannotReplay,
    Clear,
    Launch,
    RemoteArray,
    Step,
    Value,
)
from kernelsweep.backends.native.session import (
    EVICT,
    NativeCudaDeviceSession,
    NativeHostSession,
    NativeSession,
    Replay,
)
from kernelsweep.backends.session import GUARD_BYTES
from kernelsweep.backends.taichi import TaichiSession, TaichiVulkanSession, ti
from kernelsweep.backends.taichi.fields import can_start_afresh, element_type
from kernelsweep.core.cell import Job
from kernelsweep.core.errors import Skip
from kernelsweep.core.files import files_under
from kernelsweep.core.patching import replaced
from kernelsweep.core.spec import Kernels
from kernelsweep.plugin import Call, Problem

_declare_scalar = ti.lang.kernel_arguments.decl_scalar_arg


def _number_type(annotation: Any) -> np.dtype:
    return np.dtype(ti.lang.util.to_numpy_type(ti.lang.util.cook_dtype(annotation)))


def _declare_in_halves(annotation: Any, name: str, depth: int) -> Any:
    """The C API passes 32 bits at most, and a float32 given for a float64 is read as garbage, unnoticed."""
    is_number = id(annotation) in ti.types.primitive_types.type_ids
    is_of_kernel = isinstance(ti.lang.impl.get_runtime().compiling_callable, ti._lib.core.Kernel)
    if not (is_number and is_of_kernel) or _number_type(annotation).itemsize != 8:
        return _declare_scalar(annotation, name, depth)
    low, high = (
        ti.cast(_declare_scalar(ti.u32, f"{name}_{half}", depth), ti.u64) for half in ("low", "high")
    )
    return ti.bit_cast(low | high << 32, annotation)


def _arguments(parameter: Any, value: Any) -> list[Argument]:
    """What the C API is given for one of a kernel's parameters."""
    kind = parameter.annotation
    if isinstance(kind, ti.template):
        return []
    if isinstance(kind, ti.types.ndarray):
        if not isinstance(value, RemoteArray):
            raise CannotReplay(f"the array `{parameter.name}` is from neither `run.array` nor `run.scratch`")
        axes = ti.lang.kernel_impl.TaichiCallableTemplateMapper.extract_arg(value, kind, parameter.name)[1]
        return [ArrayArgument(value.span, value.shape[:axes])]
    if id(kind) not in ti.types.primitive_types.type_ids or _number_type(kind).itemsize < 4:
        raise CannotReplay(f"the parameter `{parameter.name}` is no array, and no number of 32 or 64 bits")
    whole = Value.of(np.array(value).astype(_number_type(kind)))
    return [Value(whole.content[at : at + 4], whole.is_integer) for at in range(0, len(whole.content), 4)]


class _TypedArray(RemoteArray, ti.Ndarray):
    """As on a GPU from Python, it brings its element type, and its shape leaves the element's axes out."""

    __getitem__ = from_numpy = to_numpy = copy_from = RemoteArray._refuse

    def __init__(self, array: RemoteArray, **options: bool) -> None:
        super().__init__(array.span.buffer, array.span.offset, array.layout, array._record)
        element, self.shape = element_type(array.shape, array.dtype, **options)
        self.element_type = getattr(element, "tensor_type", element)
        self.dtype, self.grad = ti.lang.util.to_taichi_type(array.dtype), None


class TaichiAotSession(NativeSession, TaichiSession):
    """The C API cannot reach a field's memory, so variants get ndarrays in their place."""

    has_fields = False
    _module = "module"
    _instances: dict[str, Any]  # by their names in the module

    def _variables(self) -> dict[str, str]:
        return {"TI_LIB_DIR": str(libraries.taichi_folder() / "runtime")}

    def _start_program(self) -> Program:
        self._module, self._instances = "module", {}
        program = super()._start_program()
        if self.job.computes_on_cpu:
            program.do("bind")
        return program

    def _hold_back(self, kernel: Any, instance: Any, *values: Any) -> None:
        if kernel.return_type:
            raise CannotReplay(f"the kernel `{kernel.func.__name__}` returns a value")
        if not can_start_afresh():
            raise CannotReplay("it has fields that are not from `run.field` or `run.scratch_field`")
        names = [name for name, known in self._instances.items() if known is instance]
        name = names[0] if names else f"{kernel.func.__name__}_{len(self._instances)}"
        self._instances[name] = instance
        arguments = (
            each for pair in zip(kernel.arguments, values, strict=True) for each in _arguments(*pair)
        )
        self._record(Launch(self._module, name, tuple(arguments)))

    @contextmanager
    def _recording(self) -> Iterator[None]:
        with (
            replaced(ti.lang.kernel_impl.Kernel, "launch_kernel", lambda *all_: self._hold_back(*all_)),
            replaced(ti.lang.kernel_arguments, "decl_scalar_arg", _declare_in_halves),
        ):
            yield

    def _capabilities(self) -> list[str]:
        return []

    def _export(self, steps: Sequence[Step]) -> Files:
        if not (names := dict.fromkeys(step.kernel for step in steps if isinstance(step, Launch))):
            raise CannotReplay("it launches no kernel")
        program = ti.lang.impl.get_runtime().prog
        builder = program.make_aot_module_builder(program.config().arch, self._capabilities())
        for name in names:
            builder.add(name, self._instances[name])
        with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
            builder.dump(folder, "")
            files = files_under(Path(folder))
            return {f"{self._module}/{name}": path.read_bytes() for name, path in files.items()}

    def _empty_steps(self) -> list[Step]:
        self._module = "empty"
        return self._steps_of(TaichiSession.empty_call(self))

    def release(self) -> bool:
        self._instances = {}
        return super().release() and TaichiSession.release(self)


class TaichiAotCpuSession(TaichiAotSession, NativeHostSession):
    arch = "cpu"
    host = Host("../native/host/device_cpu.c", "../native/host/launch_taichi.c", links_taichi=True)


class _TaichiAotGpuSession(TaichiAotSession):
    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype, **options: Any) -> Any:
        return _TypedArray(super()._allocate(shape, dtype), **options)


class TaichiAotCudaSession(_TaichiAotGpuSession, NativeCudaDeviceSession):
    arch = "cuda"
    host = Host("../native/host/device_cuda.c", "../native/host/launch_taichi.c", links_taichi=True)

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        if job.details["compute_mode"]:
            raise Skip("this GPU admits one process at a time, and exporting holds it while the program runs")
        if not algorithm.spec.fast_math:
            raise CannotReplay("its spec turns fast math off, and Taichi's C API makes PTX with it on")
        super().__init__(job, algorithm, problem)


class TaichiAotVulkanSession(_TaichiAotGpuSession, TaichiVulkanSession):
    host = Host("../native/host/device_vulkan.c", "../native/host/launch_taichi.c", links_taichi=True)
    has_start_guards = False  # a kernel gets a buffer from its start

    def _device_index(self) -> int:
        return self.job.details["index"]

    def _capabilities(self) -> list[str]:
        """The device's own, as a kernel gets them from Python. The program tells them by number."""
        header = (libraries.taichi_folder() / "include" / "taichi" / "taichi_core.h").read_text()
        names = {number: name.lower() for name, number in re.findall(r"TI_CAPABILITY_(\w+) = (\d+),", header)}
        levels = (pair.partition("=") for pair in self.program.greeting.split())
        return [f"{names[number]}={level}" for number, _, level in levels]

    def _record(self, step: Step) -> None:
        if isinstance(step, Clear):
            raise CannotReplay("it fills an array outside its kernels, which the C API cannot do on Vulkan")
        super()._record(step)

    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype, **options: Any) -> Any:
        self._require_buffer(shape, dtype)
        return super()._allocate(shape, dtype, **options)

    def _end_guard_bytes(self, length: int) -> int:
        return min(GUARD_BYTES, self.job.details["buffer_bytes"] - length)

    def _evicting_call(self) -> Call:
        self._module = "evict"
        steps = self._steps_of(super()._evicting_call())
        self.program.load(self._export(steps), {EVICT: steps})
        return Replay(self.program, EVICT)
