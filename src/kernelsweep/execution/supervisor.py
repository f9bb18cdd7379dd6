"""Runs one job in a child process, so that a crash or a hang becomes a `failed` shard.

Usage: python -m kernelsweep.execution.supervisor results/<shard>
"""

import ctypes
import os
import select
import signal
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from kernelsweep.cell import Job, Outcome
from kernelsweep.errors import UserError
from kernelsweep.execution import progress, worker
from kernelsweep.execution.job_file import find_job
from kernelsweep.execution.leftovers import cuda_segments, remove_orphans
from kernelsweep.execution.locks import lock_machine
from kernelsweep.files import RESULTS

_PR_SET_PDEATHSIG = 1
_CAUSES = {signal.SIGSEGV: "segmentation fault", signal.SIGKILL: "killed, most likely for lack of memory"}


def log_path(shard: str) -> Path:
    return RESULTS / "logs" / Path(shard).with_suffix(".log").name


def _be_the_worker(job: Job, boot_id: str, started: float, report: int) -> NoReturn:
    try:
        os.setpgid(0, 0)  # so that whatever the cell starts can be ended with it
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        log = os.open(log_path(job.shard), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.write(report, worker.work(job, boot_id, started).encode(errors="replace")[:4000])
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


def supervise(job: Job, boot_id: str) -> str:
    """Leaves a shard whatever the cell does, and returns its outcome in a few words."""
    started = time.perf_counter()
    log_path(job.shard).parent.mkdir(parents=True, exist_ok=True)
    earlier_segments = cuda_segments()
    listen, report = os.pipe()
    child = os.fork()
    if child == 0:
        _be_the_worker(job, boot_id, started, report)
    os.close(report)
    try:
        with suppress(OSError):  # the child does the same; whoever is first wins
            os.setpgid(child, child)
        deadline, ended = started + job.timeout_s, False
        while not ended and time.perf_counter() < deadline:
            # The pipe wakes us at once, unless a process that the cell started keeps it open.
            heard = select.select([listen], [], [], min(1.0, job.timeout_s))[0]
            ended = bool(heard or os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT))
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        _, status = os.waitpid(child, 0)
    os.set_blocking(listen, False)
    said = ""
    with suppress(BlockingIOError):
        said = os.read(listen, 4096).decode(errors="replace")
    if said.startswith(("ok", "skipped")):
        log_path(job.shard).unlink(missing_ok=True)
    else:
        remove_orphans(cuda_segments() - earlier_segments)
    if said:
        return said
    reason = (
        _why_no_shard(job, status) if ended else f"timed out after {job.timeout_s:g} s (config key timeout_s)"
    )
    return worker.finish(job, Outcome(status="failed", reason=reason), started)


def main(path: str) -> int:
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        header, job = find_job(str(Path(path).relative_to(RESULTS)))
        lock_machine()
        progress.report(f"{job.cell.label()}: {supervise(job, header['boot_id'])}")
    except KeyboardInterrupt:
        return 130
    except (UserError, OSError) as error:
        print(f"kernelsweep: cannot write {path}: {error}. Finished shards are kept.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
