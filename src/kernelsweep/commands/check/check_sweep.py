"""Runs the checks of a whole grid, many at once and untimed. It leaves no shard."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from kernelsweep.core.cell import Job
from kernelsweep.core.files import CACHE, RESULTS, home
from kernelsweep.planning.cache import ShardCache, keep_reads
from kernelsweep.planning.folder import KernelFolder
from kernelsweep.workers import kernel_cell
from kernelsweep.workers.job_file import Header
from kernelsweep.workers.ordering import problem_of
from kernelsweep.workers.pool import Pool

_PASSED = CACHE / "checks-passed.txt"
Verdict = tuple[Job, str, str]


@cache
def _has_fast_math(folder: str) -> bool:
    return KernelFolder(home() / folder).spec.fast_math


def as_check(job: Job, *, every_candidate: bool) -> Job:
    cell, candidates = job.cell, job.options["candidates"][: None if every_candidate else 1]
    return replace(
        job,
        runner=f"{kernel_cell.__name__}:check_only",
        options={**job.options, "candidates": candidates},
        isolation="worker",
        is_timed=False,
        # A GPU's driver opens the device for one process at a time, so every session that can be
        # released keeps its process here.
        worker=""
        if job.details.get("compute_mode")
        else f"{cell.dtype} {_has_fast_math(job.options['folder'])}",
    )


def _identity(check: Job) -> str:
    """The shard's name has the digest of the cell's key."""
    return f"{Path(check.shard).name} {len(check.options['candidates'])}"


def _largest_problem_first(check: Job) -> tuple[float, str]:
    """A problem's jobs stay together, since they share its inputs and reference."""
    return -check.options["host_bytes"], repr(problem_of(check))


def check_all(jobs: list[Job], header: Header, at_once: int, *, resume: bool = False) -> Iterator[Verdict]:
    """Each job with its status and reason, as they end.

    With `resume`, a cell that has passed since the last check without it is not run again.
    """
    CACHE.mkdir(parents=True, exist_ok=True)
    with _PASSED.open("a" if resume else "w", buffering=1) as record:
        lines, shards = (
            (line.rpartition(" ") for line in _PASSED.read_text().splitlines()),
            ShardCache(home()),
        )
        passed, checks = {identity for identity, _, reads in lines if shards.holds(reads)}, []
        for job in jobs:
            if job.skip:
                yield job, "skipped", job.skip
            elif _identity(job) in passed:
                yield job, "ok", ""
            else:
                checks.append(job)
        with (
            tempfile.TemporaryDirectory(prefix="checks-", dir=CACHE) as folder,
            Pool(at_once, results=Path(folder), logs=RESULTS / "logs" / "check") as pool,
        ):
            for job, shard in pool.run_all(sorted(checks, key=_largest_problem_first), header):
                # What a sanitizer's own process reads is not recorded, so its pass could outlast an edit.
                if shard["status"] == "ok" and job.cell.study != "sanitize":
                    print(_identity(job), keep_reads(shard["reads"]), file=record)
                yield job, shard["status"], shard["reason"]
