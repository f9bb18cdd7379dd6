"""The render study."""

from collections.abc import Iterator

from kernelsweep.core.backend import Clock
from kernelsweep.core.study import Output, Study, figure, grouped
from kernelsweep.planning.plan import Plan
from kernelsweep.studies.render.cells import GLMARK2, OURS, VKMARK, Settings, expand
from kernelsweep.studies.render.probes import PROBES


def _figures(plan: Plan) -> Iterator[Output]:
    draw = f"{__package__}.figures:draw"
    suites = grouped(plan.running("render"), lambda job: GLMARK2 if job.cell.algorithm == GLMARK2 else OURS)
    if OURS in suites:
        yield figure("render_scenes", draw, suites[OURS], suite=OURS)
    for suite in (GLMARK2, VKMARK):
        if suite in suites or any(reading["tool"] == suite for reading in plan.imported):
            yield figure(f"render_{suite}", draw, suites.get(suite, []), suite=suite)


STUDY = Study(
    name="render",
    title="Render",
    order=70,
    settings=Settings,
    probes=PROBES,
    timers=(Clock(GLMARK2, "glmark2's own mean frame time"),),
    cells=expand,
    tables=("render.csv", "render_summary.csv"),
    write_tables=f"{__package__}.tables:write_tables",
    outputs=_figures,
    findings=f"{__package__}.tables:findings",
)
