"""The few CUDA driver calls that must be the same under Taichi, CuPy and PyTorch."""

import ctypes
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

HELPER_KERNELS = Path(__file__).with_name("helpers.ptx")
HOLD_KERNEL, _BLOCK = "kernelsweep_hold", 256
# printf's buffer, malloc's heap, two for launches from the device, L2's fetch size and its persisting share.
# The stack's limit is left out, since the driver raises it by itself for a kernel that needs more.
_LIMITS = range(1, 7)
_MULTIPROCESSORS, _THREADS_ON_EACH = 16, 39  # among a device's attributes
_DEVICE_ORDINAL = 9  # among a pointer's attributes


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


def use_first_device() -> None:
    """Its primary context is the one that every library uses. Some make it current only around a launch."""
    context = ctypes.c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)


def device_of(device_address: int) -> int:
    number = ctypes.c_int()
    call("cuPointerGetAttribute", ctypes.byref(number), _DEVICE_ORDINAL, ctypes.c_uint64(device_address))
    return number.value


def touch() -> None:
    """The least work that the device can be given."""
    fill_bytes(_lasting_memory("touch", 4), 0, 4)


@cache
def _events() -> tuple[ctypes.c_void_p, ctypes.c_void_p]:
    events = ctypes.c_void_p(), ctypes.c_void_p()
    for event in events:
        call("cuEventCreate", ctypes.byref(event), 0)
    return events


def elapsed_seconds(launch: Callable[[], object]) -> float:
    """The device's time for what `launch` puts on the default stream. It is called twice."""
    (start, end), milliseconds = _events(), ctypes.c_float()
    synchronize()
    launch()  # the device is still busy with this one while the host launches the next
    call("cuEventRecord", start, None)
    launch()
    call("cuEventRecord", end, None)
    synchronize()
    call("cuEventElapsedTime", ctypes.byref(milliseconds), start, end)
    return milliseconds.value / 1e3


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


def copy(to_address: int, from_address: int, length: int) -> None:
    call(
        "cuMemcpyDtoD_v2", ctypes.c_uint64(to_address), ctypes.c_uint64(from_address), ctypes.c_size_t(length)
    )


def fill_bytes(device_address: int, value: int, length: int) -> None:
    call("cuMemsetD8_v2", ctypes.c_uint64(device_address), ctypes.c_ubyte(value), ctypes.c_size_t(length))


def fill_words(device_address: int, value: int, count: int) -> None:
    call("cuMemsetD32_v2", ctypes.c_uint64(device_address), ctypes.c_uint32(value), ctypes.c_size_t(count))


def free_bytes() -> int:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    return free.value


def allocate(length: int) -> int:
    address = ctypes.c_uint64()
    call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(length))
    return address.value


def free(device_address: int) -> None:
    call("cuMemFree_v2", ctypes.c_uint64(device_address))


def context_settings() -> dict[int | str, int]:
    """The current context's limits, by number, and its preferred split of L1."""
    settings: dict[int | str, int] = {}
    value, split = ctypes.c_size_t(), ctypes.c_int()
    for limit in _LIMITS:
        if not _library().cuCtxGetLimit(ctypes.byref(value), limit):  # not every card has every one
            settings[limit] = value.value
    call("cuCtxGetCacheConfig", ctypes.byref(split))
    return settings | {"cache": split.value}


def restore_context(settings: dict[int | str, int]) -> None:
    for name, value in settings.items() - context_settings().items():
        if name == "cache":
            call("cuCtxSetCacheConfig", value)
        else:
            call("cuCtxSetLimit", name, ctypes.c_size_t(value))


@cache
def _lasting_memory(purpose: str, length: int) -> int:
    """One allocation for all the cells of this process."""
    return allocate(length)


def flush_l2(cache_bytes: int) -> None:
    """Overwrite twice the L2 cache, then read as much again, so that no dirty line is left to the kernel."""
    _library().cuCtxResetPersistingL2Cache()  # which a card without persisting lines refuses
    length = 2 * cache_bytes
    filler = _lasting_memory("flush", 2 * length)
    fill_bytes(filler, 1, length)
    fingerprint(filler + length, length // 4)


@cache
def _helpers() -> ctypes.c_void_p:
    module = ctypes.c_void_p()
    call("cuModuleLoadData", ctypes.byref(module), HELPER_KERNELS.read_bytes())
    return module


def _launch(name: str, blocks: int, *values: int) -> None:
    kernel, arguments = ctypes.c_void_p(), [ctypes.c_uint64(value) for value in values]
    pointers = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
    call("cuModuleGetFunction", ctypes.byref(kernel), _helpers(), name.encode())
    call("cuLaunchKernel", kernel, blocks, 1, 1, _BLOCK, 1, 1, 0, None, pointers, None)


def _attribute(number: int) -> int:
    value = ctypes.c_int()
    call("cuDeviceGetAttribute", ctypes.byref(value), number, 0)
    return value.value


def hold(nanoseconds: int) -> None:
    """Fill every multiprocessor for that long, so that no other kernel starts. It returns at once."""
    _launch(HOLD_KERNEL, _attribute(_MULTIPROCESSORS) * _attribute(_THREADS_ON_EACH) // _BLOCK, nanoseconds)


def fingerprint(device_address: int, words: int) -> int:
    """A 64-bit hash of this many 32-bit words, computed where they lie."""
    total, result = _lasting_memory("fingerprint", 8), ctypes.c_uint64()
    synchronize()
    fill_bytes(total, 0, 8)
    _launch("fingerprint", min(words // (4 * _BLOCK) + 1, 1024), device_address, words, total)
    download(ctypes.addressof(result), total, 8)
    return result.value
