"""Each scene's frame time on each renderer: a figure for each suite."""

from kernelsweep.analysis.figures.looks import device_looks
from kernelsweep.analysis.figures.plots import dot_figure, tidy
from kernelsweep.analysis.figures.style import Drawing
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.series import points_caption
from kernelsweep.analysis.tables import each_row
from kernelsweep.analysis.wording import Names
from kernelsweep.studies.render.cells import OURS
from kernelsweep.studies.render.tables import readings


def draw(results: Results, suite: str) -> Drawing | None:
    rows, names = readings(results), Names(results)
    scenes = rows[(rows["status"] == "ok") & (rows["suite"] == suite)]
    if scenes.empty:
        return None
    points = tidy(
        scenes,
        series=scenes["label"].map(names),
        x=scenes["scene"].map(names),
        value=scenes["frame_ms"],
        low=scenes["ci_low_ms"],
        high=scenes["ci_high_ms"],
        value_label="frame time (ms)",
    )
    if suite == OURS:
        frames = each_row(points.drop_duplicates(["series", "frame"]))
        sizes = [f"{row.series} drew at {row.frame}." for row in frames]
        caption = " ".join([points_caption(scenes, results.ok("render")), *sizes])
    else:
        caption = (
            f"A point is {suite}'s own mean frame time, hollow where it is imported. Where it ran in several "
            "processes, the point is their median and the line through it a 95% interval over them."
        )
    return Drawing(dot_figure(points, device_looks(points)), f"{suite}'s scenes", caption)
