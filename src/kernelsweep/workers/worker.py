"""The process that measures: one cell, or several in turn while each leaves it clean."""

import ctypes
import gc
import os
import statistics
import struct
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from multiprocessing.connection import Connection
from pathlib import Path
from pkgutil import resolve_name

import psutil

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.files import HOME_VARIABLE, boot_id
from kernelsweep.core.text import listed
from kernelsweep.machine.limits import free_memory, is_out_of_memory
from kernelsweep.measure import runner, sharing, state, turns
from kernelsweep.measure.processes import Family, adopt_orphans, die_with, idle_name, name_process
from kernelsweep.shard import write_shard
from kernelsweep.workers import messages
from kernelsweep.workers.audit import Audit
from kernelsweep.workers.job_file import Workspace
from kernelsweep.workers.messages import Call, Finished, Returned, RunCell


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


@contextmanager
def _without_pandas() -> Iterator[None]:
    """pyarrow would import it to look for its types, which takes longer than most cells. It looks once."""
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def warm_up_parquet() -> None:
    """Before the fork, so that no worker pays for it."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with _without_pandas():
        pq.write_table(pa.Table.from_pylist([{"column": 1}]), pa.BufferOutputStream(), compression="none")


class _Pool:
    """The pool as one cell sees it."""

    def __init__(self, server: Connection, waited_file: int, workspace: Workspace | None) -> None:
        self._server, self._waited_file = server, waited_file
        # A value's name does not cover its sources, which differ between workspaces.
        self._prefix = f"{workspace.folder}/" if workspace else ""
        self.audit: Audit | None = None

    def waited_s(self) -> float:
        return struct.unpack("d", os.pread(self._waited_file, 8, 0))[0]

    @contextmanager
    def turn(self) -> Iterator[None]:
        self._server.send(messages.WantTurn())
        self._server.recv()
        try:
            yield
        finally:
            self._server.send(messages.TurnOver())

    def get(self, name: str, *, will_make: bool) -> int | None:
        self._server.send(messages.WantValue(self._prefix + name, will_make))
        return messages.receive_file(self._server) if self._server.recv() else None

    def put(self, name: str, file: int | None) -> None:
        """Only what was made from unedited sources may reach other cells."""
        assert self.audit
        if file is None or self.audit.edit():
            self._server.send(messages.ValueMade(self._prefix + name, has_file=False))
        else:
            self._server.send(messages.ValueMade(self._prefix + name, has_file=True))
            messages.send_file(self._server, file)

    def break_into_debugger(self) -> None:
        import pdb

        self._server.send(messages.Debugging())
        pdb.Pdb().set_trace(sys._getframe().f_back)


def _settle_on_this_machine(job: Job) -> str:
    """For a job that was planned elsewhere: why it cannot run here, if so."""
    from kernelsweep.machine.facts import Machine  # slow to import, and seldom needed
    from kernelsweep.machine.node import difference_from_plan
    from kernelsweep.planning.registry import all_probes

    machine = Machine(all_probes())
    job.details.update(machine[job.device_kind].details)
    return difference_from_plan(job, machine)


def _outcome(order: RunCell, pool: _Pool, run_family: Family) -> Outcome:
    job, header = order.job, order.header
    if boot_id() != header.boot_id and (difference := _settle_on_this_machine(job)):
        return Outcome(status="failed", reason=difference)
    pool.audit = audit = Audit(job, header)
    if edit := audit.edit():
        return audit.finish(Outcome(status="failed", reason=edit))
    cell_turns = turns.Turns(pool.turn, pool.waited_s, has_company=order.place is not None)
    shares_nothing = job.isolation == "process" and not header.workspace
    with nullcontext() if shares_nothing else sharing.through(pool, only_builds=bool(header.workspace)):
        return audit.finish(runner.run(job, cell_turns, run_family, order.place or 0))


@contextmanager
def _state_restored() -> Iterator[None]:
    variables, folder, path, cpus = dict(os.environ), Path.cwd(), list(sys.path), os.sched_getaffinity(0)
    yield
    os.environ.clear()
    os.environ.update(variables)
    os.chdir(folder)
    sys.path[:] = path
    os.sched_setaffinity(0, cpus)


def _is_as_before(before: dict[str, object]) -> bool:
    changed = [name for name, value in state.snapshot().items() if value != before[name]]
    if threading.active_count() > 1:
        changed.append("threads")
    if psutil.Process().children():
        changed.append("child processes")
    if changed:
        print(f"kernelsweep: no other cell gets this process, since this one changed its {listed(changed)}")
    return not changed


def _lacked_memory(job: Job, outcome: Outcome) -> bool:
    """A search counts too if one of its candidates did, since that one might have won."""
    if outcome.status == "skipped" and outcome.retry:
        return job.options.get("host_bytes", 0) > free_memory()
    trials = outcome.details.get("candidates", []) if job.cell.study == "search" else []
    failures = [trial["reason"] for trial in trials if trial["status"] == "failed"]
    if outcome.status == "failed":
        failures.append(outcome.reason)
    return any(map(is_out_of_memory, failures))


def _run_cell(order: RunCell, server: Connection, run_family: Family) -> Finished:
    job, waited_file = order.job, messages.receive_file(server)
    pool = _Pool(server, waited_file, order.header.workspace)
    name_process("ks-cell")
    sys.breakpointhook = pool.break_into_debugger
    before = state.snapshot()
    with _state_restored():
        if order.header.workspace:
            order.header.workspace.enter()
        os.environ[HOME_VARIABLE] = order.header.home
        sys.path.append(str(Path(order.header.home).absolute()))
        outcome = _outcome(order, pool, run_family)
    lacked_memory = _lacked_memory(job, outcome)
    if order.is_last_try or not lacked_memory:
        with _without_pandas():
            write_shard(order.results, job, outcome, time.perf_counter() - order.started - pool.waited_s())
    os.close(waited_file)
    is_reusable = outcome.is_process_clean and job.isolation != "process" and _is_as_before(before)
    if is_reusable:
        gc.collect()  # a session is in cycles, and would hold on to inputs that the pool has dropped
    name_process(idle_name(job.details.get("bus_id", "cpu")))
    median_s = statistics.median(outcome.samples_s) if outcome.samples_s else None
    tuning = str(outcome.tuning or "")
    return Finished(outcome.status, outcome.reason, median_s, tuning, lacked_memory, is_reusable)


def _call(call: Call) -> Returned:
    try:
        resolve_name(call.function)(*call.arguments)
    except SystemExit as ending:
        return Returned(ending.code if isinstance(ending.code, int) else int(ending.code is not None))
    return Returned(0)


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    ctypes.CDLL(None).fflush(None)  # what a kernel has written with `printf`


def main(server: Connection, server_pid: int) -> None:
    """Call it right after the fork."""
    os.setpgid(0, 0)  # a kernel that signals its group must reach no other cell
    adopt_orphans()
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]  # or a crash would lose lines
    run_family = Family(server_pid)
    try:
        while True:
            order = server.recv()
            die_with(server_pid)  # which has adopted this process by now
            output = messages.receive_file(server)
            os.dup2(output, sys.stdout.fileno())
            os.dup2(output, sys.stderr.fileno())
            os.close(output)
            answer = _call(order) if isinstance(order, Call) else _run_cell(order, server, run_family)
            _flush()
            server.send(answer)
    except EOFError:
        pass  # the pool has no further use for this worker
    except Exception:
        traceback.print_exc()
        _flush()
