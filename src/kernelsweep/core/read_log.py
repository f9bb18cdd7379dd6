"""The log of what a cell reads. Its own process and all that it starts append to it.

An entry is a letter for its kind, a name and a zero byte. Python writes some, and `workers/preload.c` the
others. Outside a cell there is no log, and these functions do nothing.
"""

import ctypes
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from kernelsweep.core.files import memory_file

OPENED, WRITTEN, LOOKED_AT, MISSING, LISTED = "r", "w", "s", "m", "d"
EXECUTED, LOADED, IMPORTED, VARIABLE = "x", "l", "i", "v"
ALL_VARIABLES = "*"  # in place of a name: the environment was copied, and the copy logs nothing
_STARTED = "t"  # the entries after it are from a cell that started at this time
LOG_VARIABLE = "KERNELSWEEP_READS"

Entries = dict[tuple[str, str], int]
"""Each kind and name, with the start in nanoseconds of the earliest cell that logged it."""


class _Library(ctypes.Structure):
    _fields_ = (("address", ctypes.c_void_p), ("name", ctypes.c_char_p))


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(_Library), ctypes.c_size_t, ctypes.py_object)
def _add_name(library: "ctypes._Pointer[_Library]", _size: int, names: list[bytes]) -> int:
    names.append(library.contents.name)
    return 0


def loaded_libraries() -> list[str]:
    """By the paths that the loader took, so a link among them is still a link."""
    names: list[bytes] = []
    ctypes.PyDLL(None).dl_iterate_phdr(_add_name, ctypes.py_object(names))
    return [os.fsdecode(name) for name in names if name and b"/" in name]


@cache
def _preloaded() -> ctypes.CDLL | None:
    process = ctypes.CDLL(None)
    return process if hasattr(process, "kernelsweep_log_to") else None


def _hear_python(event: str, arguments: tuple[object, ...]) -> None:
    if event in ("open", "os.listdir", "os.scandir") and isinstance(arguments[0], str | bytes | os.PathLike):
        path = os.fsdecode(arguments[0])
        if event != "open":
            note_file(LISTED, path)
            return
        flags = arguments[2] if isinstance(arguments[2], int) else 0
        if flags & (os.O_WRONLY | os.O_RDWR):
            note_file(WRITTEN, path)
        if not flags & (os.O_WRONLY | os.O_TRUNC):
            note_file(OPENED if os.access(path, os.F_OK) else MISSING, path)


@cache
def _hear_python_from_now_on() -> None:
    """Without a C compiler there is no preloaded library, and only what Python opens is seen."""
    sys.addaudithook(_hear_python)


@cache
def _file_of(pid: int) -> int:
    """It is never closed: a child that outlives its cell would append to the next file with that number."""
    return memory_file(f"kernelsweep-reads-{pid}")  # preload.c knows it by this name


class _Log:
    def __init__(self) -> None:
        self.file = _file_of(os.getpid())
        os.ftruncate(self.file, 0)
        self.path = f"/proc/{os.getpid()}/fd/{self.file}"
        self.appending = os.open(self.path, os.O_WRONLY | os.O_APPEND)
        self.start = f"{_STARTED}{time.time_ns()}\0".encode()
        self.is_on = False
        self.written: set[tuple[str, str]] = set()
        self.libraries: set[str] = set()
        self._listed: dict[str, str] = {}
        self._encode, self._decode = os.environ.encodekey, os.environ.decodekey

    def _name_asked_for(self, name: str) -> str:
        stored = self._encode(name)
        if self._listed.get(name) is not name:  # a copy of the whole environment reads no variable
            note(VARIABLE, name)
        return stored

    def _name_listed(self, stored: str) -> str:
        name = self._decode(stored)
        self._listed[name] = name
        note(VARIABLE, ALL_VARIABLES)
        return name

    def switch(self, *, on: bool) -> None:
        self.is_on = on
        os.environ.encodekey = self._name_asked_for if on else self._encode
        os.environ.decodekey = self._name_listed if on else self._decode
        if library := _preloaded():
            library.kernelsweep_log_to(self.path.encode() if on else b"")

    def forget_repeats(self) -> None:
        self.written.clear()
        if library := _preloaded():
            library.kernelsweep_forget_repeats()

    def note_new_libraries(self) -> None:
        for path in set(loaded_libraries()) - self.libraries:
            self.libraries.add(path)
            note_file(LOADED, path)


_log: _Log | None = None


def note(kind: str, name: str) -> None:
    if _log and _log.is_on and (kind, name) not in _log.written:
        _log.written.add((kind, name))
        os.write(_log.appending, os.fsencode(f"{kind}{name}\0"))


def note_file(kind: str, path: str | os.PathLike[str]) -> None:
    with suppress(FileNotFoundError):  # the current folder is gone
        note(kind, os.path.join(os.getcwd(), path))  # noqa: PTH109, PTH118 (`..` must stay as it is)


def start() -> None:
    global _log
    if not _preloaded():
        _hear_python_from_now_on()
    _log = _Log()
    os.environ[LOG_VARIABLE] = _log.path
    _log.forget_repeats()
    _log.switch(on=True)


def stop() -> Entries:
    global _log
    assert _log
    content = since(0)
    _log.switch(on=False)
    os.environ.pop(LOG_VARIABLE, None)
    os.close(_log.appending)
    _log = None
    entries: Entries = {}
    started = 0
    for entry in os.fsdecode(content).split("\0")[:-1]:
        if entry[0] == _STARTED:
            started = int(entry[1:])
        else:
            key = entry[0], entry[1:]
            entries[key] = min(started, entries.get(key, started))
    return entries


@contextmanager
def paused() -> Iterator[None]:
    """For a timed call, which must not pay for the log."""
    log = _log if _log and _log.is_on else None
    if log:
        log.switch(on=False)
    try:
        yield
    finally:
        if log:
            log.switch(on=True)


def mark() -> int:
    """Call it before making a value that other cells may take."""
    if not _log:
        return 0
    _log.note_new_libraries()
    _log.forget_repeats()
    return os.fstat(_log.file).st_size


def since(marked: int) -> bytes:
    """What was read to make the value. Keep it with the value."""
    if not _log:
        return b""
    _log.note_new_libraries()
    content = os.pread(_log.file, os.fstat(_log.file).st_size - marked, marked)
    return _log.start + content[: content.rfind(b"\0") + 1]


def inherit(reads: bytes) -> None:
    """A cell that takes a value depends on all that was read to make it."""
    if _log and reads:
        os.write(_log.appending, reads + _log.start)
