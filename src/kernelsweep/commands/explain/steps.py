"""What a process does with a cell for `explain`. Each step wants a process that has run no other."""

import os
import time
from contextlib import nullcontext, suppress
from dataclasses import asdict, replace
from pathlib import Path

from kernelsweep.backends.inspector import Inspector, Listing, inspector_for
from kernelsweep.backends.launches import Launch, typical
from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import Skip, UserError, say
from kernelsweep.core.spec import Call
from kernelsweep.core.text import duration, plural
from kernelsweep.measure.measurement import Measurement
from kernelsweep.measure.pinning import pin
from kernelsweep.workers.gpu_tools import profiled
from kernelsweep.workers.kernel_cell import CallsElsewhere, Harness


def _built(job: Job) -> tuple[Inspector, Harness, Measurement, str]:
    """The job's one candidate, and why it is wrong, if it is."""
    inspector = inspector_for(job, Path(job.options["code_folder"]))
    if inspector.traces_launches:
        job = replace(job, cell=replace(job.cell, timing="external"))
    harness = Harness(replace(job, options={**job.options, **inspector.options()}))
    with inspector.watching(harness.session):
        measurement, outcome = harness.prepare(job.options["candidates"][0])
    return inspector, harness, measurement, outcome.reason


def _without_idle_kernels(listings: list[Listing], launches: list[Launch]) -> list[Listing]:
    """A GPU module may hold kernels that this variant never launches."""
    on_gpu, launched = (
        {each.name for each in listings if each.suffix == "ptx"},
        {each.name for each in launches},
    )
    idle = on_gpu - launched if on_gpu & launched else set()
    return [each for each in listings if each.name not in idle]


def inspect(job: Job) -> Outcome:
    """A runner, whose `details` hold the launches, listings and notes. A wrong kernel is not timed."""
    inspector, harness, measurement, fault = _built(job)
    session, listings, launches = harness.session, [], []
    try:
        measurement.start_call(session.data)
        listings = inspector.listings(session, measurement.call)
    except RuntimeError as error:
        inspector.notes.append(f"no code: {error}")

    def launches_of_one_call() -> list[Launch]:
        measurement.start_call(session.data, harness.timing.cache)
        return inspector.launches(measurement.call, harness.timing.timer)

    if job.options["is_right"] and not fault:
        launches = typical(launches_of_one_call)
    details = {
        "launches": [asdict(launch) for launch in launches],
        "listings": [asdict(listing) for listing in _without_idle_kernels(listings, launches)],
        "notes": inspector.notes,
    }
    return Outcome(details=details)


def _name_code_for_perf(inspector: Inspector, call: Call) -> None:
    try:
        symbols = inspector.symbols(call)
    except RuntimeError as error:
        say(f"perf will have no names for this kernel: {error}")
        return
    if symbols:
        lines = (f"{each.address:x} {each.size:x} {each.name}\n" for each in symbols)
        Path(f"/tmp/perf-{os.getpid()}.map").write_text("".join(lines))  # the one place where perf looks


def loop(job: Job, seconds: float) -> None:
    """Nothing but the call, at least once, with no timer: a profiler must be CUPTI's only subscriber."""
    pin(job.cell.cores if job.device_kind == "cpu" else None)
    try:
        inspector, harness, measurement, fault = _built(
            replace(job, cell=replace(job.cell, timing="external"))
        )
    except Skip as skip:
        raise UserError(f"it cannot run here: {skip}") from None
    if fault:
        raise UserError(f"it is wrong: {fault}")
    session, call = harness.session, measurement.call
    _name_code_for_perf(inspector, call)
    say(f"checked; process {os.getpid()} now loops the call for {duration(seconds)}")
    if is_elsewhere := isinstance(session, CallsElsewhere):
        say(f"a child program makes the calls, and keeps no symbols; profile {inspector.backend.variants_of}")
    on_cuda = job.device_kind == "cuda" and not is_elsewhere
    is_in_place = bool(session.data.inputs.keys() & session.outputs.keys())
    calls, started = 0, time.perf_counter()
    with suppress(KeyboardInterrupt):
        while not calls or time.perf_counter() - started < seconds:
            if is_in_place:
                measurement.start_call(session.data)
            with profiled() if on_cuda else nullcontext():
                call()
                session.synchronize()
            calls += 1
    say(f"{plural(calls, 'call')} in {duration(time.perf_counter() - started)}")
