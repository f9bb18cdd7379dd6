"""Curves, bars and dots, all drawn from one tidy frame with a row for each point.

| Column | Content |
|---|---|
| `x` | A number or a name. For bars and dots, the row that the point stands in |
| `value` | With `low` and `high` for its interval, if it has one |
| `series` | The key of its look, and its entry in the legend unless it is empty |
| `flags` | If there are any, a point gets a ring and a bar a star |
| `panel` | With its `title`, `x_label` and `value_label`. The title is the panel's name unless given |
| `row_label`, `text` | For bars and dots: what the row is called if not `x`, and what stands beside a bar |

Only `x` and `value` are required. Panels, rows and names come in the order in which the frame has them.
"""

from collections.abc import Iterator
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kernelsweep.analysis.figures.looks import Look, Looks
from kernelsweep.analysis.figures.style import (
    DOUBT_LABEL,
    em,
    make_room_for_upright_labels,
    page_width,
    panels,
    shared_legend,
    text_inches,
    wrapped,
)
from kernelsweep.analysis.figures.ticks import log_axis

Scale = Literal["zero", "log", "auto"]
"""Linear from zero, logarithmic, or logarithmic where that would flatten the small values."""

MOST_PANELS = 48
RING_POINTS = 7.5
_DEFAULTS = {
    **dict.fromkeys(("series", "flags", "panel", "x_label", "value_label", "text"), ""),
    **dict.fromkeys(("low", "high"), np.nan),
}
_WIDE_RANGE = 20
_FARTHEST_END = 3  # of an interval on a logarithmic axis, as a factor beyond the outermost value
_MARGIN_EMS = 5  # a panel's, for the labels of its values
_LINE_INCHES, _PANEL_INCHES, _ROW_GAP = 0.125, 0.5, 0.35


def tidy(rows: pd.DataFrame, **columns: Any) -> pd.DataFrame:
    """`rows` with these columns, and with the defaults of those that it still lacks."""
    points = rows.assign(**columns).reset_index(drop=True)
    defaults: dict[str, Any] = _DEFAULTS | {"title": points.get("panel", ""), "row_label": points["x"]}
    points = points.assign(**{name: value for name, value in defaults.items() if name not in points})
    return points.astype(dict.fromkeys(("value", "low", "high"), float))


def with_rate(cells: pd.DataFrame, rate: pd.Series) -> pd.DataFrame:
    """`value` is a rate at the median time; `low` and `high` are the same at the ends of its interval."""
    work = rate * cells["median_s"]
    return cells.assign(value=rate, low=work / cells["ci_high_s"], high=work / cells["ci_low_s"])


def in_large_units(points: pd.DataFrame) -> pd.DataFrame:
    """A panel of rates in giga-units goes over to tera-units where it would say 100k GFLOP/s."""
    is_large = points.groupby("panel")["value"].transform("max") >= 1000
    is_large &= points["value_label"].str.startswith("G")
    scaled = {name: points[name].mask(is_large, points[name] / 1e3) for name in ("value", "low", "high")}
    return points.assign(
        **scaled, value_label=points["value_label"].mask(is_large, "T" + points["value_label"].str[1:])
    )


def each_panel(points: pd.DataFrame) -> list[pd.DataFrame]:
    return [own for _, own in points.groupby("panel", sort=False)][:MOST_PANELS]


