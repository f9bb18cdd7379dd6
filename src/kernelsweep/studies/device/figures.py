"""Rates by vector width, and the cost of talking to the host, for OpenCL and imported clpeak devices."""

from collections.abc import Mapping

import pandas as pd

from kernelsweep.analysis.figures.looks import Looks, device_looks
from kernelsweep.analysis.figures.plots import curve_figure, dot_figure, each_panel, in_large_units, tidy
from kernelsweep.analysis.figures.style import Drawing
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.series import points_caption
from kernelsweep.analysis.wording import Names
from kernelsweep.studies.device.catalogue import ARITHMETIC
from kernelsweep.studies.device.tables import UNITS, readings

_BY_WIDTH = {"global_bandwidth": "global memory reads"} | {
    test: each.title for test, each in ARITHMETIC.items()
}
_WITH_THE_HOST = {
    "transfer_bandwidth": "transfers, without map and unmap",
    "launch_latency": "launch latency",
}


def _points(results: Results, titles: Mapping[str, str], x: str) -> tuple[pd.DataFrame, Looks]:
    """A panel for each test of `titles`. A device has the same look in both figures."""
    rows = readings(results)
    rows = rows[rows["usable"]]
    points = tidy(
        rows,
        series=rows["label"].map(Names(results)),
        x=rows[x],
        low=rows["ci_low"],
        high=rows["ci_high"],
        panel=rows["test"].map(titles),
        value_label=rows["test"].map(UNITS).replace("us", "\u00b5s"),
    )
    shown = pd.concat([points[points["test"] == test] for test in titles])
    return shown.dropna(subset="x"), device_looks(points)


def widths(results: Results) -> Drawing | None:
    points, looks = _points(results, _BY_WIDTH, "vector_width")
    if points.empty:
        return None
    points = pd.concat(own.sort_values("x", kind="stable") for own in each_panel(points))
    points = points.assign(x=points["x"].astype(str), x_label="vector width")
    figure = curve_figure(in_large_units(points), looks)
    return Drawing(figure, "Peak rates by vector width", points_caption(points, results.ok("device")))


def transfers(results: Results) -> Drawing | None:
    points, looks = _points(results, _WITH_THE_HOST, "case")
    if points.empty:
        return None
    caption = points_caption(points, results.ok("device"))
    return Drawing(dot_figure(points, looks), "Between the host and the device", caption)
