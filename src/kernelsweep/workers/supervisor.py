"""Sees one job through: a seat, a worker, that worker's requests, and a shard whatever the cell does."""

import math
import signal
import sys
import time
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.machine.limits import is_out_of_memory
from kernelsweep.measure.processes import leftovers, remove_orphans
from kernelsweep.shard import write_shard
from kernelsweep.workers import messages, timeline
from kernelsweep.workers.job_file import Header, log_path
from kernelsweep.workers.launching import Kind, Worker, Workers, may_share_worker
from kernelsweep.workers.messages import Call, Finished, Returned, RunCell, Settings
from kernelsweep.workers.seats import Cancelled, Seat, Seats
from kernelsweep.workers.turn_taking import TurnTaking
from kernelsweep.workers.values import Values

_CAUSES: dict[int, str] = {
    signal.SIGSEGV: "segmentation fault",
    signal.SIGKILL: "killed, most likely for lack of memory",
}
_LONGEST_QUOTE = 300
# The driver opens and closes a GPU for one process at a time, in over half a second, and stalls the others.
_LOOKS_FOR_WARM_WORKER, _BETWEEN_LOOKS_S = 100, 0.02


class _Lost(Exception):
    """The worker gave no outcome. With `may_pass`, the other cells may be to blame."""

    def __init__(self, reason: str, *, may_pass: bool) -> None:
        super().__init__(reason)
        self.may_pass = may_pass


def _death(exit_code: int, log: Path | None) -> _Lost:
    cause = f"exit status {exit_code}"
    if exit_code < 0:
        cause = _CAUSES.get(-exit_code) or str(signal.strsignal(-exit_code))
    lines = log.read_text(errors="replace").splitlines() if log and log.exists() else []
    errors = [line.strip() for line in lines if "error" in line.lower()]
    quote = f" ({errors[-1][:_LONGEST_QUOTE]})" if errors else ""
    lacked_memory = exit_code == -signal.SIGKILL or is_out_of_memory(quote)
    return _Lost(f"the cell's process ended: {cause}{quote}", may_pass=lacked_memory)


def _next_message(worker: Worker, seat: Seat, client: Connection, timeout_s: float = math.inf) -> object:
    """Raises EOFError if the worker has died."""
    while (left_s := timeout_s - seat.running_s()) > 0:
        # The connection shows its death at once, unless a process that the cell has forked keeps it open.
        ready = wait([worker.connection, client], min(max(left_s, 0.1), 1.0))
        if worker.connection in ready:
            return worker.connection.recv()
        if ready:
            raise Cancelled
        if worker.has_ended():
            raise EOFError
    # A paused process may have held a lock that the cell needed, such as that of a compiler's cache.
    raise _Lost(f"timed out after {timeout_s:g} s (config key timeout_s)", may_pass=seat.has_paused_others)


