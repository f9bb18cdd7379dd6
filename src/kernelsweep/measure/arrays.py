"""Seeded inputs and other array work, spread over all CPUs so that gigabyte cells start quickly."""

import math
import mmap
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import xxhash

from kernelsweep.core.dtypes import kind_of
from kernelsweep.machine import cpus
from kernelsweep.measure.device_array import DeviceArray
from kernelsweep.measure.state import no_garbage_collection

Result = TypeVar("Result")
_CHUNK = 1 << 18
CACHED_CHUNK = 1 << 16  # a few float64 arrays of this length fit in a core's own caches
_GLIMPSED_ELEMENTS = 256


def in_chunks(work: Callable[[slice], Result], count: int, chunk: int = _CHUNK) -> list[Result]:
    """Call `work` on consecutive slices of range(count), in threads. The slices depend on no machine."""
    slices = [slice(start, min(start + chunk, count)) for start in range(0, count, chunk)]
    if len(slices) < 2:
        return [work(part) for part in slices]
    unpin = {"initializer": os.sched_setaffinity, "initargs": (0, cpus.ALLOWED)}
    threads = min(len(cpus.ALLOWED), 16)
    with no_garbage_collection(), ThreadPoolExecutor(threads, **unpin) as pool:  # type: ignore[call-overload]
        return list(pool.map(work, slices))


def chunk_for(array: np.ndarray, on_host: int = _CHUNK) -> int:
    """A GPU takes a whole array at once."""
    return array.size if isinstance(array, DeviceArray) else on_host


def by_chunks(work: Callable[..., np.ndarray], *arrays: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
    """`work` on arrays of one size, element by element. Its temporaries then stay in the cache."""
    flat, shape = [np.ravel(array) for array in arrays], arrays[0].shape

    def of_part(part: slice) -> np.ndarray:
        with np.errstate(all="ignore"):
            return work(*(array[part] for array in flat)).astype(dtype, copy=False)

    if isinstance(arrays[0], DeviceArray):
        return of_part(slice(None)).reshape(shape)
    result = np.empty(arrays[0].size, dtype)
    in_chunks(lambda part: np.copyto(result[part], of_part(part)), result.size, CACHED_CHUNK)
    return result.reshape(shape)


def aligned_empty(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """An uninitialised array on a 64-byte boundary, as vector loads and streaming stores want."""
    length = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.empty(length + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + length].view(dtype).reshape(shape)


def mapped_empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array to download into. All CPUs fault its pages in, which takes one longer than the download."""
    array = np.empty(shape, dtype)
    raw = array.reshape(-1).view(np.uint8)
    in_chunks(lambda part: raw[part][:: mmap.PAGESIZE].fill(0), raw.size, 32 * _CHUNK)
    return array


def copied(array: np.ndarray, dtype: Any = None) -> np.ndarray:
    """A copy in C's order, made on all CPUs."""
    if isinstance(array, DeviceArray):
        return array.astype(dtype or array.dtype)
    if not array.flags.c_contiguous:
        return np.array(array, dtype, order="C")
    target, source = np.empty(array.size, dtype or array.dtype), array.reshape(-1)
    in_chunks(lambda part: np.copyto(target[part], source[part]), source.size, 4 * _CHUNK)
    return target.reshape(array.shape)


def fingerprint(array: np.ndarray) -> int:
    """A 64-bit hash of its bytes."""
    raw = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    parts = in_chunks(lambda part: xxhash.xxh3_64_digest(raw[part].data), raw.size, 256 * _CHUNK)
    return xxhash.xxh3_64_intdigest(b"".join(parts))


def same_bytes(first: np.ndarray, second: np.ndarray) -> bool:
    if first.shape != second.shape or first.dtype != second.dtype:
        return False
    left, right = np.ravel(first), np.ravel(second)
    # Inputs that differ mostly do so at once.
    return left[:1024].tobytes() == right[:1024].tobytes() and fingerprint(left) == fingerprint(right)


def glimpse(array: np.ndarray) -> bytes:
    return array.flat[:: -1 - array.size // _GLIMPSED_ELEMENTS].tobytes()


def poison(dtype: Any) -> float:
    """What an output holds before a call."""
    return int(np.iinfo(dtype).max) if np.issubdtype(dtype, np.integer) else np.nan


def uniform(shape: int | tuple[int, ...], low: float, high: float, dtype: Any, *, seed: int) -> np.ndarray:
    """Random values from `low` to `high`: the same for one seed on every machine.

    Whole numbers stay below `high`. Both parts of a complex number lie in the range.
    """
    values = aligned_empty(shape, dtype)
    flat = values.reshape(-1)

    def fill(part: slice) -> None:
        random, count = np.random.default_rng([seed, part.start]), len(flat[part])
        if flat.dtype.kind in "iu":
            flat[part] = random.integers(math.ceil(low), math.ceil(high), count, dtype)
        elif flat.dtype.kind == "c":
            flat[part] = random.uniform(low, high, 2 * count).view(np.complex128)
        elif kind_of(flat.dtype) == "f" and flat.itemsize < 4:
            flat[part] = random.uniform(low, high, count)
        else:
            random.random(out=flat[part], dtype=dtype)
            flat[part] *= high - low
            flat[part] += low

    in_chunks(fill, flat.size)
    return values


def edge_subset(count: int, random_picks: int, *, seed: int = 0) -> np.ndarray:
    """Indices below `count`: the ends, both sides of the first and last tile edges, and random ones."""
    edges = [0, count]
    for tile in (1 << power for power in range(1, 13)):
        edges += [tile, (count - 1) // tile * tile]
    picks = np.random.default_rng(seed).choice(count, min(random_picks, count), replace=False)
    indices = np.concatenate([edges, np.subtract(edges, 1), picks])
    return np.unique(indices[(indices >= 0) & (indices < count)])
