"""Which algorithms the figures show."""

from collections.abc import Iterable

from kernelsweep.core.cell import Job
from kernelsweep.core.errors import UserError, unknown_name
from kernelsweep.core.figure_settings import FigureSettings
from kernelsweep.core.files import KERNELS, home
from kernelsweep.planning.plan import Plan


def shown(jobs: Iterable[Job], plan: Plan) -> list[Job]:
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
