"""Ends what a cell has started, and removes what killed processes leave behind."""

import ctypes
import os
import re
import signal
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path

import psutil

_PR_SET_PDEATHSIG, _PR_SET_NAME, _PR_SET_CHILD_SUBREAPER = 1, 15, 36
# Libraries remove these when they are finalised. Each pattern finds the maker's process ID, in a base.
_LEFTOVERS = (
    (Path("/dev/shm"), re.compile(r"cuda\.shm\.[0-9a-f]+\.([0-9a-f]+)\..*"), 16),
    (Path("/tmp"), re.compile(r"nvshmem-socket-(\d+)-.*"), 10),
)


def _prctl(option: int, value: int | bytes) -> None:
    ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def die_with(parent: int) -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:  # it ended before the request
        os._exit(1)


def name_process(name: str) -> None:
    """As `ps` and `top` show it."""
    _prctl(_PR_SET_NAME, name.encode())


def adopt_orphans() -> None:
    """Keep every descendant below this process, also one that leaves its session or outlives its parent."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def end_descendants(spared: Container[int] = ()) -> None:
    """Call `adopt_orphans` before starting any: then each child that ends leaves its own to this process."""
    while children := [child.pid for child in psutil.Process().children() if child.pid not in spared]:
        for child in children:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def leftovers() -> dict[Path, int]:
    """The libraries' segments and sockets, each with the ID of the process that made it."""
    return {
        path: int(found[1], base)
        for folder, pattern, base in _LEFTOVERS
        if folder.is_dir()
        for path in folder.iterdir()
        if (found := pattern.fullmatch(path.name))
    }


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()


def remove_orphans(found: dict[Path, int], earlier: Iterable[Path] = ()) -> None:
    """`earlier` are spared: they were there before the cell, and may be another container's."""
    _remove(path for path in found.keys() - set(earlier) if not psutil.pid_exists(found[path]))


def remove_own_names(segment_prefix: str) -> None:
    """Unlink a library's shared memory that this process has mapped, and its sockets.

    Call it once every peer has opened them. Then even a `kill -9` of the whole run leaves nothing.
    """
    mapped = (Path(each.path) for each in psutil.Process().memory_maps())
    _remove(path for path in mapped if path.match(f"/dev/shm/{segment_prefix}*"))
    _remove(path for path, maker in leftovers().items() if maker == os.getpid() and path.is_socket())
