"""Triton on an NVIDIA GPU. Kernels take PyTorch's tensors."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import triton
import triton.language as tl
from triton.runtime.cache import triton_key

from kernelsweep.backends.torch import TorchCudaSession
from kernelsweep.core.cell import Job
from kernelsweep.core.spec import Kernels
from kernelsweep.plugin import Call, Problem, Skip


@contextmanager
def empty_cache() -> Iterator[None]:
    """In place of Triton's disk cache, which would hide the compile time."""
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder, triton.knobs.cache.scope():
        triton.knobs.cache.dir = folder
        yield


@triton.jit
def _touch(one: tl.tensor) -> None:
    tl.store(one, 0.0)


class TritonSession(TorchCudaSession):
    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        super().__init__(job, algorithm, problem)
        # Triton does these once in a process, so they are no part of a kernel's compile time.
        with empty_cache():
            triton.runtime.driver.active.get_current_target()
        triton_key()
        self.shared_bytes: int = torch.cuda.get_device_properties(0).shared_memory_per_block_optin

    def _build(self, file: str, function: str, tuning: dict[str, Any]) -> Call:
        with empty_cache():
            call = super()._build(file, function, tuning)
            try:
                call()  # a kernel is compiled by its first launch
            except triton.OutOfResources as error:
                raise Skip(f"it needs {error.required} of {error.name}, and has {error.limit}") from error
        return call

    def empty_call(self) -> Call:
        with empty_cache():
            _touch[(1,)](self._one)
        return lambda: _touch[(1,)](self._one)

    def provenance(self) -> dict[str, Any]:
        return super().provenance() | {"compiler": f"Triton {triton.__version__}"}
