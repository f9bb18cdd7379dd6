"""Gathers all that `explain` shows of one cell: its side, its baseline's, and the roofs above both."""

import os
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kernelsweep.commands.explain.choosing import baselines_of, roofs_of
from kernelsweep.commands.explain.running import Side, look_inside, measured, settled, stored
from kernelsweep.core.cell import Job
from kernelsweep.core.errors import UserError
from kernelsweep.core.text import slug
from kernelsweep.machine.locks import lock_machine
from kernelsweep.planning.plan import Plan
from kernelsweep.shard import Shard


@dataclass(frozen=True)
class Parts:
    baseline: bool = True
    roofs: bool = True
    counters: bool = True


@dataclass(frozen=True)
class Explanation:
    """`sides` has the cell, and then its baseline if it has one."""

    sides: list[Side]
    roofs: list[Shard]
    notes: list[str]


def folder_of(job: Job, out: Path) -> Path:
    return out / slug(job.cell.label())[:200]


@contextmanager
def _machine_to_itself() -> Iterator[None]:
    lock = lock_machine()
    try:
        yield
    finally:
        os.close(lock)


def _fastest(jobs: list[Job], planned: Plan) -> tuple[Job, Shard] | None:
    """The sweep's shards decide, if it has them all. The time shown is always a fresh one."""
    if all(earlier := [stored(job.shard) for job in jobs]) and jobs:
        medians = [statistics.median(shard["samples_s"]) for shard in earlier if shard]
        jobs = [jobs[medians.index(min(medians))]]
    timed = [(job, measured(job)) for job in (settled(job, planned) for job in jobs)]
    right = [(job, shard) for job, shard in timed if shard["status"] == "ok"]
    return min(right, key=lambda pair: statistics.median(pair[1]["samples_s"]), default=None)


def explain(job: Job, planned: Plan, out: Path, parts: Parts) -> Explanation:
    notes: list[str] = []
    with _machine_to_itself():
        job = settled(job, planned)
        timed = [(job, shard := measured(job))]
        if shard["status"] == "skipped":
            raise UserError(f"{job.cell.label()} cannot run here: {shard['reason']}")
        is_ok = shard["status"] == "ok"
        if is_ok and parts.baseline and (rivals := baselines_of(job, planned)) is not None:
            timed += filter(None, [_fastest(rivals, planned)])
            notes += ["no baseline: this grid has none that is ok on this device and timer"] * (
                len(timed) < 2
            )
        roof_jobs, planned = roofs_of(job, planned) if is_ok and parts.roofs else ([], planned)
        roofs = [stored(each.shard) or measured(settled(each, planned)) for each in roof_jobs]
        if is_ok and parts.roofs and not roofs:
            notes.append("no roofs: the roofline study has none for this device, timer, width and cores")
        sides = [Side(shard, folder_of(each, out), stored(each.shard)) for each, shard in timed]
        for side, (each, _) in zip(sides, timed, strict=True):
            look_inside(side, each, counters=parts.counters)
    return Explanation(sides, roofs, notes)
