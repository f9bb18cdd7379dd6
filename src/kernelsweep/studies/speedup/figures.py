"""The speedup bar chart."""

from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.figures.selection import device_of
from kernelsweep.analysis.figures.style import PALETTE, Drawing, panels, shared_legend
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import each_row
from kernelsweep.studies.speedup.tables import BEST, summary

_BARS = {"plain": ("plain variant", PALETTE[7]), BEST: ("best variant", PALETTE[0])}
_BAR_WIDTH = 0.4
# The white box keeps the 100% line and the intervals from crossing a label.
_LABEL = {"ha": "center", "fontsize": 7, "bbox": {"facecolor": "white", "linewidth": 0, "pad": 0.5}}


def _bars(axes: Any, table: pd.DataFrame, algorithms: list[str]) -> None:
    for side, (variant, (label, colour)) in enumerate(_BARS.items()):
        rows = table[table["variant"] == variant]
        places = np.array([algorithms.index(name) for name in rows["algorithm"]]) + (side - 0.5) * _BAR_WIDTH
        axes.bar(places, rows["geomean_pct"], _BAR_WIDTH, color=colour, label=label)
        axes.vlines(places, rows["ci_low_pct"], rows["ci_high_pct"], color="0.1", linewidth=1)
        for place, row in zip(places, each_row(rows), strict=True):
            text = f"{row.geomean_pct:.{0 if row.geomean_pct >= 9.5 else 1}f}{'*' * (row.flagged > 0)}"
            top = min(row.ci_high_pct, 1.1 * row.geomean_pct)
            axes.annotate(text, (place, top), (0, 3), textcoords="offset points", **_LABEL)
    axes.axhline(100, color="0.1", linestyle="--", linewidth=1, label="fastest baseline (100%)")
    axes.set_xticks(range(len(algorithms)), algorithms)
    axes.set(xlim=(-0.6, len(algorithms) - 0.4), ylim=(0, 1.2 * max(100, table["geomean_pct"].max())))
    axes.set_ylabel("baseline time / time (%)")
    axes.grid(axis="x", visible=False)


def draw(results: Results) -> Drawing | None:
    """`results` are of one device, timing mode and width."""
    table = summary(results)
    if table.empty:
        return None
    algorithms = sorted(set(table["algorithm"]))
    size = (max(5.5, 0.72 * len(algorithms) + 1), 2.6)
    groups = list(table.groupby("backend"))
    figure, all_axes = panels(len(groups), columns=1, size=size)
    for axes, (backend, rows) in zip(all_axes, groups, strict=True):
        _bars(axes, rows, algorithms)
        axes.set_title(backend)
    shared_legend(figure, columns=3)
    note = "; * flagged cells" * bool(table["flagged"].any())
    timing, width = table["timing"].iloc[0], table["width"].iloc[0]
    conditions = f"float{width}, {timing} timer, geometric mean over sizes, 95% interval{note}"
    return Drawing(figure, f"Against the fastest baseline on {device_of(table)}\n{conditions}")
