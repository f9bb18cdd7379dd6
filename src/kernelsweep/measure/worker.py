"""What a cell's process does around its runner. This module is part of every cell's key."""

import traceback
from pkgutil import resolve_name

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import Skip
from kernelsweep.measure.conditions import CpuWatch, gpu_watches, look_at_gpus, note_processor_use, watch_gpus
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
    on_cpu, cpu_watch = job.device_kind == "cpu", CpuWatch()
    watch_gpus(*((job.device, job.details.get("bus_id", "")) if job.is_timed and not on_cpu else ("",)))
    pin(job.cell.cores if on_cpu else None)
    outcome = _run_runner(job)
    look_at_gpus()
    note_processor_use(job, outcome)
    outcome.flags += [flag for watch in gpu_watches() for flag in watch.flags()] + cpu_watch.flags()
    return outcome
