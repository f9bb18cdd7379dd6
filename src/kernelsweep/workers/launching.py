"""The server's side of its workers: starting one, keeping it warm between cells, and ending it."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Pipe
from typing import NamedTuple

from kernelsweep.core.cell import Job
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import PACKAGE
from kernelsweep.machine.limits import memory_bytes
from kernelsweep.measure.processes import end_descendants, send_signal
from kernelsweep.workers import timeline
from kernelsweep.workers.messages import Fork, Preload, send_file
from kernelsweep.workers.ordering import variant_of

_MOST_LAUNCHERS = 12
# An idle worker holds about half a GiB of the host and of its device.
_FEWEST_IDLE, _MOST_IDLE, _BYTES_FOR_EACH_IDLE = 2, 48, 2 << 30


class Kind(NamedTuple):
    """Jobs of one kind fork from one launcher."""

    name: str
    cores: int | None


@dataclass(eq=False)
class Worker:
    pid: int
    connection: Connection
    kind: Kind
    group: str = ""  # see `Job.worker`
    variants: set[object] = field(default_factory=set)  # those that it has compiled
    is_reserved: bool = False  # it has searched, and the cell that uses the winner is on its way

    def has_ended(self) -> bool:
        return bool(os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))


class _Launcher:
    def __init__(self) -> None:
        self.connection, far_end = Pipe()
        self.in_use, self.users = threading.Lock(), 0
        with far_end:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "kernelsweep.workers.launcher", str(far_end.fileno())],
                pass_fds=[far_end.fileno()],
                stderr=subprocess.DEVNULL,
            )


def _modules_of(job: Job) -> list[str]:
    return [name.partition(":")[0] for name in (job.runner, job.options.get("session", ""))]


def _kind_of(job: Job) -> Kind:
    name = job.options.get("session") or _modules_of(job)[0].rpartition(".")[0]
    return Kind(name, job.cell.cores if job.device_kind == "cpu" else None)


def may_share_worker(first: Job, second: Job) -> bool:
    return bool(first.worker) and (_kind_of(first), first.worker) == (_kind_of(second), second.worker)


class Workers:
    """Processes start and end only within `between_turns`. With `reserves`, several cells run at once."""

    def __init__(self, between_turns: Callable[[], AbstractContextManager[None]], *, reserves: bool) -> None:
        self._between_turns, self._reserves, self._host_bytes = between_turns, reserves, memory_bytes()
        self._lists = threading.Lock()
        # In both, the one that was used longest ago comes first.
        self._launchers: dict[Kind, _Launcher] = {}
        self._idle: list[Worker] = []
        self._is_closed = False
        # Any other child of the server is an orphan of some cell. The lock covers a child's birth too.
        self._children: set[int] = set()
        self._children_lock = threading.Lock()

    def take_idle(self, job: Job) -> Worker | None:
        while worker := self._pop_idle(job, _kind_of(job)):
            if not worker.has_ended():
                return worker
            self.end(worker)
        return None

    def start_for(self, job: Job, *, is_fresh: bool) -> Worker:
        """A fresh one comes from a Python that has imported nothing for another job."""
        # Another package's modules may open a device when imported, and a fork would lose it.
        own = tuple(module for module in _modules_of(job) if module.startswith(f"{PACKAGE.name}."))
        return self.start(_kind_of(job), own, is_fresh=is_fresh)

    def _pop_idle(self, job: Job, kind: Kind) -> Worker | None:
        with self._lists:
            alike = [each for each in self._idle if (each.kind, each.group) == (kind, job.worker)]
            best = [each for each in alike if variant_of(job) in each.variants]
            best = best or [each for each in alike if not each.is_reserved]
            if not best:
                return None
            self._idle.remove(best[-1])  # so that those that are not needed grow old, and end first
            return best[-1]

    @timeline.span("starting a worker")
    def start(self, kind: Kind, modules: tuple[str, ...], *, is_fresh: bool = False) -> Worker:
        for _ in range(2):  # the launcher may have been killed since its last job
            launcher = self._launcher_for(kind, is_fresh=is_fresh)
            try:
                return self._fork(launcher, kind, modules)
            except (EOFError, ConnectionError):
                with self._lists:
                    if self._launchers.get(kind) is launcher:
                        del self._launchers[kind]
            finally:
                self._give_back(launcher)
        raise UserError(f"no worker could be started, since importing {', '.join(modules)} ends Python")

    def _launcher_for(self, kind: Kind, *, is_fresh: bool) -> _Launcher:
        with self._between_turns(), self._lists:
            launcher = None if is_fresh else self._launchers.pop(kind, None)
            if not launcher:
                with self._children_lock:
                    launcher = _Launcher()
                    self._children.add(launcher.process.pid)
            if not is_fresh:
                self._launchers[kind] = launcher
            launcher.users += 1
            return launcher

    def _fork(self, launcher: _Launcher, kind: Kind, modules: tuple[str, ...]) -> Worker:
        connection, far_end = Pipe()
        with launcher.in_use, far_end:
            launcher.connection.send(Preload(modules, kind.cores))
            launcher.connection.recv()
            with self._between_turns(), self._children_lock:
                launcher.connection.send(Fork())
                send_file(launcher.connection, far_end.fileno())
                self._children.add(pid := launcher.connection.recv())
        return Worker(pid, connection, kind)

    def _give_back(self, launcher: _Launcher) -> None:
        with self._lists:
            launcher.users -= 1
            unwanted = [launcher]
            if len(self._launchers) > _MOST_LAUNCHERS:
                unwanted.append(self._launchers.pop(next(iter(self._launchers))))
            unwanted = [each for each in unwanted if not each.users and each not in self._launchers.values()]
        for each in set(unwanted):
            self._end_launcher(each)

    def _end_launcher(self, launcher: _Launcher) -> None:
        with self._between_turns():
            launcher.connection.close()
            launcher.process.kill()
            launcher.process.wait()
            with self._children_lock:
                self._children.discard(launcher.process.pid)

    def keep(self, worker: Worker, job: Job) -> None:
        worker.group, worker.is_reserved = job.worker, self._reserves and job.cell.study == "search"
        worker.variants.add(variant_of(job))
        room = min(self._host_bytes, job.details.get("memory_bytes", self._host_bytes))
        most = min(max(room // _BYTES_FOR_EACH_IDLE, _FEWEST_IDLE), _MOST_IDLE)
        with self._lists:
            self._idle.append(worker)
        self._end_idle(leaving=0 if self._is_closed else most)

    def _end_idle(self, leaving: int) -> None:
        with self._lists:
            count = max(len(self._idle) - leaving, 0)
            unwanted, self._idle = self._idle[:count], self._idle[count:]
        for worker in unwanted:
            self.end(worker)

    def end(self, worker: Worker) -> int:
        """End it and all that its cell has started. Returns its exit code."""
        with self._between_turns(), timeline.span("ending a worker"):
            send_signal(worker.pid, signal.SIGKILL)
            status = os.waitpid(worker.pid, 0)[1]
            worker.connection.close()
            with self._children_lock:
                self._children.discard(worker.pid)
                end_descendants(spared=self._children)
        return os.waitstatus_to_exitcode(status)

    def clear(self) -> None:
        """End idle workers and launchers. No other job may be running."""
        self._end_idle(leaving=0)
        while self._launchers:
            self._end_launcher(self._launchers.popitem()[1])

    def close(self) -> None:
        """Keep no worker from now on."""
        self._is_closed = True
        self._end_idle(leaving=0)
