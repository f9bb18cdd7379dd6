"""The ahead-of-time study."""

from collections.abc import Iterator

from kernelsweep.core.study import Output, Study, by_device, figure
from kernelsweep.planning.plan import Plan
from kernelsweep.studies.aot.cells import Settings, expand
from kernelsweep.studies.shared.planning import AOT, PYTHON_SIDE, shown


def _figures(plan: Plan) -> Iterator[Output]:
    for device, jobs in by_device(shown(plan.running(AOT), plan)).items():
        if any(PYTHON_SIDE in job.cell_details for job in jobs):
            yield figure(f"aot_{device}", f"{__package__}.figures:draw", jobs)


STUDY = Study(
    name=AOT,
    title="Ahead of time",
    order=25,
    settings=Settings,
    cells=expand,
    tables=("aot.csv",),
    write_tables=f"{__package__}.tables:write_tables",
    outputs=_figures,
    findings=f"{__package__}.tables:findings",
    method=f"{__package__}.tables:method",
)
