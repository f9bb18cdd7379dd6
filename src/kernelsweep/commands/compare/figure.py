"""Each ratio with its interval, a row for each cell or, where those are too many, for each kernel."""

import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from kernelsweep.analysis.figures.looks import PALETTE
from kernelsweep.analysis.figures.style import Drawing, panels, save_with_caption, shared_legend, styled
from kernelsweep.core.figure_settings import FigureSettings

_MOST_ROWS, _ROW_INCHES = 70, 0.17
_LOOKS = {
    "inconclusive": ("0.55", "o"),
    "same": (PALETTE[0], "s"),
    "faster": (PALETTE[2], "<"),
    "slower": (PALETTE[3], ">"),
}
# An interval can be far wider than the rest, or have no end; it then runs off the edge.
_MOST_OVERHANG = 2.0


def _row_names(cells: pd.DataFrame) -> pd.Series:
    kernels = cells["algorithm"] + " " + cells["backend"]
    choices = (cells["label"], (kernels + " " + cells["variant"]).str.strip(), kernels, cells["algorithm"])
    return next((names for names in choices if names.nunique() <= _MOST_ROWS), cells["study"])


@styled(FigureSettings())
def draw(cells: pd.DataFrame, tolerance_pct: float, names: tuple[str, str], folder: Path) -> None:
    row, labels = pd.factorize(_row_names(cells))
    within = cells.groupby(row)
    place = row + 0.8 * ((within.cumcount() + 0.5) / within["ratio"].transform("size") - 0.5)
    crowded = len(cells) > len(labels)
    figure, (axes,) = panels(1, size=(1, 0.6 + _ROW_INCHES * len(labels) * (1.5 if crowded else 1)))
    band = 1 + tolerance_pct / 100
    low = min(max(cells["ci_low"].min(), cells["ratio"].min() / _MOST_OVERHANG), 1 / band) / 1.05
    high = max(min(cells["ci_high"].max(), cells["ratio"].max() * _MOST_OVERHANG), band) * 1.05
    ends = cells[["ci_low", "ci_high"]].clip(low, high)
    axes.axvspan(1 / band, band, color="0.9", label=f"within {tolerance_pct:g}%")
    axes.axvline(1, color="0.2", linewidth=0.8)
    axes.grid(False, axis="y")  # it would look like intervals
    for verdict, (colour, marker) in _LOOKS.items():
        if len(some := cells[cells["verdict"] == verdict]):
            heights = place[some.index]
            axes.hlines(
                heights, *ends.loc[some.index].to_numpy().T, color=colour, linewidth=0.4 if crowded else 1.2
            )
            label = f"{verdict} ({len(some):,})"
            axes.plot(
                some["ratio"], heights, marker, color=colour, markersize=3 if crowded else 5, label=label
            )
    axes.set_xscale("log")
    axes.set(
        xlim=(low, high), ylim=(len(labels) - 0.4, -0.6), xlabel="time in B / time in A (right is slower)"
    )
    steps = (1, 2, 5) if high < 1000 * low else (1,)
    axes.xaxis.set_major_locator(MaxNLocator(8) if high < 8 * low else LogLocator(subs=steps))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.set_yticks(np.arange(len(labels)), [textwrap.shorten(label, 60) for label in labels])
    shared_legend(figure)
    sides = (
        f"{side.upper()}: {name} on {', '.join(sorted(set(cells[f'device_{side}'])))}"
        for side, name in zip("ab", names, strict=True)
    )
    caption = "A point is the ratio of a cell's median times. The line through it is its interval."
    title = "\n".join([*sides, "95% intervals that hold for all cells at once"])
    save_with_caption(Drawing(figure, title, caption), folder, "compare")
