"""What a process does with a cell for `explain`. Each step wants a process that has run no other."""

import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from kernelsweep.backends.inspector import Inspector, Listing, inspector_for
from kernelsweep.backends.launches import Launch, typical
from kernelsweep.core.cell import Job
from kernelsweep.core.errors import Skip, UserError, say
from kernelsweep.core.spec import Call
from kernelsweep.core.text import duration, plural
from kernelsweep.measure.pinning import pin
from kernelsweep.toolchain import cuda_driver
from kernelsweep.workers.kernel_cell import CallsElsewhere, Harness


@dataclass
class Inspection:
    launches: list[Launch] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _built(job: Job, folder: Path) -> tuple[Inspector, Harness, Call, str]:
    """The job's one candidate, and why it is wrong, if it is."""
    pin(job.cell.cores if job.device_kind == "cpu" else None)
    inspector = inspector_for(job, folder)
    if inspector.traces_launches:
        job = replace(job, cell=replace(job.cell, timing="external"))
    harness = Harness(replace(job, options={**job.options, **inspector.options()}))
    with inspector.watching(harness.session):
        measurement, outcome = harness.prepare(job.options["candidates"][0])
    return inspector, harness, measurement.call, outcome.reason


def _without_idle_kernels(listings: list[Listing], launches: list[Launch]) -> list[Listing]:
    """A GPU module may hold kernels that this variant never launches."""
    on_gpu, launched = (
        {each.name for each in listings if each.suffix == "ptx"},
        {each.name for each in launches},
    )
    idle = on_gpu - launched if on_gpu & launched else set()
    return [each for each in listings if each.name not in idle]


def inspect(job: Job, folder: Path, *, timed: bool) -> Inspection:
    """A wrong kernel's code is still worth reading."""
    inspector, harness, call, fault = _built(job, folder)
    found = Inspection(notes=inspector.notes)
    try:
        found.listings = inspector.listings(harness.session, call)
    except RuntimeError as error:
        found.notes.append(f"no code: {error}")

    def launches() -> list[Launch]:
        harness.session.reset()
        if harness.timing.cache == "cold":
            harness.session.flush_cache()
        return inspector.launches(call, harness.timing.timer)

    if timed and not fault:
        found.launches = typical(launches)
        inspector.pause()
        found.listings = _without_idle_kernels(found.listings, found.launches)
    return found


def _name_code_for_perf(inspector: Inspector, call: Call) -> None:
    try:
        symbols = inspector.symbols(call)
    except RuntimeError as error:
        say(f"perf will have no names for this kernel: {error}")
        return
    if symbols:
        lines = (f"{each.address:x} {each.size:x} {each.name}\n" for each in symbols)
        Path(f"/tmp/perf-{os.getpid()}.map").write_text("".join(lines))  # the one place where perf looks


def loop(job: Job, folder: Path, seconds: float) -> None:
    """Nothing but the call, at least once, with no timer: a profiler must be CUPTI's only subscriber."""
    try:
        inspector, harness, call, fault = _built(
            replace(job, cell=replace(job.cell, timing="external")), folder
        )
    except Skip as skip:
        raise UserError(f"it cannot run here: {skip}") from None
    if fault:
        raise UserError(f"it is wrong: {fault}")
    _name_code_for_perf(inspector, call)
    say(f"checked; process {os.getpid()} now loops the call for {duration(seconds)}")
    if is_elsewhere := isinstance(harness.session, CallsElsewhere):
        say(f"a child program makes the calls, and keeps no symbols; profile {inspector.backend.variants_of}")
    on_cuda, calls, started = job.device_kind == "cuda" and not is_elsewhere, 0, time.perf_counter()
    if on_cuda:
        cuda_driver.call("cuProfilerStart")
    with suppress(KeyboardInterrupt):
        while not calls or time.perf_counter() - started < seconds:
            call()
            harness.session.synchronize()
            calls += 1
    if on_cuda:
        cuda_driver.call("cuProfilerStop")
    say(f"{plural(calls, 'call')} in {duration(time.perf_counter() - started)}")


if __name__ == "__main__":  # one call, for Nsight Compute
    described = Path(sys.argv[1])
    loop(Job.from_json(described.read_text()), described.parent, 0)
