"""Speed against the unroll factor beside the code's size, and speed along the other axes."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.figures.style import (
    Drawing,
    backend_look,
    columns_that_fit,
    em,
    panels,
    ring_flagged,
    shared_legend,
)
from kernelsweep.analysis.figures.ticks import large_unit, log_axis
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.wording import Names, interval_of
from kernelsweep.studies.unroll import tables
from kernelsweep.studies.unroll.cells import AXES, KERNELS

_LABELS = {
    "factor": "unroll factor",
    "lanes": "vector lanes",
    "tile": "tile size",
    "fma": "FMA",
    "gflops": "GFLOP/s",
    "code_bytes": "code (bytes)",
    "integer_per_element": "integer instr.\nper element",
}
_BY_FACTOR = [("factor", y) for y in ("gflops", "code_bytes", "integer_per_element")]
_BY_OTHERS = [(x, "gflops") for x in ("lanes", "tile", "fma")]
_PANEL, _MOST_LEVEL_TICKS = (1.5, 1.5), 5
_STAR = {"marker": "*", "markersize": 9, "linestyle": "", "markerfacecolor": "gold", "color": "0.15"}


def _value_name(axis: str, value: Any) -> str:
    return ("on" if value else "off") if axis == "fma" else str(value)


def _curve(axes: Any, curve: pd.DataFrame, x: str, y: str) -> None:
    backend = curve["backend"].iloc[0]
    look = backend_look(backend)
    # The compiler's choice is no step along the axis, so no line leads to it.
    chosen = curve[x].astype(str) == "auto"
    axes.plot(curve.loc[~chosen, "place"], curve.loc[~chosen, y], label=curve["name"].iloc[0], **look)
    axes.plot(curve.loc[chosen, "place"], curve.loc[chosen, y], **look)
    if y != "gflops":
        return
    slow, fast = (curve[y] * curve["median_s"] / curve[bound] for bound in ("ci_high_s", "ci_low_s"))
    axes.vlines(curve["place"], slow, fast, color=look["color"], linewidth=1)
    ring_flagged(axes, curve, "place", y)
    if x == "factor" and len(best := tables.leaders(curve)) == 1:
        axes.plot(best["place"], best[y], label="clearly best factor", markeredgecolor="0.15", **_STAR)


def _panel(axes: Any, rows: pd.DataFrame, values: list[Any], x: str, y: str) -> None:
    rows = rows.assign(place=[values.index(value) for value in rows[x]]).astype({y: float})
    scale, label = large_unit(rows[y].max(), _LABELS[y])
    rows[y] /= scale
    for _, curve in rows.groupby("backend"):
        _curve(axes, curve, x, y)
    axes.set_xticks(range(len(values)), [_value_name(x, value) for value in values])
    if (
        len(values) > _MOST_LEVEL_TICKS
        and axes.figure.get_figwidth() / axes.get_gridspec().ncols < 2.9 * len(values) * em()
    ):
        axes.tick_params("x", labelrotation=90)
    axes.set(xlabel=_LABELS[x], ylabel=label, xlim=(-0.4, len(values) - 0.6))
    if y == "code_bytes":
        log_axis(axes, "y")
    else:
        axes.set_ylim(0, 1.12 * (np.nanmax([*rows[y], 0]) or 1))


def _held_axes(rows: pd.DataFrame) -> Iterator[str]:
    """For each back end, the values that its curves do not vary."""
    for backend, own in rows.groupby("name"):
        held = {axis: own.loc[own["axis"] != axis, axis].unique() for axis in AXES}
        named = [
            f"{_LABELS[axis]} {' or '.join(_value_name(axis, value) for value in values)}"
            for axis, values in held.items()
            if len(values)
        ]
        yield f"{backend!s}: {', '.join(named)}."


def _own(rows: pd.DataFrame, kernel: str, x: str, y: str) -> pd.DataFrame:
    return rows[(rows["axis"] == x) & (rows["kernel"] == kernel) & rows[y].notna()]


def _grid(results: Results, plots: list[tuple[str, str]], title: str) -> Drawing | None:
    """A row of panels for each kernel. `axis` says which axis a row's curve runs along."""
    curves = [curve.assign(axis=axis) for axis in AXES for curve in tables.curves(results, axis)]
    if not curves:
        return None
    rows, names = pd.concat(curves), Names(results)
    rows["name"] = rows["backend"].map(names.backend)
    plots = [(x, y) for x, y in plots if rows.loc[rows["axis"] == x, y].notna().any()]
    if not plots:
        return None
    rows = rows[rows["axis"].isin([x for x, _ in plots])]
    kernels = [kernel for kernel in KERNELS if kernel in set(rows["kernel"])]
    grid = list(product(kernels, plots))
    filled = [(kernel, (x, y)) for x, y in plots for kernel in kernels if _own(rows, kernel, x, y).size]
    # Without the room for a row a kernel, gaps in the grid would only make the figure taller.
    order = grid if columns_that_fit(len(plots), _PANEL[0]) == len(plots) else filled
    figure, all_axes = panels(len(order), columns=len(plots), size=_PANEL)
    for axes, (kernel, (x, y)) in zip(all_axes, order, strict=True):
        along, own = rows[rows["axis"] == x], _own(rows, kernel, x, y)
        if own.empty:
            axes.remove()
            continue
        _panel(axes, own, sorted(set(along[x]), key=tables.axis_order), x, y)
        axes.set_title(names(kernel))
    shared_legend(figure)
    caption = (
        "A rate is that at the median time, and the vertical line through it a "
        f"{interval_of(results.ok('unroll'))}. Settings that are not varied:"
    )
    return Drawing(
        figure, f"{title} on {names.devices(rows)}, float32", " ".join([caption, *_held_axes(rows)])
    )


def by_factor(results: Results) -> Drawing | None:
    return _grid(results, _BY_FACTOR, "Loop unrolling")


def by_other_axes(results: Results) -> Drawing | None:
    return _grid(results, _BY_OTHERS, "Vectors, tiles and FMA")
