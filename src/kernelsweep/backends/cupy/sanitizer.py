"""CUDA kernels as compute-sanitizer must see them."""

from typing import Any

import numpy as np

from kernelsweep.backends.cupy import CudaSession, cupy, stored_as


class SanitizedCudaSession(CudaSession):
    """memcheck knows only the driver's allocations, so each array gets its own, with no pool or guard."""

    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype, **options: Any) -> Any:
        return cupy.empty(shape, stored_as(dtype))

    def _build(self, file: str, function: str, tuning: dict[str, Any]) -> Any:
        cupy.cuda.set_allocator(None)
        return super()._build(file, function, tuning)

    def kernel(self, name: str, file: str = "cuda.cu", *, flags: tuple[str, ...] = (), **options: Any) -> Any:
        return super().kernel(name, file, flags=(*flags, "-lineinfo"), **options)
