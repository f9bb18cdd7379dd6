"""The `cuda` back end's kernels, launched through the driver's API by a host program."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep.backends import INCLUDE
from kernelsweep.backends.cupy import cupy
from kernelsweep.backends.native.build import HERE, Host
from kernelsweep.backends.native.program import Files, Program
from kernelsweep.backends.native.recording import (
    Argument,
    ArrayArgument,
    CannotReplay,
    Launch,
    RemoteArray,
    Step,
    Value,
)
from kernelsweep.backends.native.session import NativeCudaDeviceSession
from kernelsweep.toolchain import nvrtc

# What CuPy adds when it compiles, so that both back ends launch the same code.
_AS_CUPY = ("-ftz=true", "--device-as-default-execution-space")


def _argument(value: Any) -> Argument:
    if isinstance(value, RemoteArray):
        return ArrayArgument(value.span)
    if value is None:
        return Value.of(np.uint64(0))
    if isinstance(value, int | float | complex | np.generic | np.ndarray) and np.size(value) == 1:
        return Value.of(np.asarray(value))
    raise CannotReplay("a kernel's argument is no number, and from neither `run.array` nor `run.scratch`")


def _three(extents: Sequence[int]) -> tuple[int, ...]:
    return (*map(int, extents), 1, 1)[:3]


@dataclass(frozen=True)
class _Kernel:
    """Called as CuPy's `RawKernel` is."""

    session: "NativeCudaSession"
    module: str
    name: str

    def __call__(
        self, grid: Sequence[int], block: Sequence[int], args: Sequence[Any], shared_mem: int = 0, **more: Any
    ) -> None:
        for option in more:
            raise CannotReplay(f"a launch has the option `{option}`")
        arguments = tuple(map(_argument, args))
        self.session._record(
            Launch(self.module, self.name, arguments, _three(grid), _three(block), shared_mem)
        )


class NativeCudaSession(NativeCudaDeviceSession):
    """To a variant it looks like `CudaSession`. This process only compiles."""

    host = Host("host/device_cuda.c", "host/launch_cuda.c")
    modules: list[tuple[str, tuple[str, ...]]]

    @property
    def xp(self) -> Any:
        raise CannotReplay("it calls CuPy's functions")

    def _start_program(self) -> Program:
        self.modules = []
        return super()._start_program()

    def kernel(
        self,
        name: str,
        file: str = "cuda.cu",
        *,
        shared_bytes: int = 0,
        flags: tuple[str, ...] = (),
        **defines: Any,
    ) -> _Kernel:
        """The program raises a kernel's limit of shared memory to what its launch asks for."""
        macros = {
            "real": "__half" if self.dtype == np.float16 else self.problem.c_type,
            "WIDTH": self.problem.width,
        }
        flags = ("--std=c++17", *["--use_fast_math"] * self.fast_math, *flags)
        flags += tuple(f"-D{macro}={value}" for macro, value in (macros | defines).items())
        if (file, flags) not in self.modules:
            self.modules.append((file, flags))
        return _Kernel(self, f"module/{self.modules.index((file, flags))}.cubin", name)

    def _cubin(self, path: Path, flags: tuple[str, ...]) -> bytes:
        arch = f"-arch=sm_{self.job.details['major']}{self.job.details['minor']}"
        options = cupy._core.core.assemble_cupy_compiler_options((*flags, f"-I{INCLUDE}"))
        options += ("--pre-include=cuda_fp16.h",) * (self.dtype == np.float16)
        return nvrtc.compile_file(path.resolve(), [*options, *_AS_CUPY, arch])[1]

    def _export(self, steps: Sequence[Step]) -> Files:
        used = {step.module for step in steps if isinstance(step, Launch)}
        if not used:
            raise CannotReplay("it launches no kernel from `run.kernel`")
        return {
            name: self._cubin(self.algorithm.folder / file, flags)
            for index, (file, flags) in enumerate(self.modules)
            if (name := f"module/{index}.cubin") in used
        }

    def _empty_steps(self) -> list[Step]:
        touch, one = self.kernel("touch", str(HERE / "empty.cu")), self.scratch(1, np.float32)
        return self._steps_of(lambda: touch((1,), (1,), (one,)))

    def provenance(self) -> dict[str, Any]:
        flags = [" ".join((file, *flags)) for file, flags in self.modules]
        return super().provenance() | {"compiler": f"NVRTC {nvrtc.version()}", "flags": flags}
