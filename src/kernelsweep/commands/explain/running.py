"""Runs the steps of an explanation, each in a child that prints to this terminal. No shard is kept."""

import multiprocessing
import os
import tempfile
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from kernelsweep.backends.registry import all_backends
from kernelsweep.commands.explain import steps
from kernelsweep.commands.explain.counters import read_counters
from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import UserError, say
from kernelsweep.core.files import RESULTS
from kernelsweep.machine.facts import Machine
from kernelsweep.measure import runner
from kernelsweep.measure.processes import Family
from kernelsweep.measure.turns import Turns
from kernelsweep.planning.plan import Plan
from kernelsweep.planning.registry import all_probes
from kernelsweep.shard import DamagedShard, Shard, read_shard, write_shard
from kernelsweep.toolchain.tools import ToolError

Result = TypeVar("Result")


@dataclass
class Side:
    """`shard` is of the measurement just taken, and `earlier` the sweep's own, if it has one."""

    shard: Shard
    folder: Path
    earlier: Shard | None
    inspection: steps.Inspection = field(default_factory=steps.Inspection)
    counters: dict[str, dict[str, float]] = field(default_factory=dict)


def _guarded(step: Callable[[], Result]) -> Result:
    os.dup2(2, 1)  # standard output is for the explanation
    try:
        result = step()
    except Exception as error:  # a library's own may not survive the way to the parent
        traceback.print_exc()
        raise RuntimeError(f"{type(error).__name__}: {error}") from None
    return result


def _in_child(step: Callable[[], Result]) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        try:
            return child.submit(_guarded, step).result()
        except BrokenProcessPool:
            raise RuntimeError("its process crashed; a debugger can run it with --loop") from None


def stored(shard: str) -> Shard | None:
    """The sweep's shard of this name, if it is there and ok."""
    with suppress(FileNotFoundError, DamagedShard):
        if (found := read_shard(RESULTS / shard))["status"] == "ok":
            return found
    return None


def _measure_here(job: Job) -> Outcome:
    return runner.run(job, Turns(), Family(os.getpid()))


def _outcome(job: Job) -> Outcome:
    try:
        return _in_child(partial(_measure_here, job))
    except RuntimeError as error:
        return Outcome(status="failed", reason=str(error))


def settled(job: Job, planned: Plan, *, may_search: bool = True) -> Job:
    """The job with one candidate: its search's choice, or else the first."""
    tuning = job.options["candidates"][0]
    if job.search and (found := stored(job.search)):
        tuning = found["tuning"]
    elif job.search and may_search:
        say(f"searching the parameters of {job.cell.label()}")
        tuning = _outcome(planned.by_shard[job.search]).tuning or tuning
    elif job.search:
        say(f"no sweep has searched this cell's parameters yet, so it runs with the first: {tuning}")
    return replace(job, search="", options={**job.options, "candidates": [tuning], "energy": False})


def measured(job: Job) -> Shard:
    """As a sweep would measure it, with every check."""
    say(f"measuring {job.cell.label()}")
    outcome = _outcome(job)
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
        write_shard(Path(folder), job, outcome)
        return read_shard(Path(folder, job.shard))


def _under_best_timer(job: Job) -> Job:
    """Only a kernel timer tells launches apart."""
    machine = Machine(all_probes())
    clock = all_backends()[job.cell.backend].on(machine).kernel_timer
    if not clock or any(machine[name].missing for name in clock.needs):
        return job
    return replace(job, cell=replace(job.cell, timing="kernel"), options={**job.options, "timer": clock.name})


def look_inside(side: Side, job: Job, *, counters: bool) -> None:
    if side.shard["status"] not in ("ok", "wrong"):
        return
    is_ok = side.shard["status"] == "ok"
    try:
        side.inspection = _in_child(partial(steps.inspect, _under_best_timer(job), side.folder, timed=is_ok))
    except RuntimeError as error:
        side.inspection.notes.append(f"no launches or code: {error}")
    if not (counters and is_ok and job.device_kind == "cuda"):
        return
    if twin := all_backends()[job.cell.backend].variants_of:
        side.inspection.notes.append(f"no counters: {twin} shows those of the same kernels")
    else:
        try:
            side.counters = read_counters(job)
        except (ToolError, UserError) as error:
            side.inspection.notes.append(f"no counters: {error}")
