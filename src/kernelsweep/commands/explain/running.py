"""Runs the steps of an explanation in a pool whose cells print to this terminal. No shard is kept."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from kernelsweep.backends.inspector import Listing
from kernelsweep.backends.launches import Launch
from kernelsweep.backends.registry import all_backends
from kernelsweep.commands.explain import counters, steps
from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import say
from kernelsweep.core.files import RESULTS
from kernelsweep.machine.facts import Machine
from kernelsweep.machine.locks import lock_machine
from kernelsweep.planning.plan import Plan
from kernelsweep.planning.registry import all_probes
from kernelsweep.shard import DamagedShard, Shard, read_shard
from kernelsweep.workers.job_file import Header
from kernelsweep.workers.pool import Pool


@dataclass
class ExplainedCell:
    """`shard` is of the measurement just taken, and `earlier` the sweep's own, if it has one."""

    shard: Shard
    folder: Path
    earlier: Shard | None
    launches: list[Launch] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    counters: dict[str, dict[str, float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def stored(shard: str) -> Shard | None:
    """The sweep's shard of this name, if it is there and ok."""
    with suppress(FileNotFoundError, DamagedShard):
        if (found := read_shard(RESULTS / shard))["status"] == "ok":
            return found
    return None


def with_one_candidate(job: Job, search: Shard | None) -> Job:
    """The search's choice, or else the first."""
    tuning = search["tuning"] if search and search["status"] == "ok" else job.options["candidates"][0]
    return replace(job, search="", options={**job.options, "candidates": [tuning], "energy": False})


def _under_best_timer(job: Job) -> Job:
    """Only a kernel timer tells launches apart."""
    machine = Machine(all_probes())
    clock = all_backends()[job.cell.backend].on(machine).kernel_timer
    if not clock or any(machine[name].missing for name in clock.needs):
        return job
    return replace(job, cell=replace(job.cell, timing="kernel"), options={**job.options, "timer": clock.name})


@contextmanager
def foreground_pool() -> Iterator[Pool]:
    """It has the machine to itself, so that no other run comes between a subject and its baseline."""
    with ExitStack() as stack:
        stack.callback(os.close, lock := lock_machine())
        results = stack.enter_context(tempfile.TemporaryDirectory(prefix="kernelsweep-"))
        yield stack.enter_context(Pool(results=Path(results), foreground=True, lock=lock))


@dataclass(frozen=True)
class Runner:
    """Runs the jobs of one plan."""

    pool: Pool
    planned: Plan

    def _run(self, job: Job) -> Shard:
        return self.pool.run(job, Header.of(self.planned))

    def settled(self, job: Job) -> Job:
        """The job with one candidate. A search that no sweep has done is run now."""
        search = stored(job.search) if job.search else None
        if job.search and not search:
            say(f"searching the parameters of {job.cell.label()}")
            search = self._run(self.planned.by_shard[job.search])
        return with_one_candidate(job, search)

    def measured(self, job: Job) -> Shard:
        """As a sweep would measure it, with every check."""
        say(f"measuring {job.cell.label()}")
        return self._run(job)

    def _step(self, step: Callable[[Job], Outcome], job: Job, side: ExplainedCell) -> Shard:
        """In a process that has run nothing else, since code is read as it is compiled."""
        options = {**job.options, "code_folder": str(side.folder), "is_right": side.shard["status"] == "ok"}
        runner = f"{step.__module__}:{step.__name__}"
        return self._run(replace(job, runner=runner, options=options, worker=""))

    def look_inside(self, side: ExplainedCell, job: Job) -> None:
        shard = self._step(steps.inspect, _under_best_timer(job), side)
        if shard["status"] != "ok":
            side.notes.append(f"no launches or code: {shard['reason']}")
            return
        side.launches = [Launch(**fields) for fields in shard["details"]["launches"]]
        side.listings = [Listing(**fields) for fields in shard["details"]["listings"]]
        side.notes += shard["details"]["notes"]

    def read_counters(self, side: ExplainedCell, job: Job) -> None:
        if twin := all_backends()[job.cell.backend].variants_of:
            side.notes.append(f"no counters: {twin} shows those of the same kernels")
            return
        shard = self._step(counters.count, replace(job, is_timed=False), side)
        if shard["status"] == "ok":
            side.counters = shard["details"]["counters"]
        else:
            side.notes.append(f"no counters: {shard['reason']}")
