"""Each implementation's time, against any axis or against its error."""

from collections.abc import Callable, Iterable, Sequence

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from kernelsweep.analysis.figures import plots
from kernelsweep.analysis.figures.looks import Looks, variant_looks
from kernelsweep.analysis.figures.style import (
    Drawing,
    add_title,
    make_room_for_upright_labels,
    panels,
    shared_legend,
    styled,
)
from kernelsweep.analysis.figures.ticks import log_axis, time_labels
from kernelsweep.analysis.measured import MeasuredCell
from kernelsweep.analysis.ranking import common_timing, implementation_names
from kernelsweep.analysis.wording import Names, cache_note, interval_of
from kernelsweep.core.cell import axes_text, axis_values
from kernelsweep.core.errors import UserError, unknown_name
from kernelsweep.core.figure_settings import FigureSettings
from kernelsweep.core.manifest import Variants, variants_by_backend
from kernelsweep.core.text import duration, listed, natural_order, plural

ERROR = "error"
_TIME_LABELS = {"external": "time", "kernel": "kernel time", "graph": "time in a graph"}
# A logarithmic axis has no place for an exact result.
_LEAST_ULP = 0.1


def _axes_of(cell: MeasuredCell) -> dict[str, object]:
    return axis_values(cell, cell.dtype)


def _varying(cells: Sequence[MeasuredCell]) -> list[str]:
    """The axes on which these differ. A cell on a GPU has no cores, which is no value of that axis."""
    values: dict[str, set[str]] = {}
    for cell in cells:
        for axis, value in _axes_of(cell).items():
            values.setdefault(axis, set()).update([] if value is None else [str(value)])
    return [axis for axis, own in values.items() if len(own) > 1]


def _panels(cells: Sequence[MeasuredCell], x: str, names: Names) -> Iterable[pd.DataFrame]:
    """An algorithm's points, by the values of every axis but `x`. Left empty, it is the first that varies."""
    varying = _varying(cells)
    x = x or next((axis for axis in varying if axis not in ("case", "dtype")), "size")
    rows = []
    for cell in cells:
        values = _axes_of(cell)
        held = {axis: values[axis] for axis in varying if axis != x and values.get(axis) is not None}
        if "case" not in cell.params:  # the sweep's needs no `case=` before it
            held.pop("case", None)
        title = names.algorithm(cell.algorithm, "" if x == "case" else cell.case, axes_text(held))
        rows.append(
            cell.columns("shard", "build", "variant", "flags", "error_ulp", "interval", "repeats")
            | {"value": cell.median_s, "low": cell.ci_low_s, "high": cell.ci_high_s}
            | {"panel": f"{cell.algorithm} {title}", "title": title, "x": values.get(x)}
            | {"x_label": cell.details.get("size_unit", x) if x == "size" else x}
        )
    # As objects, so that True does not become 1 beside another panel's numbers.
    points = pd.DataFrame(rows).assign(x=pd.Series([row["x"] for row in rows], dtype=object))
    by_panel = {str(name): own for name, own in points.groupby("panel")}
    return (by_panel[name] for name in natural_order(by_panel))


