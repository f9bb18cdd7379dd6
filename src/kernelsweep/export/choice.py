"""From the command line's words to the one cell that is exported."""

from dataclasses import dataclass

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.backend import Backend
from kernelsweep.core.cell import Job
from kernelsweep.core.errors import UserError, unknown_name
from kernelsweep.core.files import KERNELS, home
from kernelsweep.execution.agenda import Agenda
from kernelsweep.machine.facts import Machine
from kernelsweep.planning.schema import parse_count
from kernelsweep.studies.registry import all_probes
from kernelsweep.suite.algorithms import find_algorithms


@dataclass(frozen=True)
class Choice:
    """Left empty, `variant` is the tuned one, and `case` the spec's first. So is each axis's value."""

    algorithm: str
    backend: str
    size: str
    variant: str = ""
    case: str = ""
    width: int | None = None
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


def _planned(choice: Choice, backend: Backend) -> list[Job]:
    suite, name = find_algorithms(home() / KERNELS), choice.algorithm.lower()
    if not suite:
        raise UserError(f"there is no {KERNELS}/ here; `kernelsweep init DIR` lays out a working copy")
    if name not in suite:
        raise UserError(unknown_name("algorithm", choice.algorithm, suite))
    spec, size = suite[name].spec, _count("--size", choice.size)
    case, cases = choice.case.lower() or spec.cases[0], [*spec.cases, *spec.intensity_cases]
    if case not in cases:
        raise UserError(f"--case: {unknown_name('case', choice.case, cases)}")
    if size < spec.min_size:
        raise UserError(f"--size: {size} is below {name}'s smallest size, {spec.min_size}")
    if choice.width and choice.width not in spec.dtypes:
        raise UserError(f"--width: {unknown_name('width', choice.width, spec.dtypes)}")
    width = choice.width or (32 if 32 in spec.dtypes else min(spec.dtypes))
    variants = [each for each in suite[name].variants if each.backend in (backend.name, backend.variants_of)]
    if not any(each.handles(case, width) for each in variants):
        raise UserError(f"{name} has no {spec.dtypes[width]} variant for {backend.name}")
    keys = {
        "sweep": "default",
        "studies": "speedup",
        "algorithms": name,
        "backends": backend.name,
        "timing": "external",
        "widths": width,
        "cores": "all" if choice.cores.lower() == "all" else _count("--cores", choice.cores),
        "sizes": {name: [size]},
        "cases": {name: [case]},
        **{
            "subjects": [],
            "baselines": [],
            "search": "none",
            "repeats": 1,
            "imports": [],
            "cpu_gflop_per_core": float("inf"),
        },
    }
    return list(Agenda(keys, Machine(all_probes())).jobs.values())


def job_for(choice: Choice) -> Job:
    jobs = {job.cell.variant: job for job in reversed(_planned(choice, _backend(choice.backend)))}
    variant = choice.variant or ("tuned" if "tuned" in jobs else min(jobs))
    if variant not in jobs:
        raise UserError(f"--variant: {unknown_name('variant', variant, jobs)}")
    if jobs[variant].skip:
        raise UserError(
            f"{jobs[variant].cell.backend} cannot be exported on this machine: {jobs[variant].skip}"
        )
    return jobs[variant]
