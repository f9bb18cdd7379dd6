"""Each ratio with its interval, a row for each cell or, where those are too many, for each kernel."""

from pathlib import Path

import pandas as pd
from matplotlib.ticker import MaxNLocator

from kernelsweep.analysis.figures import plots
from kernelsweep.analysis.figures.looks import PALETTE, Look
from kernelsweep.analysis.figures.style import Drawing, save_with_caption, styled
from kernelsweep.core.figure_settings import FigureSettings

_MOST_ROWS, _NARROW_RANGE = 70, 8
_LOOKS: dict[str, Look] = {
    "inconclusive": {"color": "0.55", "marker": "o"},
    "same": {"color": PALETTE[0], "marker": "s"},
    "faster": {"color": PALETTE[2], "marker": "<"},
    "slower": {"color": PALETTE[3], "marker": ">"},
}
# An interval can be far wider than the rest, or have no end; it then runs off the edge.
_MOST_OVERHANG = 2.0


def _row_names(cells: pd.DataFrame) -> pd.Series:
    kernels = cells["algorithm"] + " " + cells["backend"]
    choices = (cells["label"], (kernels + " " + cells["variant"]).str.strip(), kernels, cells["algorithm"])
    return next((names for names in choices if names.nunique() <= _MOST_ROWS), cells["study"])


@styled(FigureSettings())
def draw(cells: pd.DataFrame, tolerance_pct: float, names: tuple[str, str], folder: Path) -> None:
    band, counts = 1 + tolerance_pct / 100, cells["verdict"].value_counts()
    least = min(max(cells["ci_low"].min(), cells["ratio"].min() / _MOST_OVERHANG), 1 / band) / 1.05
    most = max(min(cells["ci_high"].max(), cells["ratio"].max() * _MOST_OVERHANG), band) * 1.05
    series = {verdict: f"{verdict} ({count:,})" for verdict, count in counts.items()}
    points = plots.tidy(
        cells,
        x=_row_names(cells),
        value=cells["ratio"],
        low=cells["ci_low"].clip(least, most),
        high=cells["ci_high"].clip(least, most),
        series=cells["verdict"].map(series),
        flags=cells["flags"].fillna(""),
        value_label="time in B / time in A (right is slower)",
    )
    looks = {name: _LOOKS[str(verdict)] for verdict, name in series.items()}
    figure = plots.dot_figure(points, looks, "log", reference=1)
    (axes,) = figure.axes
    axes.axvspan(1 / band, band, color="0.9", zorder=0)
    axes.set_xlim(least, most)
    if most < _NARROW_RANGE * least:  # a logarithmic axis would have hardly a tick
        axes.xaxis.set_major_locator(MaxNLocator(8))
    axes.grid(False, axis="y")  # it would look like intervals
    sides = (
        f"{side.upper()}: {name} on {', '.join(sorted(set(cells[f'device_{side}'])))}"
        for side, name in zip("ab", names, strict=True)
    )
    caption = "A point is the ratio of a cell's median times. The line through it is its interval. "
    caption += f"The grey band is the tolerance of {tolerance_pct:g}%."
    title = "\n".join([*sides, "95% intervals that hold for all cells at once"])
    save_with_caption(Drawing(figure, title, caption), folder, "compare")
