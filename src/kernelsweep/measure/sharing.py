"""Values that one cell makes and its pool's other cells reuse: inputs, references, verdicts and builds.

Each is a nameless file in memory that the pool holds open, so nothing is left when a run is killed.
Outside a pool they are kept only `within_process`.
"""

import io
import mmap
import os
import pickle
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from kernelsweep.core import read_log
from kernelsweep.core.dtypes import as_bits, is_ml_float
from kernelsweep.core.files import digest, memory_file
from kernelsweep.measure import turns
from kernelsweep.measure.arrays import in_chunks

Value = TypeVar("Value")
_ALIGNMENT, _CHUNK, _FAULT_AROUND = 64, 1 << 22, 1 << 16
_LENGTH = struct.Struct("Q")


class Store(Protocol):
    def get(self, name: str, *, will_make: bool) -> int | None:
        """The value's file. After None, a cell that `will_make` it must `put` it: others wait for that."""

    def put(self, name: str, file: int | None) -> None: ...


class _Entry(NamedTuple):
    value: Any
    making_s: float
    reads: bytes


@dataclass
class _Cell:
    store: Store
    only_builds: bool
    files: dict[str, int] = field(default_factory=dict)  # those that it has fetched or made
    making: dict[str, tuple[float, int]] = field(default_factory=dict)  # the clock and the log at the start


_cell: _Cell | None = None
_own_values: dict[str, Any] | None = None


def _aligned(offset: int) -> int:
    return -(-offset // _ALIGNMENT) * _ALIGNMENT


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """NumPy would copy an array of ml_dtypes into the pickle, where it cannot be mapped."""
        if type(value) is np.ndarray and is_ml_float(value.dtype):
            return np.ndarray.view, (as_bits(value), value.dtype.type)
        return NotImplemented


def _store(entry: _Entry) -> int:
    buffers: list[pickle.PickleBuffer] = []
    _Pickler(body := io.BytesIO(), protocol=5, buffer_callback=buffers.append).dump(entry)
    arrays = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
    head = pickle.dumps((body.getvalue(), [array.size for array in arrays]))
    file, offset = memory_file("kernelsweep"), _aligned(_LENGTH.size + len(head))
    os.ftruncate(file, offset + sum(_aligned(array.size) for array in arrays))
    os.pwrite(file, _LENGTH.pack(len(head)) + head, 0)
    whole = np.frombuffer(mmap.mmap(file, 0), np.uint8)
    for array in arrays:
        _copy(whole[offset : offset + array.size], array)
        offset += _aligned(array.size)
    return file


def _copy(target: np.ndarray, source: np.ndarray) -> None:
    in_chunks(lambda part: np.copyto(target[part], source[part]), source.size, _CHUNK)


def _load(file: int, *, for_reading: bool) -> _Entry:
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


@contextmanager
def through(store: Store, *, only_builds: bool = False) -> Iterator[None]:
    """For the length of one cell."""
    global _cell
    _cell = cell = _Cell(store, only_builds)
    try:
        yield
    finally:
        _cell = None
        for file in cell.files.values():
            os.close(file)


@contextmanager
def within_process() -> Iterator[None]:
    """For measurements that follow each other in this process. They get the same objects, not copies."""
    global _own_values
    before, _own_values = _own_values, {}
    try:
        yield
    finally:
        _own_values = before


def _fetch(cell: _Cell, name: str, *, will_make: bool) -> _Entry | None:
    if name not in cell.files:
        file = cell.store.get(name, will_make=will_make)
        if file is None:
            cell.making[name] = turns.clock(), read_log.mark()
            return None
        cell.files[name] = file
    entry = _load(cell.files[name], for_reading=True)
    read_log.inherit(entry.reads)
    return entry


def _publish(cell: _Cell, name: str, value: object) -> None:
    started, mark = cell.making.pop(name)
    try:
        cell.files[name] = _store(_Entry(value, turns.clock() - started, read_log.since(mark)))
    except (pickle.PicklingError, AttributeError, TypeError):
        pass  # each cell then makes it for itself
    finally:
        cell.store.put(name, cell.files.get(name))


def once(key: object, make: Callable[[], Value], *, is_build: bool = False) -> Value:
    """The first cell to ask makes the value, while the others wait for it.

    A build's time counts on `turns.clock` for every cell that takes it, so that each `compile_s` is true.
    """
    name = digest(key)
    if _own_values is not None:
        if name not in _own_values:
            _own_values[name] = make()
        return _own_values[name]
    cell = _cell
    if not cell or (cell.only_builds and not is_build):
        return make()
    if entry := _fetch(cell, name, will_make=True):
        if is_build:
            turns.borrow(entry.making_s)
        return entry.value
    try:
        value = make()
    except BaseException:
        cell.store.put(name, None)
        raise
    _publish(cell, name, value)
    return value


def find(key: object) -> Any:
    """For a compiler's cache, which asks for a build and later hands one to `keep`. None if there is none."""
    entry = _fetch(_cell, digest(key), will_make=False) if _cell else None
    if not entry:
        return None
    turns.borrow(entry.making_s)
    return entry.value


def keep(key: object, build: object) -> None:
    if _cell and digest(key) in _cell.making:
        _publish(_cell, digest(key), build)


def private_copy(key: object) -> Any:
    """A further mapping of a value of `once`, which costs nothing until it is read. None if none is kept."""
    file = _cell.files.get(digest(key)) if _cell else None
    return None if file is None else _load(file, for_reading=False).value
