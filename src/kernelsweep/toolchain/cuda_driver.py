"""The few CUDA driver calls that must be the same under Taichi, CuPy and PyTorch."""

import ctypes
from functools import cache
from typing import Any


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def call(function: str, *arguments: Any) -> None:
    if status := getattr(_library(), function)(*arguments):
        name = ctypes.c_char_p()
        _library().cuGetErrorName(status, ctypes.byref(name))
        raise RuntimeError(f"{function}: {(name.value or b'unknown error').decode()}")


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


class L2Flush:
    """Overwrites twice the L2 cache, in the context that is current."""

    def __init__(self, cache_bytes: int) -> None:
        self._length, self._address = ctypes.c_size_t(2 * cache_bytes), ctypes.c_uint64()
        call("cuMemAlloc_v2", ctypes.byref(self._address), self._length)

    def __call__(self) -> None:
        call("cuMemsetD8_v2", self._address, ctypes.c_ubyte(1), self._length)
        synchronize()
