"""Arrays of other libraries, without importing one that is not in use."""

import importlib
import pickle
import sys
from collections.abc import Hashable
from functools import lru_cache
from typing import Any

import numpy as np
import xxhash

from kernelsweep.core.dtypes import as_bits, is_ml_float, type_name
from kernelsweep.measure import turns
from kernelsweep.measure.arrays import copied, fingerprint
from kernelsweep.measure.device_array import DeviceArray, download
from kernelsweep.toolchain import cuda_driver

# The host checks a smaller array sooner than the GPU has loaded the kernels for it.
_FEWEST_ON_DEVICE = 1 << 18
_ROOM_FOR_CHECKS = 512  # free bytes for each element, since a tolerance takes many float64 copies


def library_of(value: object) -> str:
    """Whose array this is. Empty for anything else."""
    return _library_of_type(type(value))  # type: ignore[arg-type]


@lru_cache(256)  # it is asked many times between two calls
def _library_of_type(kind: type) -> str:
    if kind in (np.ndarray, np.memmap):
        return "numpy"
    if hasattr(kind, "is_cuda"):
        return "torch"
    if hasattr(kind, "block_until_ready"):
        return "jax"
    if hasattr(kind, "from_numpy") and hasattr(kind, "to_numpy"):
        return "taichi"
    if hasattr(kind, "copy_to_host"):
        return "numba"
    return "cupy" if hasattr(kind, "__cuda_array_interface__") else ""


def _is_jax_key(value: Any) -> bool:
    jax = sys.modules["jax"]
    return bool(jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key))


def is_dense(value: Any) -> bool:
    """Whether it is an array that a NumPy array can stand for, element by element."""
    library = library_of(value)
    if library == "torch":
        return value.layout == sys.modules["torch"].strided and not (value.is_quantized or value.is_nested)
    if library == "jax":
        return not _is_jax_key(value)
    return not value.dtype.hasobject if library == "numpy" else bool(library)


def is_on_gpu(value: Any) -> bool:
    """On an NVIDIA GPU."""
    library = library_of(value)
    if library == "torch":
        return bool(value.is_cuda)
    if library == "jax":
        return any(device.platform == "gpu" for device in value.devices())
    if library == "taichi":
        taichi = sys.modules["taichi"]
        return bool(taichi.lang.impl.current_cfg().arch == taichi.cuda)
    return library in ("cupy", "numba")


def is_on_host(value: Any) -> bool:
    """Whether NumPy can look at it where it lies, with nothing to wait for."""
    return isinstance(value, np.ndarray) or (
        library_of(value) == "torch" and value.is_cpu and is_dense(value)
    )


def wait_for(value: Any) -> None:
    library = library_of(value)
    if library == "jax":
        if not value.is_deleted():  # a function may have taken over its memory
            value.block_until_ready()
    elif library == "taichi":
        sys.modules["taichi"].sync()
    elif is_on_gpu(value):
        cuda_driver.synchronize()


def to_torch(array: np.ndarray) -> Any:
    """As `torch.from_numpy`, which refuses bfloat16 and float8."""
    torch = importlib.import_module("torch")
    if not is_ml_float(array.dtype):
        return torch.from_numpy(array)
    return torch.from_numpy(as_bits(array)).view(getattr(torch, array.dtype.name))


def _from_torch(tensor: Any) -> np.ndarray:
    tensor = tensor.dequantize() if tensor.is_quantized else tensor
    return download(tensor.detach().to_dense().resolve_conj().resolve_neg())


def to_numpy(value: Any) -> np.ndarray:
    library = library_of(value)
    if library == "torch":
        return _from_torch(value)
    if library == "taichi":
        return value.to_numpy()
    if library == "numba":
        return value.copy_to_host()
    if library == "cupy":
        return value.get(order="A")
    if library == "jax" and _is_jax_key(value):
        return np.asarray(sys.modules["jax"].random.key_data(value))
    try:
        return np.asarray(value.toarray() if hasattr(value, "toarray") else value)
    except ValueError:  # rows of different lengths
        return np.fromiter(value, object)


def _staying_on_device(arrays: dict[str, Any]) -> list[str]:
    """PyTorch's large float arrays on a GPU that has room. CuPy would compile a kernel for each step."""
    large = {
        name: value
        for name, value in arrays.items()
        if library_of(value) == "torch"
        and is_on_gpu(value)
        and is_dense(value)
        and type_name(value.dtype) in ("bfloat16", "float16", "float32", "float64")
        and value.numel() >= _FEWEST_ON_DEVICE
    }
    if not large or turns.has_company():
        return []
    free, _ = sys.modules["torch"].cuda.mem_get_info()
    return list(large) if _ROOM_FOR_CHECKS * sum(value.numel() for value in large.values()) < free else []


def copies_for_checks(arrays: dict[str, Any]) -> dict[str, Any]:
    """Each as a NumPy array, or as a `DeviceArray` that stands for one."""
    staying = _staying_on_device(arrays)

    def copy(name: str, value: Any) -> Any:
        if name in staying:
            return DeviceArray(value.detach().clone(memory_format=sys.modules["torch"].contiguous_format))
        if is_on_gpu(value):  # a download is a copy already
            return np.asarray(to_numpy(value), order="C")
        return copied(to_numpy(value))

    return {name: copy(name, value) for name, value in arrays.items()}


def pickled(value: object) -> bytes | None:
    try:
        return pickle.dumps(value)
    except Exception:  # a handle of some library, which raises what it likes
        return None


def device_span(value: Any) -> tuple[int, int] | None:
    """The address and length of an array whose elements lie side by side on a GPU."""
    library = library_of(value)
    if library == "taichi" or not (is_on_gpu(value) and is_dense(value)):
        return None
    # The interface for CUDA arrays lacks PyTorch's and JAX's narrow floats.
    if library == "torch":
        return (value.data_ptr(), value.nbytes) if value.numel() and value.is_contiguous() else None
    if library == "jax" and is_ml_float(value.dtype):
        return (value.unsafe_buffer_pointer(), value.nbytes) if value.size else None
    interface = value.__cuda_array_interface__
    length = int(np.prod(interface["shape"])) * np.dtype(interface["typestr"]).itemsize
    return (interface["data"][0], length) if length and not interface.get("strides") else None


def fingerprint_of(value: Any) -> Hashable:
    """Equal for equal arrays. One on a GPU is hashed there."""
    value = value.tensor if isinstance(value, DeviceArray) else value
    span = device_span(value)
    if span and span[1] % 4 == 0:
        return tuple(value.shape), str(value.dtype), cuda_driver.fingerprint(span[0], span[1] // 4)
    array = to_numpy(value)
    if array.dtype.hasobject:
        return array.shape, xxhash.xxh3_64_intdigest(pickled(array) or repr(array.tolist()).encode())
    return array.shape, array.dtype.name, fingerprint(array)
