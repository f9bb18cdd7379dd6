"""The unroll study."""

from collections.abc import Iterator

from kernelsweep.core.cell import Job
from kernelsweep.core.study import Output, Study, by_device, figure, grouped
from kernelsweep.planning.plan import Plan
from kernelsweep.studies.unroll.cells import AXES, Settings, expand


def _has_curve(jobs: list[Job], axis: str) -> bool:
    """Whether two cells differ in `axis` alone."""

    def rest(job: Job) -> tuple[object, ...]:
        return (
            job.cell.backend,
            job.cell.toolchain,
            job.cell.case,
            *(job.cell.params[each] for each in AXES if each != axis),
        )

    curves = grouped(jobs, rest).values()
    return any(len({job.cell.params[axis] for job in curve}) > 1 for curve in curves)


def _figures(plan: Plan) -> Iterator[Output]:
    for device, jobs in by_device(plan.running("unroll")).items():
        if _has_curve(jobs, "factor"):
            yield figure(f"unroll_{device}", f"{__package__}.figures:by_factor", jobs)
        if any(_has_curve(jobs, axis) for axis in AXES if axis != "factor"):
            yield figure(f"unroll_{device}_axes", f"{__package__}.figures:by_other_axes", jobs)


STUDY = Study(
    name="unroll",
    title="Unroll",
    order=50,
    settings=Settings,
    cells=expand,
    kernels="_unroll",
    tables=("unroll.csv", "unroll_summary.csv"),
    write_tables=f"{__package__}.tables:write_tables",
    outputs=_figures,
    findings=f"{__package__}.tables:findings",
    method=f"{__package__}.tables:method",
    page_columns=f"{__package__}.tables:page_columns",
)
