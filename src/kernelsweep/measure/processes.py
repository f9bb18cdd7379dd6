"""Finds, pauses and ends what a cell has started, and removes what killed processes leave behind."""

import ctypes
import os
import re
import signal
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
# Of the states in /proc: running, and waiting for a disk or a driver.
_AT_WORK, _STOPPED_OR_ENDED = "RD", "TtZX"
# Libraries remove these when they are finalised. Each pattern finds the maker's process ID, in a base.
_LEFTOVERS = (
    (Path("/dev/shm"), re.compile(r"cuda\.shm\.[0-9a-f]+\.([0-9a-f]+)\..*"), 16),
    (Path("/tmp"), re.compile(r"nvshmem-socket-(\d+)-.*"), 10),
)


def _prctl(option: int, value: int) -> None:
    ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def die_with(parent: int) -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:  # it ended before the request
        os._exit(1)


def name_process(name: str) -> None:
    """As `ps` and `top` show it."""
    with suppress(OSError):
        Path("/proc/self/comm").write_text(name)


def idle_name(bus_id: str) -> str:
    """The name of a process that keeps this GPU open between cells. Any run's watch can see it."""
    return f"ks-idle-{bus_id[-7:].lower()}"


def send_signal(pid: int, number: int) -> bool:
    try:
        os.kill(pid, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _state_and_parent(folder: str) -> tuple[str, int | None]:
    """Of a process or a thread. psutil takes several times as long, and this runs before every turn."""
    try:
        with open(f"{folder}/stat", "rb", buffering=0) as file:  # noqa: PTH123
            state, parent = file.read(256).rpartition(b")")[2].split()[:2]
    except (OSError, ValueError):
        return "X", None
    return state.decode(), int(parent)


def _below(roots: Iterable[int], parents: dict[int, int | None]) -> set[int]:
    found, level = set[int](), set(roots)
    while level := {pid for pid, parent in parents.items() if parent in level} - found:
        found |= level
    return found


class Family:
    """The descendants of `root`, less the process `without` and its own.

    It remembers which processes are strangers, since a large machine has thousands.
    """

    def __init__(self, root: int, without: int = 0) -> None:
        self.root, self._strangers = root, {without}

    def parents(self) -> dict[int, int | None]:
        """Each descendant with its parent."""
        pids = set(psutil.pids()) - {self.root}
        self._strangers &= pids
        parents = {pid: _state_and_parent(f"/proc/{pid}")[1] for pid in pids - self._strangers}
        self._strangers |= _below({0, *self._strangers}, parents)
        return {pid: parents[pid] for pid in _below([self.root], parents)}

    def is_asleep(self) -> bool:
        """Whether no thread of the root or a descendant is at work right now."""
        return not any(
            _state_and_parent(f"/proc/{pid}/task/{thread}")[0] in _AT_WORK
            for pid in (self.root, *self.parents())
            for thread in threads_of(pid)
        )

    @contextmanager
    def paused(self, but: int) -> Iterator[None]:
        """Stop all descendants except the child `but` and its own. The root must be this process."""
        stopped: set[int] = set()
        try:
            # Parents come first: a stopped one starts no further child, and `vfork` waits for a running one.
            while level := {
                pid: parent
                for pid, parent in self.parents().items()
                if pid != but and pid not in stopped and (parent == self.root or parent in stopped)
            }:
                stopped.update(level)
                for pid in [pid for pid in level if send_signal(pid, signal.SIGSTOP)]:
                    _wait_until_stopped(pid, is_child=level[pid] == self.root)
            yield
        finally:
            for pid in stopped:
                send_signal(pid, signal.SIGCONT)


def threads_of(pid: int) -> list[int]:
    try:
        return list(map(int, os.listdir(f"/proc/{pid}/task")))  # noqa: PTH208
    except OSError:
        return []


def _wait_until_stopped(pid: int, *, is_child: bool) -> None:
    """A call into a driver ends first, which can take a while."""
    if is_child:
        with suppress(ChildProcessError):
            os.waitid(os.P_PID, pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return
    while any(
        _state_and_parent(f"/proc/{pid}/task/{thread}")[0] not in _STOPPED_OR_ENDED
        for thread in threads_of(pid)
    ):
        time.sleep(0.001)
        send_signal(pid, signal.SIGSTOP)  # something may have woken it


def adopt_orphans() -> None:
    """Keep every descendant below this process, also one that leaves its session or outlives its parent."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def end_descendants(spared: Container[int] = ()) -> set[int]:
    """Call `adopt_orphans` before starting any: then each child that ends leaves its own to this process."""
    ended = set()
    while children := [child.pid for child in psutil.Process().children() if child.pid not in spared]:
        ended.update(children)
        for child in children:  # all at once, since a process with a GPU takes a while to end
            send_signal(child, signal.SIGKILL)
        for child in children:
            with suppress(ChildProcessError):
                os.waitpid(child, 0)
    return ended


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
