"""From the command line's words to the one cell that is exported."""

from dataclasses import dataclass

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.backend import Backend
from kernelsweep.core.cell import Job
from kernelsweep.core.errors import UserError, unknown_name
from kernelsweep.core.files import CONFIG, KERNELS, home
from kernelsweep.core.request import Request
from kernelsweep.core.spec import Spec
from kernelsweep.core.study import Study
from kernelsweep.machine.facts import Machine
from kernelsweep.planning.config import load_config
from kernelsweep.planning.dependencies import Tracer
from kernelsweep.planning.grid import Grid, Point
from kernelsweep.planning.plan import make_plan
from kernelsweep.planning.schema import parse_count
from kernelsweep.studies.registry import all_probes, all_studies

_STUDY = "export"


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


def _work(choice: Choice, spec: Spec) -> tuple[str, int, int]:
    """Its case, size and width."""
    case, cases = choice.case.lower() or spec.cases[0], [*spec.cases, *spec.intensity_cases]
    if case not in cases:
        raise UserError(f"--case: {unknown_name('case', choice.case, cases)}")
    if (size := _count("--size", choice.size)) < spec.min_size:
        raise UserError(f"--size: {size} is below the smallest size, {spec.min_size}")
    if choice.width is not None and choice.width not in spec.dtypes:
        raise UserError(f"--width: {unknown_name('width', choice.width, spec.dtypes)}")
    return case, size, choice.width or (32 if 32 in spec.dtypes else min(spec.dtypes))


def _request(choice: Choice, grid: Grid, backend: Backend) -> Request:
    if not (algorithm := grid.suite.get(choice.algorithm.lower())):
        raise UserError(unknown_name("algorithm", choice.algorithm, grid.suite))
    case, size, width = _work(choice, algorithm.spec)
    variants = {
        each.name: each for each in grid.variants(algorithm, [backend.name]) if each.handles(case, width)
    }
    if not variants:
        raise UserError(f"{algorithm.name} has no {algorithm.spec.dtypes[width]} variant for {backend.name}")
    name = choice.variant or ("tuned" if "tuned" in variants else next(iter(variants)))
    if name not in variants:
        raise UserError(f"--variant: {unknown_name('variant', name, variants)}")
    cores = grid.cpu_count if choice.cores.lower() == "all" else _count("--cores", choice.cores)
    point = Point(size, "external", width, cores if backend.device == "cpu" else None)
    return next(grid.point_requests(_STUDY, algorithm, variants[name], case, point, search=False))


def job_for(choice: Choice) -> Job:
    """Planned as a sweep's cell is, so that what the machine lacks is found and worded alike."""
    backend = _backend(choice.backend)
    keys = {"studies": "all", "repeats": 1, "imports": [], "cpu_gflop_per_core": float("inf")}
    grid = Grid(load_config(keys, all_studies(), home() / CONFIG), Machine(all_probes()), home() / KERNELS)
    request = _request(choice, grid, backend)
    study = Study(name=_STUDY, title="", cells=lambda _: [request], tables=(), write_tables="")
    (job,) = make_plan(grid, {_STUDY: study}, Tracer(home())).jobs
    if job.skip:
        raise UserError(f"{backend.name} cannot be exported on this machine: {job.skip}")
    return job
