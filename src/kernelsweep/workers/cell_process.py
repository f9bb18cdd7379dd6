"""The process that measures: one cell, or several in turn while each leaves it clean."""

import gc
import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import psutil

from kernelsweep.core import channel
from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.files import HOME_VARIABLE, RESULTS, boot_id
from kernelsweep.core.text import duration
from kernelsweep.measure import sharing, worker
from kernelsweep.measure.conditions import idle_name
from kernelsweep.measure.processes import die_with, name_process
from kernelsweep.shard import write_shard
from kernelsweep.workers.audit import Audit
from kernelsweep.workers.job_file import Header, log_path

_LONGEST_SAID = 2000


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


@contextmanager
def without_pandas() -> Iterator[None]:
    """pyarrow would import it to look for its types, which takes longer than most cells. It looks once."""
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def finish(job: Job, outcome: Outcome, started: float) -> str:
    """Write the shard, and return the outcome in a few words."""
    with without_pandas():
        write_shard(RESULTS, job, outcome, time.perf_counter() - started)
    if outcome.status != "ok":
        return f"{outcome.status}: {outcome.reason}"[:_LONGEST_SAID]
    samples = sorted(outcome.samples_s)
    return f"ok {duration(samples[len(samples) // 2]) if samples else outcome.tuning or ''}"


def _settle_on_this_machine(job: Job) -> str:
    """For a job that was planned elsewhere: why it cannot run here, if so."""
    from kernelsweep.machine.facts import Machine  # slow to import, and seldom needed
    from kernelsweep.machine.node import difference_from_plan
    from kernelsweep.planning.registry import all_probes

    machine = Machine(all_probes())
    job.details.update(machine[job.device_kind].details)
    return difference_from_plan(job, machine)


def _outcome(job: Job, header: Header) -> Outcome:
    obstacle = _settle_on_this_machine(job) if boot_id() != header.boot_id else ""
    audit = Audit(job, header.files_of(job))
    if not (obstacle := obstacle or audit.edit()):
        outcome = worker.measure(job)
        obstacle = audit.edit() or (audit.undeclared() if outcome.status != "failed" else "")
        sharing.end_cell(is_trusted=not obstacle and outcome.status != "failed")
        audit.forget_users_modules()
    return Outcome(status="failed", reason=obstacle) if obstacle else outcome


@contextmanager
def _state_restored() -> Iterator[None]:
    variables, folder, path, cpus = dict(os.environ), Path.cwd(), list(sys.path), os.sched_getaffinity(0)
    yield
    os.environ.clear()
    os.environ.update(variables)
    os.chdir(folder)
    sys.path[:] = path
    os.sched_setaffinity(0, cpus)


def _serve(line: socket.socket) -> None:
    while (order := channel.receive(line))[0]:
        message, files = order
        header, job = (
            Header.from_json(channel.read_file(files[0])),
            Job.from_json(channel.read_file(files[1])),
        )
        files.append(os.open(log_path(job.shard), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666))
        for stream in (1, 2):
            os.dup2(files[-1], stream)
        channel.close_all(files)
        name_process("ks-cell")
        with _state_restored():
            os.environ[HOME_VARIABLE] = header.home
            sys.path.append(str(Path(header.home).absolute()))
            outcome = _outcome(job, header)
        said = finish(job, outcome, message["started"])
        stays = outcome.is_process_clean and threading.active_count() == 1 and not psutil.Process().children()
        if stays:
            gc.collect()  # a session is in cycles, and would hold on to inputs that the hub has dropped
        name_process(idle_name(job.details.get("bus_id", "cpu")))
        sys.stdout.flush()
        sys.stderr.flush()
        channel.send(line, {"said": said, "stays": stays})


def be_cell_process(line: socket.socket, parent: int) -> NoReturn:
    """Call it right after the fork."""
    try:
        os.setpgid(0, 0)  # the terminal's Ctrl-C is for the supervisor
        die_with(parent)
        for ending in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(ending, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        _serve(line)
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(0)  # unloading drivers is slow, and sometimes crashes
