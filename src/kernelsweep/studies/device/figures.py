"""Rates by vector width, and the cost of talking to the host, for OpenCL and imported clpeak devices."""

import pandas as pd

from kernelsweep.analysis.figures.side_by_side import Looks, device_looks, dot_plot, fit_axis, points_caption
from kernelsweep.analysis.figures.style import Drawing, panels, ring_flagged, shared_legend
from kernelsweep.analysis.figures.ticks import large_unit, log_axis
from kernelsweep.analysis.results import Results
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


def _usable(results: Results) -> tuple[pd.DataFrame, Looks]:
    rows = readings(results)
    rows = rows[rows["usable"]].assign(low=rows["ci_low"].astype(float), high=rows["ci_high"].astype(float))
    return rows, device_looks(rows, Names(results))


def widths(results: Results) -> Drawing | None:
    rows, looks = _usable(results)
    rows = rows[rows["test"].isin(_BY_WIDTH) & rows["vector_width"].notna()].astype({"vector_width": int})
    tests = [test for test in _BY_WIDTH if test in set(rows["test"])]
    if not tests:
        return None
    figure, all_axes = panels(len(tests), columns=4, size=(1.5, 1.35))
    for axes, test in zip(all_axes, tests, strict=True):
        points = rows[rows["test"] == test]
        scale, unit = large_unit(points["value"].max(), UNITS[test])
        points = points.assign(**{name: points[name] / scale for name in ("value", "low", "high")})
        for label, own in points.groupby("label", sort=False):
            look = looks[str(label)]
            axes.plot(own["vector_width"], own["value"], **look)
            axes.vlines(own["vector_width"], own["low"], own["high"], color=look["color"], linewidth=0.8)
        ring_flagged(axes, points, "vector_width", "value")
        axes.set(title=_BY_WIDTH[test], xlabel="vector width", ylabel=unit)
        log_axis(axes, "x", base=2)
        axes.set_xticks(sorted(set(rows["vector_width"])))
        fit_axis(axes, "y", points["value"])
    shared_legend(figure, columns=1)
    return Drawing(figure, "Peak rates by vector width", points_caption(rows, results.ok("device")))


def transfers(results: Results) -> Drawing | None:
    rows, looks = _usable(results)
    rows = rows[rows["test"].isin(_WITH_THE_HOST)]
    tests = [test for test in _WITH_THE_HOST if test in set(rows["test"])]
    if not tests:
        return None
    figure, all_axes = panels(len(tests), size=(3, 1.4))
    for axes, test in zip(all_axes, tests, strict=True):
        dot_plot(axes, rows[rows["test"] == test], "case", "value", looks)
        axes.set(title=_WITH_THE_HOST[test], xlabel=UNITS[test].replace("us", "\u00b5s"))
    shared_legend(figure, columns=1)
    caption = points_caption(rows, results.ok("device"))
    return Drawing(figure, "Between the host and the device", caption)
