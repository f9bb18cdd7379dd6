"""Each scene's frame time on each renderer: a figure for each suite."""

import numpy as np

from kernelsweep.analysis.figures.side_by_side import device_looks, dot_plot, points_caption
from kernelsweep.analysis.figures.style import Drawing, page_width, panels, shared_legend, wrapped
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import each_row
from kernelsweep.analysis.wording import Names
from kernelsweep.studies.render.cells import OURS
from kernelsweep.studies.render.tables import readings

_LINE_INCHES, _NAMES_SHARE, _MOST_LINES = 0.12, 0.6, 4


def draw(results: Results, suite: str) -> Drawing | None:
    rows = readings(results)
    scenes = rows[(rows["status"] == "ok") & (rows["suite"] == suite)]
    if scenes.empty:
        return None
    names = Names(results)
    scenes = scenes.assign(low=scenes["ci_low_ms"].astype(float), high=scenes["ci_high_ms"].astype(float))
    labels = [
        wrapped(
            names(scene),
            _NAMES_SHARE * page_width(),
            max_lines=_MOST_LINES,
            break_on_hyphens=False,
            placeholder="...",
        )
        for scene in scenes["scene"].unique()
    ]
    lines = np.array([1.2 + 1.3 * label.count("\n") for label in labels])
    figure, (axes,) = panels(1, size=(1, _LINE_INCHES * lines.sum() + 0.5))
    dot_plot(axes, scenes, "scene", "frame_ms", device_looks(scenes, names), lines)
    axes.set_yticklabels(labels)
    axes.set_xlabel("frame time (ms)")
    shared_legend(figure, columns=1)
    caption = points_caption(scenes, results.ok("render"))
    if suite == OURS:
        frames = scenes.drop_duplicates(["label", "frame"])
        caption += " ".join(f"{names(row.label)} drew at {row.frame}." for row in each_row(frames))
    else:
        caption = (
            f"A point is {suite}'s own mean frame time, hollow where it is imported. Where it ran in several "
            "processes, the point is their median and the line through it a 95% interval over them."
        )
    return Drawing(figure, f"{suite}'s scenes", caption)
