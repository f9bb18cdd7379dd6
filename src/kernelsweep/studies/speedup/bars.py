"""Ratios as horizontal bars with their intervals: a row for each kind of work, and their mean."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import pandas as pd
from matplotlib.patches import Patch

from kernelsweep.analysis.figures.style import page_width, panels, shared_legend, sns, wrapped
from kernelsweep.analysis.tables import each_row
from kernelsweep.analysis.wording import Names, interval_of, percent_text
from kernelsweep.core.text import natural_order
from kernelsweep.studies.speedup.headline import mean_of
from kernelsweep.studies.speedup.tables import WORK

_MEAN = "/mean"  # no folder has this name
_BAR_INCHES, _PANEL_INCHES, _FILLED = 0.118, 0.5, 0.86
_MOST_ROWS_AN_ALGORITHM = 40
SUBJECT = "subject"  # a series that needs no legend if it is alone
AsText = Callable[[float], str]
PARITY: dict[str, Any] = {"color": "0.1", "linestyle": "--", "linewidth": 0.7}


def bars_of(
    rows: pd.DataFrame, series: str, names: Names, shown: Iterable[str], *, overall: bool
) -> Iterator[dict[str, Any]]:
    """`row` is the algorithm's name, a slash and the label."""
    for algorithm, own in rows[rows["algorithm"].isin(list(shown))].groupby("algorithm"):
        works = {names.algorithm(*work): part for work, part in own.groupby(WORK)}
        if len(works) > _MOST_ROWS_AN_ALGORITHM:
            works = {f"{names.algorithm(algorithm)}, mean of its cases and axis values": own}
        for label, part in works.items():
            yield {
                "algorithm": algorithm,
                "row": f"{algorithm}/{label}",
                "series": series,
                **mean_of(part).columns("value", "low", "high", 100),
            }
    if overall and rows["algorithm"].nunique() > 1:
        yield {
            "algorithm": _MEAN,
            "row": _MEAN,
            "series": series,
            **mean_of(rows).columns("value", "low", "high", 100),
        }


def bar_notes(rows: pd.DataFrame, bars: pd.DataFrame) -> str:
    flagged = " * marks a bar with a flagged cell." * bool((bars["flags"] != "").any())
    return f"Each black line is a {interval_of(rows)}.{flagged}"


def _bars(
    axes: Any, bars: pd.DataFrame, labels: Mapping[str, str], colours: Mapping[str, Any], as_text: AsText
) -> None:
    order = [row for row in labels if row in set(bars["row"])]
    series = [name for name in colours if name in set(bars["series"])]
    look = {"palette": dict(colours), "saturation": 1, "width": _FILLED, "linewidth": 0, "legend": False}
    sns.barplot(
        bars, x="value", y="row", hue="series", order=order, hue_order=series, errorbar=None, ax=axes, **look
    )
    places = [
        order.index(bar.row) + _FILLED * ((series.index(bar.series) + 0.5) / len(series) - 0.5)
        for bar in each_row(bars)
    ]
    axes.hlines(places, bars["low"], bars["high"], color="0.1", linewidth=0.8)
    # The numbers stand in a column beside the plot, where no interval and no line can cross them.
    for place, bar in zip(places, each_row(bars), strict=True):
        text = as_text(bar.value) + "*" * bool(bar.flags)
        beside = {"xycoords": axes.get_yaxis_transform(), "textcoords": "offset points"}
        axes.annotate(text, (1, place), (3, 0), va="center_baseline", **beside)
    axes.axvline(100, **PARITY)
    if _MEAN in order:
        axes.axhline(len(order) - 1.5, color="0.6", linewidth=0.6)
    texts = [wrapped(labels[row], 0.35 * page_width(), max_lines=3) for row in order]
    axes.set_yticks(range(len(order)), texts)
    axes.set(xlabel="", ylabel="", ylim=(len(order) - 0.5, -0.5))


def bar_figure(
    parts: Mapping[str, pd.DataFrame],
    names: Names,
    colours: Mapping[str, Any],
    axis_label: str,
    as_text: AsText = percent_text,
) -> Any:
    """A panel for each part, under its heading."""
    every = pd.concat(parts.values())
    labels = {
        row: row.partition("/")[2]
        for algorithm in names.shown(set(every["algorithm"]) - {_MEAN})
        for row in natural_order(set(every.loc[every["algorithm"] == algorithm, "row"]))
    }
    lines = [bars["row"].nunique() * max(bars["series"].nunique(), 1.3) for bars in parts.values()]
    height = _PANEL_INCHES + _BAR_INCHES / _FILLED * sum(lines) / len(lines)
    figure, all_axes = panels(len(parts), 1, (1, height), sharex=True, height_ratios=lines)
    for axes, (heading, bars) in zip(all_axes, parts.items(), strict=True):
        _bars(axes, bars, labels | {_MEAN: "Geom. mean"}, colours, as_text)
        axes.set_title(heading)
    # A very wide interval runs off the edge, and does not squeeze every bar.
    most = max(100, every["high"].clip(upper=1.5 * every["value"].max()).max())
    all_axes[-1].set(xlim=(0, 1.04 * most), xlabel=axis_label)
    used = [name for name in colours if name in set(every["series"])]
    if used != [SUBJECT]:
        shared_legend(figure, [Patch(color=colours[name], label=name) for name in used])
    return figure
