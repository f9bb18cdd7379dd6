"""Runs each job in a child process, so that a crash or a hang becomes a `failed` shard."""

import os
import select
import signal
import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass

from kernelsweep.core import channel
from kernelsweep.core.cell import Job, Outcome
from kernelsweep.measure.processes import adopt_orphans, end_descendants, leftovers, remove_orphans
from kernelsweep.workers.cell_process import be_cell_process, finish
from kernelsweep.workers.job_file import log_path

_CAUSES = {signal.SIGSEGV: "segmentation fault", signal.SIGKILL: "killed, most likely for lack of memory"}
# Enough for both widths and timers at three repeats, but each holds about half a GiB of its device.
_MOST_IDLE, _DEVICE_BYTES_FOR_EACH = 12, 4 << 30


class Cancelled(Exception):
    """Whoever asked for the job has gone."""


@dataclass(frozen=True)
class _Child:
    pid: int
    line: socket.socket

    def end(self) -> int:
        """Its wait status."""
        self.line.close()
        os.kill(self.pid, signal.SIGKILL)
        return os.waitpid(self.pid, 0)[1]

    @property
    def has_ended(self) -> bool:
        return bool(os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))


def _why_no_shard(job: Job, status: int) -> str:
    code, log = os.waitstatus_to_exitcode(status), log_path(job.shard)
    cause = _CAUSES.get(-code, signal.strsignal(-code)) if code < 0 else f"exit status {code}"  # type: ignore[call-overload]
    lines = log.read_text(errors="replace").splitlines() if log.exists() else []
    errors = [line.strip() for line in lines if "error" in line.lower()]
    return f"the cell's process ended: {cause}" + (f" ({errors[-1][:300]})" if errors else "")


class Supervisor:
    """It keeps a process that a cell left clean for the next cell with the same `worker`."""

    def __init__(self) -> None:
        adopt_orphans()
        self._idle: dict[str, _Child] = {}

    def _child_for(self, job: Job, private: Sequence[int]) -> _Child:
        if child := self._idle.pop(job.worker, None):
            if not child.has_ended:
                return child
            child.end()
        (near, far), parent = channel.pair(), os.getpid()
        if (pid := os.fork()) == 0:
            channel.close_all(
                [*private, *(line.detach() for line in (near, *(each.line for each in self._idle.values())))]
            )
            be_cell_process(far, parent)
        far.close()
        return _Child(pid, near)

    def _keep(self, job: Job, child: _Child) -> None:
        self._idle[job.worker] = child
        most = min(max(job.details.get("memory_bytes", 0) // _DEVICE_BYTES_FOR_EACH, 2), _MOST_IDLE)
        while len(self._idle) > most:
            self._idle.pop(next(iter(self._idle))).end()

    @staticmethod
    def _wait(child: _Child, deadline: float, client: socket.socket | None) -> channel.Message | None:
        """Its answer, which is empty if it died. None at the deadline."""
        while (left := deadline - time.perf_counter()) > 0:
            # The line wakes us at once, unless a process that the cell started keeps it open.
            ready = select.select([child.line, *filter(None, [client])], [], [], min(1.0, left))[0]
            if child.line in ready:
                return channel.receive(child.line)[0]
            if ready:
                raise Cancelled
            if child.has_ended:
                return {}
        return None

    def run(
        self, files: Sequence[int], client: socket.socket | None = None, private: Sequence[int] = ()
    ) -> str:
        """`files` hold the header and the job. Leaves a shard whatever the cell does, and says how it ended.

        The cell's process must not keep `private` descriptors open, such as the machine's lock.
        """
        job, started, earlier = Job.from_json(channel.read_file(files[1])), time.perf_counter(), leftovers()
        log_path(job.shard).parent.mkdir(parents=True, exist_ok=True)
        child, answer, status = self._child_for(job, private), None, 0
        try:
            channel.send(child.line, {"started": started}, files)
            answer = self._wait(child, started + job.timeout_s, client)
        finally:
            if answer and answer["stays"]:
                self._keep(job, child)
            else:
                status = child.end()
            end_descendants(spared=[each.pid for each in self._idle.values()])
            remove_orphans(leftovers(), earlier)
        if answer:
            if answer["said"].startswith(("ok", "skipped")):
                log_path(job.shard).unlink(missing_ok=True)
            return str(answer["said"])
        timed_out = f"timed out after {job.timeout_s:g} s (config key timeout_s)"
        return finish(
            job,
            Outcome(status="failed", reason=timed_out if answer is None else _why_no_shard(job, status)),
            started,
        )

    def close(self) -> None:
        self._idle.clear()
        end_descendants()
