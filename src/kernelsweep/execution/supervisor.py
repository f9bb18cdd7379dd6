"""Runs one job in a child process, so that a crash or a hang becomes a `failed` shard.

Usage: python -m kernelsweep.execution.supervisor results/<shard>
"""

import os
import select
import signal
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import RESULTS, boot_id, home
from kernelsweep.core.text import duration
from kernelsweep.execution import progress
from kernelsweep.execution.audit import Audit
from kernelsweep.execution.job_file import Header, find_job, read_header
from kernelsweep.machine.locks import lock_machine
from kernelsweep.measure import worker
from kernelsweep.measure.processes import adopt_orphans, die_with, end_descendants, leftovers, remove_orphans
from kernelsweep.shard import write_shard

_CAUSES = {signal.SIGSEGV: "segmentation fault", signal.SIGKILL: "killed, most likely for lack of memory"}


def log_path(shard: str) -> Path:
    """As the rules `measure` and `search` declare it."""
    return RESULTS / "logs" / Path(shard.removeprefix("shards/").replace("/", ".")).with_suffix(".log")


class _NoPandas:
    """pyarrow would import pandas to look for its types, which takes longer than most cells."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def _finish(job: Job, outcome: Outcome, started: float) -> str:
    """Write the shard, and return the outcome in a few words."""
    sys.meta_path.insert(0, _NoPandas())
    write_shard(RESULTS, job, outcome, time.perf_counter() - started)
    if outcome.status != "ok":
        return f"{outcome.status}: {outcome.reason}"
    samples = sorted(outcome.samples_s)
    return f"ok {duration(samples[len(samples) // 2]) if samples else outcome.tuning or ''}"


def _settle_on_this_machine(job: Job) -> str:
    """For a job that was planned elsewhere: why it cannot run here, if so."""
    from kernelsweep.machine.facts import Machine  # slow to import, and seldom needed
    from kernelsweep.machine.node import difference_from_plan
    from kernelsweep.studies.registry import all_probes

    machine = Machine(all_probes())
    job.details.update(machine[job.device_kind].details)
    return difference_from_plan(job, machine)


def _outcome(job: Job, header: Header) -> Outcome:
    obstacle = _settle_on_this_machine(job) if boot_id() != header.boot_id else ""
    audit = Audit(job, header.files_of(job))
    if not (obstacle := obstacle or audit.edit()):
        sys.path.append(str(home().absolute()))
        outcome = worker.measure(job)
        obstacle = audit.edit() or (audit.undeclared() if outcome.status != "failed" else "")
    return Outcome(status="failed", reason=obstacle) if obstacle else outcome


def _be_the_worker(job: Job, header: Header, started: float, report: int, parent: int) -> NoReturn:
    try:
        os.setpgid(0, 0)  # the terminal's Ctrl-C is for the supervisor
        die_with(parent)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        log = os.open(log_path(job.shard), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.write(report, _finish(job, _outcome(job, header), started).encode(errors="replace")[:4000])
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(0)  # unloading drivers is slow, and sometimes crashes


def _why_no_shard(job: Job, status: int) -> str:
    code = os.waitstatus_to_exitcode(status)
    cause = _CAUSES.get(-code, signal.strsignal(-code)) if code < 0 else f"exit status {code}"  # type: ignore[call-overload]
    lines = (
        log_path(job.shard).read_text(errors="replace").splitlines() if log_path(job.shard).exists() else []
    )
    errors = [line.strip() for line in lines if "error" in line.lower()]
    return f"the cell's process ended: {cause}" + (f" ({errors[-1][:300]})" if errors else "")


def supervise(job: Job, header: Header) -> str:
    """Leaves a shard whatever the cell does, and returns its outcome in a few words."""
    started = time.perf_counter()
    log_path(job.shard).parent.mkdir(parents=True, exist_ok=True)
    earlier, supervisor = leftovers(), os.getpid()
    adopt_orphans()
    listen, report = os.pipe()
    child = os.fork()
    if child == 0:
        _be_the_worker(job, header, started, report, supervisor)
    os.close(report)
    try:
        deadline, ended = started + job.timeout_s, False
        while not ended and time.perf_counter() < deadline:
            # The pipe wakes us at once, unless a process that the cell started keeps it open.
            heard = select.select([listen], [], [], min(1.0, job.timeout_s))[0]
            ended = bool(heard or os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT))
    finally:
        os.kill(child, signal.SIGKILL)
        _, status = os.waitpid(child, 0)
        end_descendants()
        remove_orphans(leftovers(), earlier)
    os.set_blocking(listen, False)
    said = ""
    with suppress(BlockingIOError):
        said = os.read(listen, 4096).decode(errors="replace")
    if said.startswith(("ok", "skipped")):
        log_path(job.shard).unlink(missing_ok=True)
    if said:
        return said
    reason = (
        _why_no_shard(job, status) if ended else f"timed out after {job.timeout_s:g} s (config key timeout_s)"
    )
    return _finish(job, Outcome(status="failed", reason=reason), started)


def main(path: str) -> int:
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        header, job = read_header(), find_job(str(Path(path).relative_to(RESULTS)))
        lock_machine()
        progress.report(f"{job.cell.label()}: {supervise(job, header)}")
    except KeyboardInterrupt:
        return 130
    except (UserError, OSError) as error:
        print(f"kernelsweep: cannot write {path}: {error}. Finished shards are kept.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
