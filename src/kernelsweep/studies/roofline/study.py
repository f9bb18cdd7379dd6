"""The roofline study."""

from collections.abc import Iterator

from kernelsweep.core.cell import Job
from kernelsweep.core.dtypes import FLOATS
from kernelsweep.core.study import Output, Study, by_device, figure, grouped
from kernelsweep.planning.plan import Plan
from kernelsweep.studies.roofline.cells import expand
from kernelsweep.studies.shared.planning import roof_jobs, shown


def _points(plan: Plan) -> list[Job]:
    """On each device that has roofs, those and every algorithm at its largest size."""
    devices = {roof.device for roof in roof_jobs(plan)}
    jobs = [job for job in plan.running("speedup", "roofline") if job.device in devices]

    def series(job: Job) -> tuple[object, ...]:
        return job.device, job.cell.algorithm, job.dtype, job.cell.cores

    largest = {key: max(each.cell.size for each in group) for key, group in grouped(jobs, series).items()}
    return [job for job in jobs if job.cell.size == largest[series(job)]]


def _figures(plan: Plan) -> Iterator[Output]:
    every = _points(plan)
    roofs = [job for job in every if job.cell.algorithm == "roof"]
    kernels = shown((job for job in every if job.cell.algorithm != "roof"), plan)
    for device, jobs in by_device([*roofs, *kernels]).items():
        own_roofs = [job for job in jobs if job.cell.algorithm == "roof"]
        types = {job.dtype for job in jobs if job.cell.algorithm != "roof"}
        for dtype, points in grouped(jobs, lambda job: job.dtype).items():
            if dtype not in types and types - {*FLOATS.values()}:
                continue  # these roofs were measured for another type's sake
            if dtype not in FLOATS.values():
                points = [*own_roofs, *points]
            if any(job.cell.algorithm == "roof" for job in points):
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
