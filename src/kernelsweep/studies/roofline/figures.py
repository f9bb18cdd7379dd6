"""The roofline: measured roofs, the intensity sweep across them, and every other algorithm as a point."""

import textwrap
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kernelsweep.analysis.cells import main_slice, without_twins
from kernelsweep.analysis.figures.looks import Looks, build_looks
from kernelsweep.analysis.figures.plots import curves, tidy, with_rate
from kernelsweep.analysis.figures.style import (
    Drawing,
    em,
    grow,
    page_width,
    panels,
    shared_legend,
    text_inches,
)
from kernelsweep.analysis.figures.ticks import log_axis
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import each_row
from kernelsweep.analysis.wording import Names, conditions, interval_of, is_function
from kernelsweep.core.text import listed
from kernelsweep.studies.roofline.tables import roofline_points

_LARGEST_MARKER, _SMALLEST_MARKER = 7.5, 3.0
_LINE_LETTERS, _LINE_EMS, _GAP_LINES = 24, 1.2, 0.6  # of a name
_RING = _LARGEST_MARKER + 4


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


def _sweeps(axes: Axes, points: pd.DataFrame, names: Names, looks: Looks) -> None:
    for _, rows in points.groupby(["algorithm", "axes"]):
        series, labels = {}, []
        for row in each_row(rows):
            is_plain = row.variant == "plain"
            named = is_plain or row.variant not in ("tuned", "library")
            labels.append(names.implementation(row.cell) if named else names.backend(row.build))
            series[labels[-1]] = looks[row.build] | ({"linestyle": ":", "marker": "."} if is_plain else {})
        curves(axes, rows.assign(series=labels), series, _RING)
    axes.set_title(f"Nested {', '.join(map(names.algorithm, names.shown(points['algorithm'])))}")


