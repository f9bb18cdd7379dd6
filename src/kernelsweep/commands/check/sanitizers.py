"""The further cells of `check --sanitize`: each candidate of a C or CUDA variant under its sanitizers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath
from pkgutil import resolve_name
from typing import Any

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import UserError, say
from kernelsweep.core.files import home
from kernelsweep.core.text import listed
from kernelsweep.planning.folder import KernelFolder
from kernelsweep.toolchain import compute_sanitizer
from kernelsweep.toolchain.tools import ToolError
from kernelsweep.workers import gpu_tools

_SESSIONS = {
    "c": "kernelsweep.backends.c.sanitizer:SanitizedCSession",
    "cuda": "kernelsweep.backends.cupy.sanitizer:SanitizedCudaSession",
}


def sanitizing_jobs(checks: Sequence[Job]) -> list[Job]:
    running = [job for job in checks if not job.skip]
    if not any(job.cell.backend in _SESSIONS for job in running):
        raise UserError(f"--sanitize is for the back ends {listed(_SESSIONS)}, and no cell of theirs can run")
    if others := sorted({job.cell.backend for job in running} - _SESSIONS.keys()):
        say(f"there is no sanitizer for {listed(others)}, whose cells get only the usual checks")
    return [
        replace(
            job,
            cell=replace(job.cell, study="sanitize"),
            runner=f"{__name__}:sanitize",
            options={**job.options, "session": _SESSIONS[job.cell.backend], "candidates": [tuning]},
            shard=str(PurePath(job.shard).with_stem(f"{PurePath(job.shard).stem}-sanitized-{place}")),
            worker="",
        )
        for job in running
        if job.cell.backend in _SESSIONS
        for place, tuning in enumerate(job.options["candidates"])
    ]


def _sessions(job: Job) -> Iterator[Any]:
    """One for the timed inputs, and one for the further ones."""
    algorithm = KernelFolder(home() / job.options["folder"])
    for seed in (0, 1):
        problem = replace(algorithm.spec.problem(job.cell), seed=seed)
        yield resolve_name(job.options["session"])(job, algorithm, problem)


def _variant(job: Job) -> tuple[str, str, dict[str, Any]]:
    return job.options["file"], job.options["function"], job.options["candidates"][0]


def _fault_in_c(job: Job) -> str:
    for session in _sessions(job):
        if fault := session.fault(*_variant(job)):
            return fault
    return ""


def _call_twice(job: Job) -> None:
    for session in _sessions(job):
        call = session.build(*_variant(job))
        for _ in range(2):
            session.reset()
            call()
            session.synchronize()


def _fault_in_cuda(job: Job) -> str:
    with gpu_tools.as_program(_call_twice, job) as program:
        return compute_sanitizer.first_fault(program)


def sanitize(job: Job) -> Outcome:
    """A sanitizer that cannot run fails the cell, since a skip would let the command pass."""
    try:
        fault = _fault_in_c(job) if job.cell.backend == "c" else _fault_in_cuda(job)
    except ToolError as error:
        return Outcome(status="failed", reason=str(error))
    if not fault:
        return Outcome()
    tuning = job.options["candidates"][0]
    return Outcome(status="wrong", reason=f"{fault} ({tuning})" if tuning else fault)
