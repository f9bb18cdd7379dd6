"""PyTorch's library calls: on the GPU, or on the CPU where PyTorch has no GPU to use."""

import gc
from typing import Any

import numpy as np
import torch

from kernelsweep.backends.session import GUARD_BYTES, CudaDeviceSession, HostSession, Session
from kernelsweep.core.cell import Job
from kernelsweep.core.spec import Kernels
from kernelsweep.measure.foreign import to_numpy, to_torch
from kernelsweep.plugin import Call, Problem


def _settings() -> list[object]:
    """Those that choose kernels, and that the next session would not set itself."""
    cuda, cudnn = torch.backends.cuda, torch.backends.cudnn
    return [
        torch.get_default_dtype(),
        torch.get_default_device(),
        torch.get_num_threads(),
        torch.is_autocast_enabled(),
        torch.is_inference_mode_enabled(),
        torch.get_deterministic_debug_mode(),
        cudnn.enabled,
        cudnn.deterministic,
        cudnn.benchmark_limit,
        cuda.preferred_blas_library(),
        cuda.preferred_linalg_library(),
        cuda.flash_sdp_enabled(),
        cuda.mem_efficient_sdp_enabled(),
        cuda.cudnn_sdp_enabled(),
        cuda.math_sdp_enabled(),
        # Only recent releases have these.
        getattr(cudnn, "fp32_precision", None),
        getattr(getattr(cudnn, "conv", None), "fp32_precision", None),
        getattr(cuda.matmul, "fp32_precision", None),
        getattr(cuda.matmul, "allow_fp16_accumulation", None),
    ]


class TorchSession(Session):
    xp: Any = torch
    place: str

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        super().__init__(job, algorithm, problem)
        torch.backends.cudnn.benchmark = True
        torch.set_grad_enabled(False)
        self._one = torch.zeros(1, device=self.place)

    def empty_call(self) -> Call:
        return lambda: self._one.fill_(1)

    def _fill(self, device: Any, value: float) -> None:
        device.fill_(value)

    def _upload(self, device: Any, host: np.ndarray) -> None:
        device.copy_(to_torch(host))

    def _download(self, device: Any) -> np.ndarray:
        return to_numpy(device)


class TorchCudaSession(TorchSession, CudaDeviceSession):
    place = "cuda"

    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        super().__init__(job, algorithm, problem)
        self._settings_at_start, self._stream = _settings(), torch.cuda.current_stream()

    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype, **options: Any) -> Any:
        length = int(np.prod(shape)) * dtype.itemsize
        raw = torch.empty(length + 2 * GUARD_BYTES, dtype=torch.uint8, device=self.place)
        return self._guard_both_ends(raw, length).view(getattr(torch, dtype.name)).view(shape)

    def release(self) -> bool:
        self._forget_arrays()
        gc.collect()
        torch.cuda.empty_cache()
        is_unchanged = _settings() == self._settings_at_start
        return is_unchanged and torch.cuda.current_stream() == self._stream and self._is_context_as_before()

    def _address(self, device: Any) -> int | None:
        return device.data_ptr() if device.is_contiguous() else None


class TorchCpuSession(TorchSession, HostSession):
    place = "cpu"

    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype, **options: Any) -> Any:
        return to_torch(super()._allocate(shape, dtype))
