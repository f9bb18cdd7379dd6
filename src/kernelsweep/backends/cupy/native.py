"""The `cuda` back end's kernels, launched through the driver's API by a host program."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep.backends.cupy import CompilesCuda
from kernelsweep.backends.native.build import Host
from kernelsweep.backends.native.program import Files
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


class NativeCudaSession(CompilesCuda, NativeCudaDeviceSession):
    """To a variant it looks like `CudaSession`. This process only compiles."""

    host = Host("../native/host/device_cuda.c", "../native/host/launch_cuda.c")

    @property
    def xp(self) -> Any:
        raise CannotReplay("it calls CuPy's functions")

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
        flags = self._add_module(file, flags, defines)
        return _Kernel(self, f"module/{self.modules.index((file, flags))}.cubin", name)

    def _export(self, steps: Sequence[Step]) -> Files:
        used = {step.module for step in steps if isinstance(step, Launch)}
        if not used:
            raise CannotReplay("it launches no kernel from `run.kernel`")
        return {
            name: self.compile_as_cupy(file, flags)[1]
            for index, (file, flags) in enumerate(self.modules)
            if (name := f"module/{index}.cubin") in used
        }

    def _empty_steps(self) -> list[Step]:
        touch, one = (
            self.kernel("touch", str(Path(__file__).with_name("empty.cu"))),
            self.scratch(1, np.float32),
        )
        return self._steps_of(lambda: touch((1,), (1,), (one,)))

    def provenance(self) -> dict[str, Any]:
        return super().provenance() | {"compiler": f"NVRTC {nvrtc.version()}"}
