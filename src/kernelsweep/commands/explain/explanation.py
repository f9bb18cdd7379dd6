"""Gathers all that `explain` shows of one cell: its side, its baseline's, and the roofs above both."""

import statistics
from dataclasses import dataclass
from pathlib import Path

from kernelsweep.commands.explain.choosing import baselines_of, roofs_of
from kernelsweep.commands.explain.running import ExplainedCell, Runner, foreground_pool, stored
from kernelsweep.core.cell import Job
from kernelsweep.core.errors import UserError
from kernelsweep.core.text import slug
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

    sides: list[ExplainedCell]
    roofs: list[Shard]
    notes: list[str]


def folder_of(job: Job, out: Path) -> Path:
    return out / slug(job.cell.label())[:200]


def _fastest(jobs: list[Job], runner: Runner) -> tuple[Job, Shard] | None:
    """The sweep's shards decide, if it has them all. The time shown is always a fresh one."""
    if all(earlier := [stored(job.shard) for job in jobs]) and jobs:
        medians = [statistics.median(shard["samples_s"]) for shard in earlier if shard]
        jobs = [jobs[medians.index(min(medians))]]
    timed = [(job, runner.measured(job)) for job in map(runner.settled, jobs)]
    right = [(job, shard) for job, shard in timed if shard["status"] == "ok"]
    return min(right, key=lambda pair: statistics.median(pair[1]["samples_s"]), default=None)


def _roofs(job: Job, runner: Runner) -> list[Shard]:
    jobs, planned = roofs_of(job, runner.planned)
    runner = Runner(runner.pool, planned)
    return [stored(each.shard) or runner.measured(runner.settled(each)) for each in jobs]


def explain(job: Job, planned: Plan, out: Path, parts: Parts) -> Explanation:
    notes: list[str] = []
    roofs: list[Shard] = []
    with foreground_pool() as pool:
        runner = Runner(pool, planned)
        job = runner.settled(job)
        timed = [(job, shard := runner.measured(job))]
        if shard["status"] == "skipped":
            raise UserError(f"{job.cell.label()} cannot run here: {shard['reason']}")
        is_ok = shard["status"] == "ok"
        if is_ok and parts.baseline and (rivals := baselines_of(job, planned)) is not None:
            if baseline := _fastest(rivals, runner):
                timed.append(baseline)
            else:
                notes.append("no baseline: this grid has none that is ok on this device and timer")
        if is_ok and parts.roofs and not (roofs := _roofs(job, runner)):
            notes.append("no roofs: the roofline study has none for this device, timer, width and cores")
        sides = [ExplainedCell(shard, folder_of(each, out), stored(each.shard)) for each, shard in timed]
        for side, (each, _) in zip(sides, timed, strict=True):
            if side.shard["status"] != "failed":  # a wrong kernel's code is still worth reading
                runner.look_inside(side, each)
            if is_ok and parts.counters and each.device_kind == "cuda":
                runner.read_counters(side, each)
    return Explanation(sides, roofs, notes)
