"""The divergence study."""

from collections.abc import Iterator

from kernelsweep.core.study import Output, Study, by_device, figure
from kernelsweep.planning.plan import Plan
from kernelsweep.studies.divergence.cells import Settings, expand


def _figures(plan: Plan) -> Iterator[Output]:
    for device, jobs in by_device(plan.running("divergence")).items():
        yield figure(f"divergence_{device}", f"{__package__}.figures:forms", jobs)
        if len({job.cell.params.get("paths") for job in jobs} - {None}) > 1:
            yield figure(f"divergence_{device}_paths", f"{__package__}.figures:paths", jobs)


STUDY = Study(
    name="divergence",
    title="Divergence",
    order=40,
    settings=Settings,
    cells=expand,
    kernels="_divergence",
    tables=("divergence.csv",),
    write_tables=f"{__package__}.tables:write_tables",
    outputs=_figures,
    findings=f"{__package__}.tables:findings",
    method=f"{__package__}.tables:method",
    page_columns=f"{__package__}.tables:page_columns",
)