def time_drawing(
    cells: Sequence[MeasuredCell],
    x: str,
    names: Names,
    series_of: Callable[[MeasuredCell], str],
    variants: Variants,
) -> Drawing | None:
    """Curves where `x` has several values, and else a bar for each implementation. `x` may be `ERROR`."""
    cells = [cell for cell in cells if cell.samples]
    timing = common_timing(cells)
    cells = [cell for cell in cells if cell.timing == timing and (x != ERROR or cell.error_ulp is not None)]
    parts = [
        own
        for algorithm in names.shown(cell.algorithm for cell in cells)
        for own in _panels([cell for cell in cells if cell.algorithm == algorithm], x, names)
    ]
    if not parts:
        return None
    points = pd.concat(parts)
    series = points["shard"].map({cell.shard: series_of(cell) for cell in cells})
    points = plots.tidy(points, series=series, value_label=_TIME_LABELS[timing])
    looks = variant_looks(points, variants)
    figure = _errors(points, looks) if x == ERROR else _times(points, looks)
    make_room_for_upright_labels(figure)
    shared_legend(figure)
    where = listed(sorted({names(cell.device) for cell in cells}))
    conditions = f"{listed(sorted({cell.dtype for cell in cells}))}, {timing} timer".lstrip(", ")
    if len(cores := {cell.cores for cell in cells}) == 1 and (count := cores.pop()):
        conditions += f", {plural(count, 'core')}"
    caption = f"A time is a cell's median, and the thin line through it a {interval_of(points)}."
    if x == ERROR:
        caption += f" An error below {_LEAST_ULP:g} ULP is drawn at {_LEAST_ULP:g}."
    if any(text.get_text().endswith("*") for axes in figure.axes for text in axes.texts):
        caption += " * marks a flagged cell."
    if points["panel"].nunique() > plots.MOST_PANELS:
        caption += f" At most {plots.MOST_PANELS} panels are shown; the tables have all."
    what = "Error against time" if x == ERROR else "Time"
    drawn = [cell.algorithm for cell in cells]
    return Drawing(figure, f"{what} on {where}\n{conditions}", caption, weight=0.55, algorithms=drawn)


def _times(points: pd.DataFrame, looks: Looks) -> Figure:
    parts = plots.each_panel(points)
    as_bars = {
        place: plots.in_rows(
            own.assign(x=own["series"], row_label=own["series"], text=own["value"].map(duration)).sort_values(
                "value"
            ),
            0.25,
            stacked=True,
        )
        for place, own in enumerate(parts)
        if own["x"].astype(str).nunique() == 1
    }
    heights = [plots.rows_inches(own) for own in as_bars.values()]
    if len(as_bars) < len(parts):
        heights.append(1.35 if len(parts) > 4 else 2.4)
    figure, all_axes = panels(len(parts), 4, (3 if as_bars else 1.5, max(heights)))
    for place, (axes, own) in enumerate(zip(all_axes, parts, strict=True)):
        if place in as_bars:
            plots.bars(axes, as_bars[place], looks)
            plots.fit_axis(axes, "x", own, "zero")
            time_labels(axes.xaxis)
            for container in axes.containers:  # the rows name them already
                container.set_label("")
        else:
            plots.curve_panel(axes, own, looks)
            plots.fit_axis(axes, "y", own, "log")
            time_labels(axes.yaxis)
    return figure


def _errors(points: pd.DataFrame, looks: Looks) -> Figure:
    parts = plots.each_panel(points)
    figure, all_axes = panels(len(parts), 4, (1.8, 1.35 if len(parts) > 4 else 2.4))
    for axes, own in zip(all_axes, parts, strict=True):
        errors = own["error_ulp"].astype(float).clip(lower=_LEAST_ULP)
        axes.hlines(errors, own["low"], own["high"], color="0.3", linewidth=0.8)
        swapped = own.assign(x=own["value"], value=errors, low=errors, high=errors)
        plots.curves(axes, swapped, {name: look | {"markersize": 5} for name, look in looks.items()})
        axes.set(title=own["title"].iloc[0], xlabel=own["value_label"].iloc[0], ylabel="error (ULP)")
        log_axis(axes, "x")
        log_axis(axes, "y")
        time_labels(axes.xaxis)
    return figure


def plot(cells: Sequence[MeasuredCell], x: str | None = None) -> Figure:
    """For a script or a notebook, whose own Matplotlib settings it leaves as they were."""
    valid = {ERROR, *(axis for cell in cells for axis in _axes_of(cell))}
    if x and x not in valid:
        raise UserError(unknown_name("axis", x, valid))
    plt.close(plt.figure())  # a notebook's back end sets itself up now, where `styled` cannot undo that
    names = implementation_names(cells)
    variants = variants_by_backend((cell.backend, cell.variant) for cell in cells)
    with styled(FigureSettings()):
        drawing = time_drawing(
            cells, x or "", Names(), lambda cell: names[cell.build, cell.variant], variants
        )
        if not drawing:
            raise UserError(
                "there is nothing to plot: no cell is ok" + (" and has an error" if x == ERROR else "")
            )
        add_title(drawing.figure, f"{drawing.title}. {cache_note(cells)}".strip())
    return drawing.figure