class Supervisor:
    """Each of the server's threads calls `measure` or `call` for its client."""

    def __init__(self, settings: Settings, lock: int) -> None:
        self._settings = settings
        self._seats = Seats(settings.at_once, None if settings.has_lock else lock)
        self.turns = TurnTaking(self._seats, settings.owner)
        self._workers = Workers(self.turns.between, reserves=settings.at_once > 1)
        self._values = Values()

    def wind_down(self) -> None:
        """Running cells may finish, and nothing else starts or stays."""
        self._seats.close()
        self._workers.close()

    def call(self, call: Call, client: Connection) -> Returned:
        with self._seats.taken(None) as seat:
            worker = self._workers.start(Kind("calls", None), call.preload)
            try:
                worker.connection.send(call)
                messages.send_file(worker.connection, sys.stderr.fileno())
                returned = _next_message(worker, seat, client)
                assert isinstance(returned, Returned)
                return returned
            except (EOFError, ConnectionError):
                return Returned(1)
            finally:
                self._workers.end(worker)

    def measure(self, job: Job, header: Header, client: Connection) -> Finished:
        """A cell that may have failed through the others gets a second try, in an emptied pool."""
        if not (job.needs_room or job.details.get("compute_mode")):
            with self._seats.taken(job) as seat:
                try:
                    finished = self._run(job, header, seat, client)
                    if not finished.lacked_memory:
                        return finished
                except _Lost as lost:
                    if not lost.may_pass:
                        return self._record_failure(job, header, seat, str(lost))
        with self._seats.taken(job, is_solitary=True) as seat:
            with seat.waiting():
                self._workers.clear()
                self._values.clear()
            try:
                return self._run(job, header, seat, client)
            except _Lost as lost:
                return self._record_failure(job, header, seat, str(lost))

    def _results(self, header: Header) -> Path:
        return header.workspace.results if header.workspace else self._settings.results

    def _record_failure(self, job: Job, header: Header, seat: Seat, reason: str) -> Finished:
        with self.turns.between():
            write_shard(self._results(header), job, Outcome(status="failed", reason=reason), seat.running_s())
        return Finished("failed", reason)

    def _warm_worker(self, job: Job, seat: Seat) -> Worker | None:
        """A GPU's cell waits a little for one that is busy, since that costs the pool less than a new one."""
        for _ in range(_LOOKS_FOR_WARM_WORKER):
            if worker := self._workers.take_idle(job):
                return worker
            with self._seats.changed:
                busy = [other.job for other in self._seats.running if other.pid and other.job]
            if not (seat.is_on_gpu and any(may_share_worker(job, other) for other in busy)):
                break
            time.sleep(_BETWEEN_LOOKS_S)
            with self.turns.between():
                pass  # the time of the others' samples does not count
        return self._workers.take_idle(job)

    def _run(self, job: Job, header: Header, seat: Seat, client: Connection) -> Finished:
        if client.poll():  # it has left while the job waited
            raise Cancelled
        logs = header.workspace.results / "logs" if header.workspace else self._settings.logs
        log = log_path(job.shard, logs) if logs else None
        is_fresh = not header.workspace and (seat.is_solitary or job.isolation == "process")
        earlier, finished = leftovers(), None
        with seat.waiting():
            worker = None if is_fresh else self._warm_worker(job, seat)
            worker = worker or self._workers.start_for(job, is_fresh=is_fresh)
        try:
            # If it dies, its exit code will tell why.
            with timeline.span("cell", job.cell.label()), suppress(EOFError, ConnectionError):
                self._hand_over(job, header, worker, seat, log)
                finished = self._serve_cell(job, worker, seat, client)
        finally:
            seat.pid = 0
            self._values.abandon(seat)
            if finished and finished.is_reusable:
                self._workers.keep(worker, job)
            else:
                exit_code = self._workers.end(worker)
                remove_orphans(leftovers(), earlier)
        if not finished:
            raise _death(exit_code, log)
        if log and log.exists() and not log.stat().st_size:
            log.unlink()
        return finished

    def _hand_over(self, job: Job, header: Header, worker: Worker, seat: Seat, log: Path | None) -> None:
        order = RunCell(
            job,
            header,
            self._results(header),
            started=seat.started,
            place=seat.place if self._seats.may_have_company(seat) else None,
            is_last_try=seat.is_solitary,
        )
        with ExitStack() as stack:
            with seat.waiting():  # during a turn, an idle worker is paused too
                stack.enter_context(self.turns.between())
            output = sys.stderr.fileno()
            if log:
                log.parent.mkdir(parents=True, exist_ok=True)
                output = stack.enter_context(log.open("wb")).fileno()
            seat.pid = worker.pid
            worker.connection.send(order)
            messages.send_file(worker.connection, output)
            messages.send_file(worker.connection, seat.waited_file)

    def _serve_cell(self, job: Job, worker: Worker, seat: Seat, client: Connection) -> Finished:
        connection, timeout_s = worker.connection, job.timeout_s
        with ExitStack() as turn:
            while True:
                match _next_message(worker, seat, client, timeout_s):
                    case Finished() as finished:
                        return finished
                    case messages.WantTurn():
                        turn.enter_context(self.turns.turn(seat))
                        connection.send(None)
                    case messages.TurnOver():
                        turn.close()
                    case messages.WantValue(name, will_make):
                        with self._values.lent(name, seat, will_make=will_make) as file:
                            connection.send(file is not None)
                            if file is not None:
                                messages.send_file(connection, file)
                    case messages.ValueMade(name, has_file):
                        self._values.put(name, seat, messages.receive_file(connection) if has_file else None)
                    case messages.Debugging():
                        timeout_s = math.inf
