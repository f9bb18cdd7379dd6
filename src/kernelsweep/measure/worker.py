"""What a cell's process does around its runner. This module is part of every cell's key."""

import traceback
from pkgutil import resolve_name

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import Skip
from kernelsweep.measure.conditions import CpuWatch, GpuWatch, watch_gpu
from kernelsweep.measure.pinning import pin

_REASON_LENGTH = 600


def _run_runner(job: Job) -> Outcome:
    try:
        return resolve_name(job.runner)(job)
    except Skip as skip:
        return Outcome(status="skipped", reason=str(skip), retry=skip.retry)
    except SystemExit as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return Outcome(status="failed", reason=f"{place.filename}, line {place.lineno}, calls sys.exit")
    except Exception as error:
        traceback.print_exc()
        message = " ".join(str(error).split())
        if len(message) > _REASON_LENGTH:  # compilers put the cause first, Taichi puts it last
            message = f"{message[: _REASON_LENGTH // 2]} ... {message[-_REASON_LENGTH // 2 :]}"
        kind = "out of memory" if "Memory" in type(error).__name__ else type(error).__name__
        return Outcome(status="failed", reason=f"{kind}: {message}")


def measure(job: Job) -> Outcome:
    watches: list[CpuWatch | GpuWatch] = [CpuWatch()]
    watches += [watch_gpu(job.details["bus_id"])] if job.device_kind == "cuda" else []
    pin(job.cell.cores if job.device_kind == "cpu" else None)
    outcome = _run_runner(job)
    outcome.flags += [flag for watch in watches for flag in watch.flags()]
    return outcome
