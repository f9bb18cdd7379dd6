"""Runs the checks of a whole grid, many at once and untimed. It leaves no shard."""

import queue
import shutil
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from kernelsweep.core.cell import Job
from kernelsweep.core.files import CACHE, RESULTS, home
from kernelsweep.machine.limits import free_memory
from kernelsweep.machine.locks import lock_machine
from kernelsweep.planning.folder import KernelFolder
from kernelsweep.shard import read_shard
from kernelsweep.workers import kernel_cell
from kernelsweep.workers.client import is_out_of_memory, run_cell
from kernelsweep.workers.hub import Hub
from kernelsweep.workers.job_file import Header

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
        else f"{cell.width} {_has_fast_math(job.options['folder'])}",
    )


def _identity(check: Job) -> str:
    """The shard's name has the digest of all that the cell depends on."""
    return f"{Path(check.shard).name} {len(check.options['candidates'])}"


class _Problems:
    """Hands out a problem's jobs together, to share its references, and the largest problems first."""

    def __init__(self, checks: list[Job]) -> None:
        problems: dict[tuple[object, ...], list[Job]] = {}
        for job in checks:
            cell = job.cell
            problems.setdefault(
                (cell.algorithm, cell.case, cell.size, cell.width, str(cell.params)), []
            ).append(job)
        self._waiting = sorted(problems.values(), key=lambda jobs: -jobs[0].options["host_bytes"])
        self._all = self._free = min(
            [free_memory(), *(job.details.get("memory_bytes", 1 << 62) for job in checks)]
        )
        self._changed = threading.Condition()
        self.is_cancelled = False

    def _bytes(self, jobs: list[Job]) -> int:
        return min(int(jobs[0].options["host_bytes"]), self._all)

    @contextmanager
    def take(self, worker: str | None) -> Iterator[list[Job]]:
        """One that fits the memory that is free, for the same workers if any is left. Empty at the end."""
        with self._changed:
            while True:
                alike = [jobs for jobs in self._waiting if jobs[0].worker == worker] or self._waiting
                fitting = [jobs for jobs in alike if self._bytes(jobs) <= self._free]
                if fitting or not alike:
                    break
                self._changed.wait()
            jobs = fitting[0] if fitting and not self.is_cancelled else []
            if jobs:
                self._waiting.remove(jobs)
            length = self._bytes(jobs) if jobs else 0
            self._free -= length
        try:
            yield jobs
        finally:
            with self._changed:
                self._free += length
                self._changed.notify_all()


def _check_problems(problems: _Problems, header: str, verdicts: queue.SimpleQueue[Verdict | None]) -> None:
    """An idle worker holds half a GiB of its GPU, so a hub keeps those of one kind only."""
    worker = None
    with Hub() as hub:
        while True:
            with problems.take(worker) as jobs:
                if not jobs:
                    return
                if worker != (worker := jobs[0].worker):
                    hub.clear()
                for job in jobs:
                    if problems.is_cancelled:
                        return
                    run_cell(header, job.to_json(), hub.address)
                    shard = read_shard(RESULTS / job.shard)
                    verdicts.put((job, shard["status"], shard["reason"]))
                hub.forget_values()


def _run(checks: list[Job], header: str, at_once: int) -> Iterator[Verdict]:
    problems, verdicts = _Problems(checks), queue.SimpleQueue[Verdict | None]()
    with ThreadPoolExecutor(at_once) as pool:
        try:
            lanes = [pool.submit(_check_problems, problems, header, verdicts) for _ in range(at_once)]
            for lane in lanes:
                lane.add_done_callback(lambda _: verdicts.put(None))
            for _ in lanes:
                yield from iter(verdicts.get, None)
        finally:
            problems.is_cancelled = True
    for lane in lanes:
        lane.result()


def _run_all(checks: list[Job], header: str, at_once: int) -> Iterator[Verdict]:
    """What lacked memory beside the others runs once more, alone."""
    crowded = []
    for job, status, reason in _run(checks, header, at_once):
        if at_once > 1 and is_out_of_memory(f"{status}: {reason}"):
            crowded.append(job)
        else:
            yield job, status, reason
    if crowded:
        yield from _run(crowded, header, 1)


def check_all(jobs: list[Job], header: Header, at_once: int, *, resume: bool = False) -> Iterator[Verdict]:
    """Each job with its status and reason, as they end.

    With `resume`, a cell that has passed since the last check without it is not run again.
    """
    lock_machine(shared=True)
    folder = CACHE / f"checks-{uuid.uuid4().hex}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        record = stack.enter_context(_PASSED.open("a" if resume else "w", buffering=1))
        passed, checks = set(_PASSED.read_text().splitlines()), []
        for job in jobs:
            if job.skip:
                yield job, "skipped", job.skip
            elif _identity(job) in passed:
                yield job, "ok", ""
            else:
                shard = folder.relative_to(RESULTS) / job.cell.algorithm / Path(job.shard).name
                checks.append(replace(job, shard=str(shard)))
        for job, status, reason in _run_all(checks, header.to_json(), at_once):
            if status == "ok":
                print(_identity(job), file=record)
            yield job, status, reason
