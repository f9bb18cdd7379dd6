"""The process that measures one cell and writes its shard."""

import importlib
import sys
import time
import traceback
from pathlib import Path

from kernelsweep.cell import Job, Outcome
from kernelsweep.errors import Skip
from kernelsweep.files import RESULTS, boot_id, file_digest
from kernelsweep.measure import cpus
from kernelsweep.measure.conditions import CpuWatch, watch_gpu
from kernelsweep.shard import write_shard
from kernelsweep.text import duration

_REASON_LENGTH = 600


def _source_states(job: Job) -> dict[str, tuple[str, int] | None]:
    """The change time also shows an edit that was undone while the cell ran."""
    paths = {name: Path(name) for name in job.sources}
    return {
        name: (file_digest(path), path.stat().st_ctime_ns) if path.exists() else None
        for name, path in paths.items()
    }


def _changed_environment(job: Job, planned_boot_id: str) -> str:
    """Say what differs from the machine that the job was planned for, as on another cluster node."""
    if boot_id() == planned_boot_id:
        return ""
    from kernelsweep.machine import Machine  # slow to import, and seldom needed

    machine = Machine()
    for name, planned in job.environment.items():
        if machine[name].identity != planned:
            found = machine[name].identity or machine[name].missing
            return f"planned for '{planned}', but this machine has '{found}'"
    if job.device_kind == "cpu" and (job.cell.cores or 0) > len(cpus.ALLOWED):
        return f"planned for {job.cell.cores} cores, but this job may use {len(cpus.ALLOWED)}"
    job.details.update(machine[job.device_kind].details)
    return ""


def _run_runner(job: Job) -> Outcome:
    module, function = job.runner.split(":")
    try:
        outcome = getattr(importlib.import_module(module), function)(job)
    except Skip as skip:
        return Outcome(status="skipped", reason=str(skip), retry=skip.retry)
    except Exception as error:
        traceback.print_exc()
        message = " ".join(str(error).split())
        if len(message) > _REASON_LENGTH:  # compilers put the cause first, Taichi puts it last
            message = f"{message[: _REASON_LENGTH // 2]} ... {message[-_REASON_LENGTH // 2 :]}"
        kind = "out of memory" if "Memory" in type(error).__name__ else type(error).__name__
        return Outcome(status="failed", reason=f"{kind}: {message}")
    return outcome


def _measure(job: Job, planned_boot_id: str) -> Outcome:
    if difference := _changed_environment(job, planned_boot_id):
        return Outcome(status="failed", reason=difference)
    watches = [CpuWatch(), *([watch_gpu(job.details["bus_id"])] if job.device_kind == "cuda" else [])]
    before = _source_states(job)
    edited = [name for name, state in before.items() if not state or state[0] != job.sources[name]]
    if not edited:
        cpus.pin(job.cell.cores if job.device_kind == "cpu" else None)
        outcome = _run_runner(job)
        edited = [name for name, state in _source_states(job).items() if state != before[name]]
    if edited:
        return Outcome(status="failed", reason=f"{edited[0]} was edited while the sweep ran; run it again")
    outcome.flags += [flag for watch in watches for flag in watch.flags()]  # type: ignore[attr-defined]
    return outcome


class _NoPandas:
    """pyarrow would import pandas to look for its types, which takes longer than most cells."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def finish(job: Job, outcome: Outcome, started: float) -> str:
    """Write the shard, and return the outcome in a few words."""
    sys.meta_path.insert(0, _NoPandas())
    write_shard(RESULTS, job, outcome, time.perf_counter() - started)
    if outcome.status != "ok":
        return f"{outcome.status}: {outcome.reason}"
    samples = sorted(outcome.samples_s)
    return f"ok {duration(samples[len(samples) // 2]) if samples else outcome.tuning or ''}"


def work(job: Job, planned_boot_id: str, started: float) -> str:
    return finish(job, _measure(job, planned_boot_id), started)
