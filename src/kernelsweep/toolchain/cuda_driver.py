"""The few CUDA driver calls that must be the same under Taichi, CuPy and PyTorch."""

import ctypes
from functools import cache
from pathlib import Path
from typing import Any


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def call(function: str, *arguments: Any) -> None:
    if status := getattr(_library(), function)(*arguments):
        name = ctypes.c_char_p()
        _library().cuGetErrorName(status, ctypes.byref(name))
        raise RuntimeError(f"{function}: {(name.value or b'unknown error').decode()}")


def count() -> int:
    number = ctypes.c_int()
    call("cuDeviceGetCount", ctypes.byref(number))
    return number.value


def bus_id(device: int) -> str:
    text = ctypes.create_string_buffer(32)
    call("cuDeviceGetPCIBusId", text, len(text), device)
    return text.value.decode()


def uuid(device: int) -> bytes:
    """As Vulkan and OpenGL give it too. A MIG slice has one of its own."""
    found = ctypes.create_string_buffer(16)
    call("cuDeviceGetUuid_v2", found, device)
    return found.raw


def synchronize() -> None:
    call("cuCtxSynchronize")


def upload(device_address: int, host_address: int, length: int) -> None:
    call(
        "cuMemcpyHtoD_v2",
        ctypes.c_uint64(device_address),
        ctypes.c_void_p(host_address),
        ctypes.c_size_t(length),
    )


def download(host_address: int, device_address: int, length: int) -> None:
    call(
        "cuMemcpyDtoH_v2",
        ctypes.c_void_p(host_address),
        ctypes.c_uint64(device_address),
        ctypes.c_size_t(length),
    )


def fill_bytes(device_address: int, value: int, length: int) -> None:
    call("cuMemsetD8_v2", ctypes.c_uint64(device_address), ctypes.c_ubyte(value), ctypes.c_size_t(length))


def free_bytes() -> int:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    return free.value


@cache
def _lasting_memory(purpose: str, length: int) -> int:
    """One allocation for all the cells of this process."""
    address = ctypes.c_uint64()
    call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(length))
    return address.value


def flush_l2(cache_bytes: int) -> None:
    """Overwrites twice the L2 cache, in the context that is current."""
    fill_bytes(_lasting_memory("flush", 2 * cache_bytes), 1, 2 * cache_bytes)
    synchronize()


@cache
def _fingerprint_kernel() -> ctypes.c_void_p:
    module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
    call("cuModuleLoadData", ctypes.byref(module), Path(__file__).with_name("fingerprint.ptx").read_bytes())
    call("cuModuleGetFunction", ctypes.byref(kernel), module, b"fingerprint")
    return kernel


def fingerprint(device_address: int, words: int) -> int:
    """A 64-bit hash of this many 32-bit words, computed where they lie."""
    total, result = _lasting_memory("fingerprint", 8), ctypes.c_uint64()
    arguments = [ctypes.c_uint64(value) for value in (device_address, words, total)]
    pointers = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
    synchronize()
    fill_bytes(total, 0, 8)
    call("cuLaunchKernel", _fingerprint_kernel(), 1024, 1, 1, 256, 1, 1, 0, None, pointers, None)
    download(ctypes.addressof(result), total, 8)
    return result.value
