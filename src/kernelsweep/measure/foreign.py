"""Arrays of other libraries, without importing any of them."""

from typing import Any, NamedTuple

import numpy as np


class DeviceMemory(NamedTuple):
    address: int
    length: int


def _is_tensor(value: object) -> bool:
    return hasattr(value, "is_cuda")


def is_on_gpu(value: Any) -> bool:
    if _is_tensor(value):
        return bool(value.is_cuda)
    if hasattr(value, "devices"):  # JAX
        return any(device.platform == "gpu" for device in value.devices())
    return hasattr(type(value), "__cuda_array_interface__")


def is_on_host(value: object) -> bool:
    """Whether NumPy can look at it where it lies."""
    return isinstance(value, np.ndarray) or (_is_tensor(value) and not is_on_gpu(value))


def to_numpy(value: Any) -> np.ndarray:
    if _is_tensor(value):
        return value.detach().resolve_conj().cpu().numpy()
    if hasattr(value, "to_numpy"):  # Taichi
        return value.to_numpy()
    if hasattr(value, "copy_to_host"):  # Numba on CUDA
        return value.copy_to_host()
    if hasattr(value, "get") and is_on_gpu(value):  # CuPy
        return value.get()
    return np.asarray(value)


def device_memory(value: Any) -> DeviceMemory | None:
    """Where an array's elements lie side by side on a GPU, if they do."""
    if not is_on_gpu(value):
        return None
    interface = (value.detach() if _is_tensor(value) else value).__cuda_array_interface__
    length = int(np.prod(interface["shape"])) * np.dtype(interface["typestr"]).itemsize
    return None if interface.get("strides") or not length else DeviceMemory(interface["data"][0], length)
