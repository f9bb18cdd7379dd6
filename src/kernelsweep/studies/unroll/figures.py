"""Speed against the unroll factor beside the code's size, and speed along the other axes."""

from collections.abc import Iterator

import pandas as pd

from kernelsweep.analysis.figures.looks import Look, build_looks
from kernelsweep.analysis.figures.plots import curve_figure, in_large_units, tidy, with_rate
from kernelsweep.analysis.figures.style import Drawing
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
_BEST = "clearly best factor"
_STAR: Look = {"marker": "*", "markersize": 9, "linestyle": "", "markerfacecolor": "gold", "color": "0.15"}


def _value_name(axis: str, value: object) -> str:
    if axis == "fma":
        return "on" if value else "off"
    return str(value)


def _points(curve: pd.DataFrame, x: str, y: str, names: Names) -> pd.DataFrame:
    """One back end's curve in one panel."""
    kernel, name = curve["kernel"].iloc[0], names.backend(curve["build"].iloc[0])
    points = with_rate(curve, curve[y]) if y == "gflops" else curve.assign(value=curve[y], flags="")
    points = points.assign(
        name=name,
        axis=x,
        x=[_value_name(x, value) for value in curve[x]],
        order=curve[x].astype(object).map(tables.axis_order),
        # The compiler's choice is no step along the axis, so no line leads to it.
        series=[f"{name} auto" if value == "auto" else name for value in curve[x]],
    )
    if (x, y) == ("factor", "gflops") and len(best := tables.leaders(points)) == 1:
        points = pd.concat([points, best.assign(series=_BEST)])
    return tidy(
        points, panel=f"{kernel} {x} {y}", title=names(kernel), x_label=_LABELS[x], value_label=_LABELS[y]
    ).dropna(subset="value")


def _held_axes(points: pd.DataFrame) -> Iterator[str]:
    """For each back end, the values that its curves do not vary."""
    for backend, own in points.groupby("name"):
        held = {axis: own.loc[own["axis"] != axis, axis].unique() for axis in AXES}
        named = [
            f"{_LABELS[axis]} {' or '.join(_value_name(axis, value) for value in values)}"
            for axis, values in held.items()
            if len(values)
        ]
        yield f"{backend!s}: {', '.join(named)}."


def _draw(results: Results, plots: list[tuple[str, str]], title: str) -> Drawing | None:
    """A row of panels for each kernel. `plots` are each panel's axis and column."""
    names, curves = Names(results), {x: tables.curves(results, x) for x, _ in plots}
    panels = []
    for kernel in KERNELS:
        for x, y in plots:
            own = [_points(curve, x, y, names) for curve in curves[x] if curve["kernel"].iloc[0] == kernel]
            if any(map(len, own)):
                panels.append(pd.concat(own).sort_values("order", kind="stable"))
    if not panels:
        return None
    points, looks = pd.concat(panels, ignore_index=True), {}
    for build, look in build_looks(points["build"]).items():
        name = names.backend(build)
        looks[name] = look
        looks[f"{name} auto"] = looks[name] | {"label": ""}
    caption = (
        "A rate is that at the median time, and the vertical line through it a "
        f"{interval_of(results.ok('unroll'))}. Settings that are not varied:"
    )
    return Drawing(
        curve_figure(in_large_units(points), looks | {_BEST: _STAR}, columns=len(plots)),
        f"{title} on {names.devices(points)}, float32",
        " ".join([caption, *_held_axes(points)]),
    )


def by_factor(results: Results) -> Drawing | None:
    plots = [("factor", y) for y in ("gflops", "code_bytes", "integer_per_element")]
    return _draw(results, plots, "Loop unrolling")


def by_other_axes(results: Results) -> Drawing | None:
    return _draw(results, [(x, "gflops") for x in ("lanes", "tile", "fma")], "Vectors, tiles and FMA")
