"""The render study."""

from collections.abc import Iterator

from kernelsweep.core.backend import Clock
from kernelsweep.core.study import Outline, Output, Study, figure, grouped
from kernelsweep.studies.render.cells import GLMARK2, OURS, Settings, expand
from kernelsweep.studies.render.probes import PROBES


def _figures(outline: Outline) -> Iterator[Output]:
    draw = f"{__package__}.figures:draw"
    suites = grouped(
        outline.running("render"), lambda entry: GLMARK2 if entry.cell.algorithm == GLMARK2 else OURS
    )
    if OURS in suites:
        yield figure("render_scenes", draw, suites[OURS], suite=OURS)
    if GLMARK2 in suites or any(reading["tool"] == GLMARK2 for reading in outline.imported):
        yield figure("render_glmark2", draw, suites.get(GLMARK2, []), suite=GLMARK2)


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