def _each_series(points: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    return ((str(name), own) for name, own in points.groupby("series", sort=False))


def _label(series: str) -> str:
    """Matplotlib leaves a label out of the legend if it starts with an underscore."""
    return f" {series}" if series.startswith("_") else series


def _ring_flagged(axes: Axes, points: pd.DataFrame, x: str, y: str, size: float = RING_POINTS) -> None:
    if len(flagged := points[points["flags"] != ""]):
        ring: Look = {
            "marker": "o",
            "linestyle": "",
            "fillstyle": "none",
            "color": "0.15",
            "markeredgewidth": 0.4,
        }
        axes.plot(flagged[x], flagged[y], label=DOUBT_LABEL, markersize=size, **ring)


def fit_axis(axes: Axes, which: str, points: pd.DataFrame, scale: Scale, reference: float = 0) -> None:
    """For the values. `reference` gets a dashed line. A very wide interval runs off the edge."""
    least, most = points["value"].min(), points["value"].max()
    if reference:
        line = axes.axhline if which == "y" else axes.axvline
        line(reference, color="0.1", linestyle="--", linewidth=0.7)
    if least > 0 and (scale == "log" or (scale == "auto" and most > _WIDE_RANGE * least)):
        log_axis(axes, which)
        if axes.containers:  # bars need a start that is left of them all
            axes.set_xlim(min(least, reference or least) / 1.5, 1.5 * max(most, reference))
        elif which == "y":
            bottom, top = axes.get_ylim()
            axes.set_ylim(
                max(bottom, min(least, reference or least) / _FARTHEST_END),
                min(top, max(most, reference) * _FARTHEST_END),
            )
    else:
        top = np.nanmax([reference, most, points["high"].clip(upper=1.5 * most).max()])
        axes.set(**{f"{which}lim": (0, 1.08 * top or 1)})


def curves(axes: Axes, points: pd.DataFrame, looks: Looks, ring: float = RING_POINTS) -> None:
    """A line for each series. Here `x` must be a number."""
    points = points.dropna(subset="value").astype({"x": float})
    if points.empty:
        return
    order, before = [name for name in looks if name in set(points["series"])], len(axes.lines)
    shown = points[["x", "value", "series"]]
    sns.lineplot(
        shown, x="x", y="value", hue="series", hue_order=order, estimator=None, legend=False, ax=axes
    )
    for name, line in zip(order, axes.lines[before:], strict=True):
        line.set(**{"label": _label(name), "markeredgecolor": looks[name]["color"]} | looks[name])
    colours = [looks[name]["color"] for name in points["series"]]
    axes.vlines(points["x"], points["low"], points["high"], colors=colours, linewidth=0.8)
    _ring_flagged(axes, points, "x", "value", ring)
    axes.set(xlabel=points["x_label"].iloc[0], ylabel=points["value_label"].iloc[0])


def curve_panel(axes: Axes, points: pd.DataFrame, looks: Looks) -> None:
    """Names stand evenly spaced along x. Positive numbers get a logarithmic axis, in the base they suit."""
    if all(isinstance(x, Real) and not isinstance(x, bool) for x in points["x"]):
        curves(axes, points, looks)
        if (numbers := points["x"].astype(float)).min() > 0:
            is_binary = (np.log2(numbers) % 1 == 0) & (numbers > 1)
            log_axis(axes, "x", base=2 if is_binary.mean() >= 0.4 else 10)
    else:
        places, names = pd.factorize(points["x"].astype(str))
        curves(axes, points.assign(x=places), looks)
        # Each name has an equal share of the panel's width, however short the others are.
        letters = len(names) * (max(map(len, names)) + 2)
        is_crowded = text_inches(letters) > page_width() / _columns(axes) - _MARGIN_EMS * em()
        axes.set_xticks(range(len(names)), list(names), rotation=90 if is_crowded else 0)
        axes.set_xlim(-0.4, len(names) - 0.6)
    axes.set_title(points["title"].iloc[0])


def _columns(axes: Axes) -> int:
    grid = axes.get_gridspec()
    return grid.ncols if grid else 1


def curve_figure(
    points: pd.DataFrame,
    looks: Looks,
    scale: Scale = "auto",
    *,
    reference: float = 0,
    columns: int = 4,
    share_y: bool = False,
) -> Figure:
    parts = each_panel(points)
    height = 1.35 if len(parts) > 4 else 1.9
    figure, all_axes = panels(len(parts), columns, (1.5, height), sharey=share_y)
    has_one_label = points["value_label"].nunique() == 1
    for place, (axes, own) in enumerate(zip(all_axes, parts, strict=True)):
        curve_panel(axes, own, looks)
        fit_axis(axes, "y", points if share_y else own, scale, reference)
        if has_one_label and place % _columns(axes):
            axes.set_ylabel("")
    make_room_for_upright_labels(figure)
    shared_legend(figure)
    return figure


def in_rows(points: pd.DataFrame, label_share: float, *, stacked: bool) -> pd.DataFrame:
    """Adds each point's `place` from the top, in lines of text, and its row's `middle` and `bottom`.

    A row's points are `stacked` as bars are, or else on one line. Its label takes that share of the page.
    """
    rows, top = [], 0.0
    for _, row in points.groupby("x", sort=False):
        label = wrapped(
            str(row["row_label"].iloc[0]),
            label_share * page_width(),
            max_lines=4,
            break_on_hyphens=False,
            placeholder="...",
        )
        height = max(len(row) if stacked else 1, 1.1 * label.count("\n") + 1) + _ROW_GAP
        offsets = np.arange(len(row)) - (len(row) - 1) / 2 if stacked else 0
        middle, top = top + height / 2, top + height
        rows.append(row.assign(row_label=label, place=middle + offsets, middle=middle, bottom=top))
    return pd.concat(rows)


def rows_inches(points: pd.DataFrame) -> float:
    """The height of a panel for points that are `in_rows`."""
    return _PANEL_INCHES + _LINE_INCHES * points["bottom"].max()


def _name_rows(axes: Axes, points: pd.DataFrame) -> None:
    rows, first = points.drop_duplicates("x"), points.iloc[0]
    axes.set_yticks(rows["middle"], list(rows["row_label"]))
    axes.set(ylim=(rows["bottom"].max(), 0), title=first["title"], xlabel=first["value_label"])


def bars(axes: Axes, points: pd.DataFrame, looks: Looks) -> None:
    """`points` are `in_rows`. One without a value keeps its place, so that panels line up."""
    _name_rows(axes, points)
    points = points.dropna(subset="value")
    for name, own in _each_series(points):
        axes.barh(
            own["place"], own["value"], 0.95, color=looks[name]["color"], linewidth=0, label=_label(name)
        )
    axes.hlines(points["place"], points["low"], points["high"], color="0.1", linewidth=0.8)
    # The numbers stand in a column beside the plot, where no interval and no line can cross them.
    for place, text, flags in zip(points["place"], points["text"], points["flags"], strict=True):
        axes.annotate(
            f"{text}*" if flags else text,
            (1, place),
            (3, 0),
            xycoords=axes.get_yaxis_transform(),
            textcoords="offset points",
            va="center_baseline",
        )
    axes.grid(axis="y", visible=False)


def bar_figure(
    points: pd.DataFrame, looks: Looks, scale: Scale = "zero", *, reference: float = 0, columns: int = 1
) -> Figure:
    """One column of panels shares its scale. Several columns share their rows."""
    parts = [in_rows(own, 0.35, stacked=True) for own in each_panel(points)]
    heights = [rows_inches(own) for own in parts]
    if columns == 1:
        ratios = [own["bottom"].max() for own in parts]
        size = (1, sum(heights) / len(parts))
        figure, all_axes = panels(len(parts), 1, size, sharex=True, height_ratios=ratios)
    else:
        figure, all_axes = panels(len(parts), columns, (1.4, max(heights) + 0.1), sharey=True)
    for axes, own in zip(all_axes, parts, strict=True):
        bars(axes, own, looks)
    for axes, own in zip(all_axes, parts, strict=True):
        fit_axis(axes, "x", points if columns == 1 else own, scale, reference)
        if columns == 1 and axes is not all_axes[-1]:
            axes.set_xlabel("")
    shared_legend(figure)
    return figure


def dot_figure(points: pd.DataFrame, looks: Looks, scale: Scale = "auto", *, reference: float = 0) -> Figure:
    """A line for each `x`, from the top down, with a dot for each series."""
    parts = each_panel(points)
    parts = [in_rows(own, 0.6 / len(parts), stacked=False) for own in parts]
    figure, all_axes = panels(len(parts), size=(3, max(map(rows_inches, parts))))
    for axes, panel in zip(all_axes, parts, strict=True):
        for name, own in _each_series(panel):
            look: Look = {"markeredgecolor": looks[name]["color"], "label": _label(name)} | looks[name]
            look["linestyle"] = ""
            axes.plot(own["value"], own["place"], **look)
            axes.hlines(own["place"], own["low"], own["high"], color=look["color"], linewidth=0.8)
        _ring_flagged(axes, panel, "value", "place")
        _name_rows(axes, panel)
        fit_axis(axes, "x", panel, scale, reference)
    shared_legend(figure)
    return figure
