"""Runs the checks of a whole grid, many at once and untimed. It leaves no shard."""

import queue
import shutil
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from kernelsweep.core.cell import Job
from kernelsweep.core.files import CACHE, RESULTS, home
from kernelsweep.execution.agenda import Agenda
from kernelsweep.execution.client import run_cell
from kernelsweep.execution.hub import Hub
from kernelsweep.machine.limits import free_memory
from kernelsweep.machine.locks import lock_machine
from kernelsweep.shard import read_shard
from kernelsweep.suite import kernel_cell
from kernelsweep.suite.folder import KernelFolder


@cache
def _has_fast_math(folder: str) -> bool:
    return KernelFolder(home() / folder).spec.fast_math


def _problems(agenda: Agenda, folder: Path, *, every_candidate: bool) -> list[list[Job]]:
    """A problem's jobs stay together, to share its references. The longest start first."""
    problems: dict[tuple[object, ...], list[Job]] = {}
    for job in agenda.jobs.values():
        cell, candidates = job.cell, job.options["candidates"][: None if every_candidate else 1]
        checking = replace(
            job,
            runner=f"{kernel_cell.__name__}:check_only",
            options={**job.options, "candidates": candidates},
            shard=str(folder.relative_to(RESULTS) / cell.algorithm / Path(job.shard).name),
            isolation="worker",
            is_timed=False,
            # A GPU's driver opens the device for one process at a time, so every session that can be
            # released keeps its process here.
            worker=""
            if job.details.get("compute_mode")
            else f"{cell.width} {_has_fast_math(job.options['folder'])}",
        )
        problems.setdefault((cell.algorithm, cell.case, cell.size, cell.width, str(cell.params)), []).append(
            checking
        )
    return sorted(problems.values(), key=lambda jobs: -jobs[0].options["host_bytes"])


class _Memory:
    """Lets no more problems run at once than the memory holds."""

    def __init__(self) -> None:
        self._all = self._free = free_memory()
        self._changed = threading.Condition()

    @contextmanager
    def reserved(self, length: float) -> Iterator[None]:
        length = min(int(length), self._all)
        with self._changed:
            self._changed.wait_for(lambda: self._free >= length)
            self._free -= length
        try:
            yield
        finally:
            with self._changed:
                self._free += length
                self._changed.notify_all()


def check_all(agenda: Agenda, at_once: int, *, every_candidate: bool) -> Iterator[tuple[Job, str, str]]:
    """Each of the agenda's kernel cells with its status and reason, a problem at a time as they end."""
    lock_machine(shared=True)
    folder, header, memory = CACHE / f"checks-{uuid.uuid4().hex}", agenda.header().to_json(), _Memory()
    hubs: queue.SimpleQueue[Hub] = queue.SimpleQueue()

    def check(job: Job, hub: Hub) -> tuple[Job, str, str]:
        if job.skip:
            return job, "skipped", job.skip
        run_cell(header, job.to_json(), hub.address)
        shard = read_shard(RESULTS / job.shard)
        return job, shard["status"], shard["reason"]

    def check_problem(jobs: list[Job]) -> list[tuple[Job, str, str]]:
        with memory.reserved(jobs[0].options["host_bytes"] * any(not job.skip for job in jobs)):
            hub = hubs.get()
            try:
                return [check(job, hub) for job in jobs]
            finally:
                hubs.put(hub)

    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        for _ in range(at_once):
            hubs.put(stack.enter_context(Hub(among=at_once)))
        stack.callback((pool := ThreadPoolExecutor(at_once)).shutdown, cancel_futures=True)
        problems = _problems(agenda, folder, every_candidate=every_candidate)
        for done in as_completed([pool.submit(check_problem, jobs) for jobs in problems]):
            yield from done.result()
