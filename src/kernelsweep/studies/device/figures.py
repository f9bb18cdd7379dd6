"""Rates by vector width, and the cost of talking to the host, for OpenCL and imported clpeak devices."""

import pandas as pd

from kernelsweep.analysis.figures.side_by_side import Looks, device_looks, dot_plot, fit_axis, legend_inches
from kernelsweep.analysis.figures.style import Drawing, log_axis, panels, ring_flagged, shared_legend
from kernelsweep.analysis.results import Results
from kernelsweep.studies.device.catalogue import ARITHMETIC
from kernelsweep.studies.device.tables import UNITS, readings

_BY_WIDTH = {"global_bandwidth": "global memory reads"} | {
    test: each.title for test, each in ARITHMETIC.items()
}
_WITH_THE_HOST = {
    "transfer_bandwidth": "transfers (map and unmap left out)",
    "launch_latency": "launch latency",
}


def _usable(results: Results) -> tuple[pd.DataFrame, Looks]:
    rows = readings(results)
    return rows[rows["usable"]], device_looks(rows[rows["usable"]])


def widths(results: Results) -> Drawing | None:
    rows, looks = _usable(results)
    rows = rows[rows["test"].isin(_BY_WIDTH) & rows["vector_width"].notna()].astype({"vector_width": int})
    tests = [test for test in _BY_WIDTH if test in set(rows["test"])]
    if not tests:
        return None
    figure, all_axes = panels(len(tests), columns=4, size=(2.7, 2.3))
    figure.set_figheight(figure.get_figheight() + legend_inches(rows))
    for axes, test in zip(all_axes, tests, strict=True):
        points = rows[rows["test"] == test]
        for label, own in points.groupby("label", sort=False):
            axes.plot(own["vector_width"], own["value"], **looks[str(label)])
        ring_flagged(axes, points, "vector_width", "value")
        axes.set(title=_BY_WIDTH[test], xlabel="vector width", ylabel=UNITS[test])
        log_axis(axes, "x", base=2)
        axes.set_xticks(sorted(set(rows["vector_width"])))
        fit_axis(axes, "y", points["value"])
    shared_legend(figure, columns=1)
    return Drawing(figure, "Peak rates by vector width")


def transfers(results: Results) -> Drawing | None:
    rows, looks = _usable(results)
    rows = rows[rows["test"].isin(_WITH_THE_HOST)]
    tests = [test for test in _WITH_THE_HOST if test in set(rows["test"])]
    if not tests:
        return None
    figure, all_axes = panels(len(tests), size=(5, 2.2))
    figure.set_figheight(figure.get_figheight() + legend_inches(rows))
    for axes, test in zip(all_axes, tests, strict=True):
        dot_plot(axes, rows[rows["test"] == test], "case", "value", looks)
        axes.set(title=_WITH_THE_HOST[test], xlabel=UNITS[test])
    shared_legend(figure, columns=1)
    return Drawing(figure, "Between the host and the device")
