"""The roofline study."""

from collections.abc import Iterator

from kernelsweep.core.cell import Job
from kernelsweep.core.dtypes import FLOATS
from kernelsweep.core.study import Output, Study, by_device, figure, grouped
from kernelsweep.planning.plan import Plan
from kernelsweep.studies.roofline.cells import expand
from kernelsweep.studies.shared.planning import roof_jobs, shown


def _points(plan: Plan) -> list[Job]:
    """On each device that has roofs, those and every algorithm's cells."""
    devices = {roof.device for roof in roof_jobs(plan)}
    return [job for job in plan.running("speedup", "roofline") if job.device in devices]


def _figures(plan: Plan) -> Iterator[Output]:
    """One for each type that a kernel has. Without any, one for each float's roofs."""
    kernels = shown((job for job in _points(plan) if job.cell.algorithm != "roof"), plan)
    for device, jobs in by_device([*roof_jobs(plan), *kernels]).items():
        roofs = [job for job in jobs if job.cell.algorithm == "roof"]
        of_kernels = grouped((job for job in jobs if job.cell.algorithm != "roof"), lambda job: job.dtype)
        floats = {job.dtype for job in roofs if job.cell.case != "tensor"}
        for dtype in of_kernels or sorted(floats):
            own = [job for job in roofs if job.dtype == dtype or dtype not in FLOATS.values()]
            if dtype in floats or dtype not in FLOATS.values():
                points = [*own, *of_kernels.get(dtype, [])]
                yield figure(f"roofline_{device}_{dtype}", f"{__package__}.figures:draw", points)


STUDY = Study(
    name="roofline",
    title="Roofline",
    order=20,
    cells=expand,
    kernels="_roof",
    tables=("roofline.csv",),
    write_tables=f"{__package__}.tables:write_tables",
    table_entries=lambda plan: (_points(plan), ()),
    outputs=_figures,
    findings=f"{__package__}.tables:findings",
    method=f"{__package__}.tables:method",
)
