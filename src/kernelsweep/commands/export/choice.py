"""From the command line's words to the one cell that is exported."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.backend import Backend
from kernelsweep.core.cell import Job
from kernelsweep.core.errors import UserError, unknown_name
from kernelsweep.planning.config import load_config
from kernelsweep.planning.plan import plan
from kernelsweep.planning.schema import parse_count
from kernelsweep.workers.job_file import Header

_ONE_CELL_EACH = {
    "studies": "speedup",
    "timing": "external",
    "repeats": 1,
    "search": "none",
    "no_switches": "none",
    "subjects": [],
    "baselines": [],
    "imports": [],
    "cpu_gflop_per_core": math.inf,
}


@dataclass(frozen=True)
class Choice:
    """Left empty, `variant` is the tuned one, and `case` the spec's first. So is each axis's value."""

    algorithm: str
    backend: str
    size: str
    variant: str = ""
    case: str = ""
    width: int | None = None
    dtype: str = ""
    cores: str = "all"


def _backend(name: str) -> Backend:
    """A back end that is launched from Python stands for its native twin."""
    natives = {each.name: each for each in all_backends().values() if each.launcher == "native"}
    twins = {each.variants_of: each for each in natives.values() if each.variants_of}
    if not (found := (twins | natives).get(name.lower())):
        raise UserError(f"--backend: {unknown_name('exportable back end', name, natives)}")
    return found


def _count(option: str, text: str) -> int:
    try:
        return parse_count(text)
    except ValueError as error:
        raise UserError(f"{option}: {error}") from error


def _preferred(jobs: list[Job], is_preferred: Callable[[Job], bool]) -> list[Job]:
    return [job for job in jobs if is_preferred(job)] or jobs


def job_for(choice: Choice) -> tuple[Job, Header]:
    """Planned as a sweep's cell is, so that what the machine lacks is found and worded alike."""
    backend, algorithm = _backend(choice.backend), choice.algorithm.lower()
    keys = {
        "algorithms": algorithm,
        "backends": backend.name,
        f"sizes.{algorithm}": _count("--size", choice.size),
        "widths": choice.width or "all",
        "cores": "all" if choice.cores.lower() == "all" else _count("--cores", choice.cores),
    }
    if choice.dtype:
        keys["dtypes"] = choice.dtype
    if choice.case:
        keys[f"cases.{algorithm}"] = choice.case
    words = [f"variant={choice.variant}"] if choice.variant else []
    planned = plan(load_config(_ONE_CELL_EACH, keys)).select(words)
    jobs = planned.jobs
    first_case = jobs[0].cell.case
    jobs = _preferred(jobs, lambda job: job.cell.case == first_case)
    jobs = _preferred(jobs, lambda job: job.cell.width == 32)
    jobs = _preferred(jobs, lambda job: job.cell.dtype == "float32")
    job = _preferred(jobs, lambda job: job.cell.variant == "tuned")[0]
    if job.skip:
        raise UserError(f"{backend.name} cannot be exported on this machine: {job.skip}")
    return job, Header.of(planned)
