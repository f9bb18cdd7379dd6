"""The roofline: measured roofs, the intensity sweep across them, and every other algorithm as a point."""

from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.figures.curves import curves, with_rate
from kernelsweep.analysis.figures.selection import main_slice
from kernelsweep.analysis.figures.style import (
    Drawing,
    build_looks,
    em,
    grow,
    panels,
    ring_flagged,
    shared_legend,
)
from kernelsweep.analysis.figures.ticks import large_unit, log_axis
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.roofs import has_other_type
from kernelsweep.analysis.tables import each_row
from kernelsweep.analysis.wording import Names, interval_of
from kernelsweep.studies.roofline.tables import roofline_points
from kernelsweep.studies.shared.twins import without_twins

_LARGEST_MARKER, _SMALLEST_MARKER, _LONGEST_NAME = 7.5, 3.0, 24
_RING = _LARGEST_MARKER + 4
Looks = dict[str, dict[str, Any]]


def _looks(points: pd.DataFrame) -> Looks:
    """Back ends often reach one rate, so their markers are hollow and nest, each smaller than the last."""
    backends = list(
        points["build"].value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    )
    sizes = np.linspace(_LARGEST_MARKER, max(_SMALLEST_MARKER, 7.5 - len(backends)), len(backends))
    looks = build_looks(backends)
    return {
        backend: looks[backend] | {"markersize": size, "markerfacecolor": "none", "markeredgewidth": 0.8}
        for backend, size in zip(backends, sizes, strict=True)
    }


def _sweeps(axes: Any, points: pd.DataFrame, names: Names, looks: Looks) -> None:
    for _, rows in points.groupby(["algorithm", "axes"]):
        series, labels = {}, []
        for row in each_row(rows):
            is_plain = row.variant == "plain"
            named = is_plain or row.variant not in ("tuned", "library")
            labels.append(names.backend(row.build) + f", {names(row.variant)}" * named)
            series[labels[-1]] = looks[row.build] | ({"linestyle": ":", "marker": "."} if is_plain else {})
        curves(axes, rows.assign(series=labels), "intensity", series, _RING)
    axes.set_title(f"Nested {', '.join(map(names.algorithm, names.shown(points['algorithm'])))}")


def _spread(places: np.ndarray, gap: float) -> np.ndarray:
    """Sorted places from 0 to 1, moved apart where they crowd."""
    steps = min(gap, 1 / len(places)) * np.arange(len(places))
    return np.minimum(np.maximum.accumulate(places - steps), 0.98 - steps[-1]) + steps


def _short(name: str) -> str:
    """Axis values differ at their ends."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}\N{HORIZONTAL ELLIPSIS}{name[-half:]}"


def _algorithms(axes: Any, points: pd.DataFrame, names: Names, looks: Looks) -> None:
    best = points.sort_values("median_s").drop_duplicates(["algorithm", "case", "axes", "build"])
    for backend, rows in best.groupby("build"):
        look = looks[str(backend)]
        axes.plot(rows["intensity"], rows["value"], linestyle="", label=names.backend(backend), **look)
        axes.vlines(rows["intensity"], rows["low"], rows["high"], color=look["color"], linewidth=0.8)
    ring_flagged(axes, best, "intensity", "value", _RING)
    # Names stand above the plot, where they cover no point, each on a thin line down to its points.
    tops = best.drop_duplicates(["algorithm", "case", "axes"]).sort_values("intensity")
    low, high = np.log(axes.get_xlim())
    inches = axes.figure.get_figwidth() / axes.get_gridspec().ncols - 5 * em()
    places = _spread((np.log(tops["intensity"].to_numpy()) - low) / (high - low), 1.15 * em() / inches)
    labels = [_short(names.algorithm(top.algorithm, top.case, top.axes)) for top in each_row(tops)]
    line = {"arrowstyle": "-", "color": "0.65", "linewidth": 0.4, "relpos": (0.5, 0), "patchA": None}
    for top, place, label in zip(each_row(tops), places, labels, strict=True):
        upright = {"textcoords": "axes fraction", "rotation": 90, "ha": "center", "va": "bottom"}
        axes.annotate(
            label, (top.intensity, top.value), (place, 1.02), zorder=1.8, arrowprops=line, **upright
        )
    grow(axes.figure, 0.55 * em() * max(map(len, labels)))


def draw(results: Results) -> Drawing | None:
    """`results` are of one device and width."""
    if (points := without_twins(roofline_points(results))).empty:
        return None
    names = Names(results)
    is_kernel = points["algorithm"] != "roof"
    has_floats = not is_kernel.any() or not has_other_type(points[is_kernel]).all()
    points = points if has_floats else points[is_kernel]
    device, (points, conditions) = names.devices(points), main_slice(points)
    operation = "FLOP" if has_floats else "OP"
    gbps, gflops = points["roof_gbps"].iloc[0], points["roof_gflops"].min()
    if not has_floats:  # the bandwidth's line runs on past the points
        gflops = 10 * gbps * (points["intensity"].max() or 1)
    scale, unit = large_unit(gflops, f"G{operation}/s")
    bandwidth, peak, interval = gbps / scale, gflops / scale, interval_of(points)
    points = points[(points["algorithm"] != "roof") & (points["flops"] > 0)]
    points = with_rate(points, points["gflops"] / scale)
    swept = points["algorithm"].isin(points.loc[points["study"] == "roofline", "algorithm"])
    others = points[points["study"] == "speedup"]
    parts: list[tuple[Any, pd.DataFrame]] = [
        (plot, rows) for plot, rows in ((_sweeps, points[swept]), (_algorithms, others)) if not rows.empty
    ]
    figure, all_axes = panels(max(len(parts), 1), size=(2.8, 2.5))
    for axes, (plot, rows) in zip(all_axes, parts or [(None, points)], strict=True):
        intensities = [*rows["intensity"], peak / bandwidth]
        span = (min(intensities) / 2, max(intensities) * (3 if has_floats else 1))
        corners = np.array([span[0], peak / bandwidth, span[1]])
        axes.plot(
            corners, np.minimum(corners * bandwidth, peak), color="0.1", label="measured roofs", zorder=1.9
        )
        axes.set(xlim=span, ylim=(min([*rows["value"], span[0] * bandwidth]) / 2, 2.5 * peak))
        log_axis(axes, "x")
        log_axis(axes, "y")
        if plot:
            plot(axes, rows, names, _looks(points))
        axes.set(xlabel=f"arithmetic intensity ({operation}/byte)", ylabel=unit)
    shared_legend(figure)
    caption = (
        f"The roofs were measured: {gbps:,.0f} GB/s"
        + (f" and {peak:.3g} {unit}. " if has_floats else ", and none for arithmetic in this type. ")
        + "Curves raise one kernel's arithmetic per element. " * bool(swept.any())
        + "Named points are each back end's best variant of an algorithm at its largest size. "
        * bool(len(others))
        + f"A point is the rate at the median time, and each vertical line a {interval}."
    )
    return Drawing(figure, f"Roofline of {device}\n{conditions}", caption)
