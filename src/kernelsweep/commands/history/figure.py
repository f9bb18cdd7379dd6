"""A panel for each cell, with its time over the commits and a line at each step."""

from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from kernelsweep.analysis.figures import plots
from kernelsweep.analysis.figures.looks import PALETTE
from kernelsweep.analysis.figures.style import Drawing, panels, save_with_caption, shared_legend, styled
from kernelsweep.analysis.figures.ticks import time_labels
from kernelsweep.commands.history.steps import STEPS
from kernelsweep.core.figure_settings import FigureSettings

_COLOURS = {"slower": PALETTE[3], "faster": PALETTE[2]}
_COLUMNS, _TICKS_ON_A_PAGE = 3, 36


def _mark_steps(axes: Axes, points: pd.DataFrame) -> None:
    for step in points[points["verdict"].isin(STEPS)].to_dict("records"):
        colour, place = _COLOURS[step["verdict"]], step["place"] - 0.5
        axes.axvline(place, color=colour, linestyle="--", linewidth=0.9, label=step["verdict"])
        axes.annotate(
            f"{max(step['ratio'], 1 / step['ratio']):.3g}x",
            (place, 0.03),
            (-2, 0),
            xycoords=axes.get_xaxis_transform(),
            textcoords="offset points",
            color=colour,
            rotation=90,
            ha="right",
        )


def _drawing(history: pd.DataFrame) -> Drawing:
    ticks = history.drop_duplicates("place").sort_values("place")
    timed = history[history["median_s"].notna()]
    has_step = timed["verdict"].isin(STEPS).groupby(timed["cell"]).transform("any")
    timed = pd.concat([timed[has_step], timed[~has_step]])
    points = plots.tidy(
        timed,
        x=timed["place"],
        value=timed["median_s"],
        low=timed["ci_low_s"],
        high=timed["ci_high_s"],
        panel=timed["cell"],
        title=timed["label"],
    )
    parts = plots.each_panel(points)
    figure, all_axes = panels(len(parts), _COLUMNS, (2, 2.1))
    shown = ticks[:: 1 + len(ticks) * min(len(parts), _COLUMNS) // _TICKS_ON_A_PAGE]
    for axes, own in zip(all_axes, parts, strict=True):
        plots.curves(axes, own, {"": {"color": PALETTE[0], "marker": "o"}})
        plots.fit_axis(axes, "y", own, "auto")
        time_labels(axes.yaxis)
        _mark_steps(axes, own)
        axes.set_xticks(shown["place"], list(shown["tick"]), rotation=90)
        axes.set(title=own["title"].iloc[0], xlim=(-0.5, len(ticks) - 0.5))
    shared_legend(figure)
    caption = (
        "A point is a median with its interval. A dashed line marks a change beyond the noise between runs."
    )
    if (cells := timed["cell"].nunique()) > len(parts):
        caption += f" Of {cells:,} cells, {len(parts)} are shown, those with a step first."
    devices = ", ".join(sorted(set(timed["device"])))
    return Drawing(figure, f"Time over commits\n{devices}", caption)


def draw(history: pd.DataFrame, folder: Path) -> None:
    with styled(FigureSettings()):
        save_with_caption(_drawing(history), folder, "history")
