"""Speedup as bars: each algorithm at its largest size, and the mean of all."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd
from matplotlib.patches import Patch

from kernelsweep.analysis.figures.style import (
    PALETTE,
    Drawing,
    page_width,
    panels,
    shared_legend,
    sns,
    wrapped,
)
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import each_row
from kernelsweep.analysis.wording import Names, interval_name, percent_text
from kernelsweep.core.text import plural
from kernelsweep.studies.speedup import headline
from kernelsweep.studies.speedup.headline import PLAIN, at_largest, mean_of
from kernelsweep.studies.speedup.tables import BEST

_MEAN = "/mean"  # no folder has this name
_BAR_INCHES, _PANEL_INCHES, _FILLED = 0.118, 0.5, 0.86
_AXIS_LABEL = "speed (% of the fastest baseline)"
PARITY: dict[str, Any] = {"color": "0.1", "linestyle": "--", "linewidth": 0.7}


def _means(rows: pd.DataFrame, series: str, shown: list[str], *, overall: bool) -> Iterator[dict[str, Any]]:
    for algorithm, own in rows[rows["algorithm"].isin(shown)].groupby("algorithm"):
        yield {"row": algorithm, "series": series, **mean_of(own)}
    if overall and rows["algorithm"].nunique() > 1:
        yield {"row": _MEAN, "series": series, **mean_of(rows)}


def _bars(axes: Any, bars: pd.DataFrame, labels: Mapping[str, str], colours: Mapping[str, Any]) -> None:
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
        text = percent_text(bar.value) + "*" * (bar.flagged > 0)
        beside = {"xycoords": axes.get_yaxis_transform(), "textcoords": "offset points"}
        axes.annotate(text, (1, place), (3, 0), va="center_baseline", **beside)
    axes.axvline(100, **PARITY)
    if _MEAN in order:
        axes.axhline(len(order) - 1.5, color="0.6", linewidth=0.6)
    texts = [wrapped(labels[row], 0.35 * page_width(), max_lines=2) for row in order]
    axes.set_yticks(range(len(order)), texts)
    axes.set(xlabel="", ylabel="", ylim=(len(order) - 0.5, -0.5))


def _figure(parts: Mapping[str, pd.DataFrame], names: Names, colours: Mapping[str, Any]) -> Any:
    """A panel for each part, under its heading."""
    every = pd.concat(parts.values())
    labels = {name: names.algorithm(name) for name in names.shown(set(every["row"]) - {_MEAN})}
    lines = [bars["row"].nunique() * max(bars["series"].nunique(), 1.3) for bars in parts.values()]
    height = _PANEL_INCHES + _BAR_INCHES / _FILLED * sum(lines) / len(lines)
    figure, all_axes = panels(len(parts), 1, (1, height), sharex=True, height_ratios=lines)
    for axes, (heading, bars) in zip(all_axes, parts.items(), strict=True):
        _bars(axes, bars, labels | {_MEAN: "Geom. mean"}, colours)
        axes.set_title(heading)
    # A very wide interval runs off the edge, and does not squeeze every bar.
    most = max(100, every["high"].clip(upper=1.5 * every["value"].max()).max())
    all_axes[-1].set(xlim=(0, 1.04 * most), xlabel=_AXIS_LABEL)
    used = [name for name in colours if name in set(every["series"])]
    shared_legend(figure, [Patch(color=colours[name], label=name) for name in used])
    return figure


def _caption(rows: pd.DataFrame, bars: pd.DataFrame, means: list[str]) -> str:
    rows = rows[rows["is_largest"]]
    return (
        "A bar is the fastest baseline's time over the subject's, at the algorithm's largest size, "
        "as a geometric mean over its cases; the dashed line is parity. "
        + f"The last row is the geometric mean over all {'; '.join(means)}. " * bool(means)
        + f"Each black line is a {interval_name(rows['repeats'])}."
        + " * marks a bar with a flagged cell." * bool(bars["flagged"].any())
    )


def _counted(rows: pd.DataFrame, of: str) -> list[str]:
    count = rows["algorithm"].nunique()
    return [f"{plural(count, 'algorithm')} of {of}"] * (count > 1)


def draw(results: Results) -> Drawing | None:
    """`results` are of one device, timing mode and width."""
    names, parts, means = Names(results), {}, []
    best, plain = (f"{names(variant)} variant" for variant in (BEST, PLAIN))
    for rows in headline.slices(results):
        shown, subject = names.shown(rows["algorithm"]), names.backend(rows["backend"].iloc[0])
        has_more = set(rows.loc[rows["is_largest"] & (rows["variant"] != PLAIN), "algorithm"])
        plain_mean = not has_more or not headline.plain_of_all(rows).empty
        bars = [
            *_means(at_largest(rows, BEST), best, list(has_more & set(shown)), overall=bool(has_more)),
            *_means(at_largest(rows, PLAIN), plain, shown, overall=plain_mean),
        ]
        if shown:
            parts[subject] = pd.DataFrame(bars)
            means += _counted(rows, subject)
    if not parts:
        return None
    rows = headline.ratios(results)
    return Drawing(
        _figure(parts, names, {best: PALETTE[0], plain: "0.7"}),
        f"Speed against the fastest baseline on {names.devices(rows)}\n{headline.conditions(rows)}",
        _caption(rows, pd.concat(parts.values()), means),
        weight=rows["algorithm"].nunique()
        + (rows["timing"] == "kernel").mean() / 2
        + 1 / rows["width"].min(),
    )


def subject_on_device(rows: pd.DataFrame, names: Names) -> str:
    return f"{names.backend(rows['backend'].iloc[0])} on {names.devices(rows)}"


def across_devices(results: Results) -> Drawing | None:
    names, means, settings = Names(results), [], []
    bars: list[dict[str, Any]] = []
    slices = [rows for rows in headline.headline_slices(results) if names.shown(rows["algorithm"])]
    if not slices:
        return None
    colours, every = {}, set(pd.concat(slices)["algorithm"])
    for place, rows in enumerate(slices):
        series = subject_on_device(rows, names)
        colours[series] = PALETTE[place % len(PALETTE)]
        overall = set(rows["algorithm"]) == every  # a mean of fewer algorithms would not compare
        bars += _means(at_largest(rows, BEST), series, names.shown(rows["algorithm"]), overall=overall)
        means += _counted(rows, series) * overall
        settings.append(f"{series}: {headline.conditions(rows)}.")
    rows, table = pd.concat(slices), pd.DataFrame(bars)
    return Drawing(
        _figure({"": table}, names, colours),
        "The best variant against each device's own fastest baseline",
        " ".join([_caption(rows, table, means), *settings]),
        weight=rows["algorithm"].nunique() + 1,
    )