def _spread(places: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Sorted places from 0 to 1, moved apart where labels of these widths would crowd."""
    widths = widths / max(widths.sum(), 1)
    steps = np.cumsum(widths) - widths / 2
    return np.clip(np.maximum.accumulate(places - steps), 0, 1 - widths.sum()) + steps


def _widths(labels: pd.Series) -> np.ndarray:
    """In lines. A name of several gets a gap, which shows that they belong together."""
    lines = labels.str.count("\n").to_numpy() + 1
    return np.where(lines > 1, lines + _GAP_LINES, lines)


def _labels(tops: pd.DataFrame, names: Names, room: float) -> pd.Series:
    """Whole names, for as many lines as there is `room` for.

    Long ones are wrapped if that fits. If not even one line each does, an algorithm keeps only its fastest,
    and without the values of its axes.
    """
    if len(tops) > room:
        tops = tops.loc[tops.groupby("algorithm")["value"].idxmax()].sort_values("intensity").assign(axes="")
    whole = pd.Series(
        [names.algorithm(top.algorithm, top.case, top.axes) for top in each_row(tops)], tops.index
    )
    wrapped = whole.map(lambda name: textwrap.fill(name, _LINE_LETTERS, break_long_words=False))
    return wrapped if _widths(wrapped).sum() <= room else whole


def _name_points(axes: Axes, tops: pd.DataFrame, names: Names) -> None:
    """Names stand above the plot, where they cover no point, each on a thin line down to its points."""
    figure = cast(Figure, axes.figure)
    inches = page_width() / len({each.get_position().x0 for each in figure.axes}) - 5 * em()
    room = inches / (_LINE_EMS * em())
    labels = _labels(tops, names, room)
    tops, (low, high) = tops.loc[labels.index], np.log(axes.get_xlim())
    places = _spread((np.log(tops["intensity"].to_numpy()) - low) / (high - low), _widths(labels) / room)
    line = {"arrowstyle": "-", "color": "0.65", "linewidth": 0.4, "relpos": (0.5, 0), "patchA": None}
    upright: dict[str, Any] = {"rotation": 90, "ha": "center", "va": "bottom", "ma": "left", "linespacing": 1}
    for top, place, label in zip(each_row(tops), places, labels, strict=True):
        point = (top.intensity, top.value)
        axes.annotate(label, point, (place, 1.02), "data", "axes fraction", line, zorder=1.8, **upright)
    grow(figure, text_inches(max(len(line) for label in labels for line in label.splitlines())))


def _algorithms(axes: Axes, points: pd.DataFrame, names: Names, looks: Looks) -> None:
    every = points.sort_values("median_s").drop_duplicates(["algorithm", "case", "axes", "build", "size"])
    is_largest = every["size"] == every.groupby("algorithm")["size"].transform("max")
    best, smaller = every[is_largest], every[~is_largest]
    if len(smaller):
        colours = [looks[build]["color"] for build in smaller["build"]]
        axes.scatter(smaller["intensity"], smaller["value"], s=8, c=colours, linewidths=0, alpha=0.7)
        fastest = every.drop_duplicates(["algorithm", "case", "axes", "size"]).sort_values("size")
        for _, sizes in fastest.groupby(["algorithm", "case", "axes"]):
            axes.plot(sizes["intensity"], sizes["value"], color="0.75", linewidth=0.5, zorder=0.9)
        axes.plot([], [], ".", color="0.4", markersize=4.5, label="smaller sizes")
    unjoined = {names.backend(build): look | {"linestyle": ""} for build, look in sorted(looks.items())}
    curves(axes, best.assign(series=best["build"].map(names.backend)), unjoined, _RING)
    _name_points(axes, best.drop_duplicates(["algorithm", "case", "axes"]).sort_values("intensity"), names)


@dataclass(frozen=True)
class _Roofs:
    """In GB/s and GFLOP/s. One that was not measured is NaN."""

    memory: float
    cache: float
    vector: float
    tensor: float

    @property
    def peaks(self) -> list[float]:
        return [peak for peak in (self.vector, self.tensor) if not np.isnan(peak)]

    def draw(self, axes: Axes, rows: pd.DataFrame, scale: float) -> None:
        """Without a roof for arithmetic, the bandwidth's line runs on past the points."""
        intensities = [*rows["intensity"], *(peak / self.memory for peak in self.peaks)] or [1]
        left, right = min(intensities) / 2, 3 * max(intensities)
        top = max(self.peaks, default=right * np.fmax(self.memory, self.cache))
        for bandwidth, peak, label, style in (
            (self.memory, self.vector if self.peaks else top, "measured roofs", "-"),
            (self.memory, self.tensor, "tensor cores' roof", "-."),
            (self.cache, top, "cache's roof", ":"),
        ):
            if not np.isnan(bandwidth * peak):
                corners = np.array([left, peak / bandwidth, right])
                heights = np.minimum(corners * bandwidth, peak) / scale
                axes.plot(corners, heights, style, color="0.1", label=label, zorder=1.9)
        lowest = min([*rows["value"], left * self.memory / scale])
        axes.set(xlim=(left, right), ylim=(lowest / 2, 2.5 * max([*rows["value"], top / scale])))

    def caption(self, scale: float, unit: str) -> str:
        roofs = [f"{self.memory:,.0f} GB/s from memory"]
        if not np.isnan(self.cache):
            roofs.append(f"{self.cache:,.0f} GB/s from the cache")
        for peak, source in ((self.vector, "in multiply-adds"), (self.tensor, "on the tensor cores")):
            if not np.isnan(peak):
                roofs.append(f"{peak / scale:,.{0 if peak / scale >= 100 else 1}f} {unit} {source}")
        lacking = "" if self.peaks else "There is none for arithmetic in this type. "
        return f"The roofs were measured: {listed(roofs)}. {lacking}"


def draw(results: Results) -> Drawing | None:
    """`results` are of one device. Its kernels have one type."""
    points = without_twins(roofline_points(results)).dropna(subset="roof_gbps")
    if points.empty:
        return None
    names, is_kernel = Names(results), points["algorithm"] != "roof"
    points = main_slice(points[is_kernel] if is_kernel.any() else points)
    title = f"Roofline of {names.devices(points)}\n{conditions(points)}"
    roofs = _Roofs(
        *points[["roof_gbps", "roof_cache_gbps", "roof_vector_gflops", "roof_tensor_gflops"]].max()
    )
    operation = "OP" if "int" in points["dtype"].iloc[0] else "FLOP"
    is_large = max(roofs.peaks, default=roofs.memory) >= 1000
    scale, unit = (1e3, f"T{operation}/s") if is_large else (1.0, f"G{operation}/s")
    interval = interval_of(points)
    points = points[(points["algorithm"] != "roof") & (points["flops"] > 0)]
    points = tidy(with_rate(points, points["gflops"] / scale), x=points["intensity"])
    # A Benchmark's candidates share a back end, and it is they that the reader wants to tell apart.
    points["build"] = [
        f"{row.build}/{row.variant}" if is_function(row.backend) else row.build for row in each_row(points)
    ]
    swept = points["is_largest"] & points["algorithm"].isin(
        points.loc[points["study"] == "roofline", "algorithm"]
    )
    others = points[points["study"] == "speedup"]
    parts = [
        (plot, rows) for plot, rows in ((_sweeps, points[swept]), (_algorithms, others)) if not rows.empty
    ]
    figure, all_axes = panels(max(len(parts), 1), size=(2.8, 2.5))
    for axes, (plot, rows) in zip(all_axes, parts or [(_sweeps, points)], strict=True):
        roofs.draw(axes, rows, scale)
        log_axis(axes, "x")
        log_axis(axes, "y")
        if len(rows):
            plot(axes, rows, names, _looks(points))
        axes.set(xlabel=f"arithmetic intensity ({operation}/byte)", ylabel=unit)
    shared_legend(figure)
    caption = roofs.caption(scale, unit)
    if swept.any():
        caption += "Curves raise one kernel's arithmetic per element. "
    if len(others):
        shown = (
            "the candidates" if all(map(is_function, others["backend"])) else "each back end's best variant"
        )
        caption += f"Named points are {shown} of an algorithm at its largest size. "
    if not others["is_largest"].all():
        caption += "Dots are the same at the smaller sizes, and a grey line joins an algorithm's fastest. "
    caption += f"A point is the rate at the median time, and each vertical line a {interval}."
    return Drawing(figure, title, caption, algorithms=points["algorithm"])
