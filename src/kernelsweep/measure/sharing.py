"""Values that one cell makes and the run's other cells reuse: inputs, references, verdicts and builds.

Each is a nameless file in memory that the run's hub holds open, so nothing is left when the run is killed.
"""

import mmap
import os
import pickle
import struct
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from kernelsweep.core import channel
from kernelsweep.core.files import digest
from kernelsweep.measure.arrays import in_chunks

Value = TypeVar("Value")
_ALIGNMENT, _CHUNK, _FAULT_AROUND = 64, 1 << 22, 1 << 16
_LENGTH = struct.Struct("Q")

_files: dict[str, int] = {}  # those that this cell has fetched or made
_made: set[str] = set()


def _aligned(offset: int) -> int:
    return -(-offset // _ALIGNMENT) * _ALIGNMENT


def _store(value: Any) -> int:
    buffers: list[pickle.PickleBuffer] = []
    body = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    arrays = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
    head = pickle.dumps((body, [array.size for array in arrays]))
    file, offset = os.memfd_create("kernelsweep"), _aligned(_LENGTH.size + len(head))
    os.ftruncate(file, offset + sum(_aligned(array.size) for array in arrays))
    os.pwrite(file, _LENGTH.pack(len(head)) + head, 0)
    whole = np.frombuffer(mmap.mmap(file, 0), np.uint8)
    for array in arrays:
        _copy(whole[offset : offset + array.size], array)
        offset += _aligned(array.size)
    return file


def _copy(target: np.ndarray, source: np.ndarray) -> None:
    in_chunks(lambda part: np.copyto(target[part], source[part]), source.size, _CHUNK)


def _load(file: int, *, for_reading: bool) -> Any:
    """Arrays are mapped copy-on-write, so no reader can change what another sees."""
    mapped = mmap.mmap(file, 0, mmap.MAP_PRIVATE)
    (length,), whole = _LENGTH.unpack_from(mapped), np.frombuffer(mapped, np.uint8)
    body, sizes = pickle.loads(mapped[_LENGTH.size : _LENGTH.size + length])
    if for_reading:  # one thread would take longer to map the pages than to upload them
        in_chunks(lambda part: whole[part][::_FAULT_AROUND].sum(), whole.size, 8 * _CHUNK)
    offset, buffers = _aligned(_LENGTH.size + length), []
    for size in sizes:
        buffers.append(whole[offset : offset + size])
        offset += _aligned(size)
    return pickle.loads(body, buffers=buffers)


def _ask_hub(message: channel.Message, files: list[int]) -> list[int]:
    return channel.ask(os.environ.get(channel.HUB_VARIABLE, ""), message, files)[1]


def _file(name: str) -> int | None:
    if name not in _files:
        for file in _ask_hub({"get": name}, []):
            _files[name] = file
    return _files.get(name)


def find(key: object) -> Any:
    """None if no cell has kept a value under `key`."""
    file = _file(digest(key))
    return None if file is None else _load(file, for_reading=True)


def keep(key: object, value: object) -> bool:
    """False for a value that cannot be pickled, which each cell then makes for itself."""
    try:
        _files[digest(key)] = _store(value)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    _made.add(digest(key))
    return True


def once(key: object, make: Callable[[], Value]) -> Value:
    if (value := find(key)) is None:
        keep(key, value := make())
    return value


def private_copy(key: object) -> Any:
    """A further mapping of a kept value, which costs nothing until it is read."""
    return _load(_files[digest(key)], for_reading=False) if digest(key) in _files else None


def end_cell(*, is_trusted: bool) -> None:
    """Only what a cell with unedited and declared sources has made may reach other cells."""
    for name in _made if is_trusted else ():
        _ask_hub({"put": name}, [_files[name]])
    channel.close_all(list(_files.values()))
    _files.clear()
    _made.clear()
