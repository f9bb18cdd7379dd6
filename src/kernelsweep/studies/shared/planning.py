"""What several studies need when they list their cells and their figures. It has no pandas."""

from collections.abc import Iterable, Mapping

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.cell import Job
from kernelsweep.core.errors import UserError, unknown_name
from kernelsweep.core.figure_settings import FigureSettings
from kernelsweep.core.files import KERNELS, home
from kernelsweep.planning.grid import Grid
from kernelsweep.planning.plan import Plan

AOT = "aot"  # the study that times one kernel from Python and from a native program
PYTHON_SIDE = "python_backend"  # among a native cell's details: the back end that it is paired with
_LEFT_OUT = "this machine can only run it on the CPU, and the config's backends has none for the CPU"


def chosen_devices(grid: Grid, runs_on_cpu: Mapping[str, bool]) -> dict[str, str]:
    """Each device's name with its reason to be skipped, if any. Never empty, so that every test has a row."""
    wants_cpu = any(all_backends()[name].device == "cpu" for name in grid.backends)
    chosen = {name: "" for name, on_cpu in runs_on_cpu.items() if wants_cpu or not on_cpu}
    return chosen or dict.fromkeys(runs_on_cpu, _LEFT_OUT) or {"": ""}


def roof_jobs(plan: Plan) -> list[Job]:
    """The cells that measure the roofs. With them, any kernel's rate can be flagged `above_roof`."""
    return [job for job in plan.running("roofline") if job.cell.algorithm == "roof"]


def shown(jobs: Iterable[Job], plan: Plan) -> list[Job]:
    """Those of the algorithms that the figures show."""
    chosen = FigureSettings.of(plan.config).algorithms
    return [job for job in jobs if not chosen or job.cell.algorithm.lower() in chosen]


def refuse_unknown_algorithms(plan: Plan) -> None:
    """One that the working copy has may be named also where this run leaves it out."""
    known = {job.cell.algorithm.lower() for job in plan.of("speedup")}
    for name in FigureSettings.of(plan.config).algorithms:
        if name not in known and not (home() / KERNELS / name).is_dir():
            raise UserError(
                f"config key figures.algorithms: {unknown_name('algorithm', name, sorted(known))}"
            )
