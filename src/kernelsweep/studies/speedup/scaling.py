"""How each algorithm's rate grows with its size and with the number of cores."""

import itertools
from typing import Any

import pandas as pd

from kernelsweep.analysis.figures.curves import curves, with_rate
from kernelsweep.analysis.figures.selection import main_slice
from kernelsweep.analysis.figures.style import Drawing, build_looks, panels, shared_legend
from kernelsweep.analysis.figures.ticks import large_unit, log_axis
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import each_row
from kernelsweep.analysis.wording import Names, interval_of
from kernelsweep.core.text import natural_order

_LINES = {"plain": ":", "tuned": "-", "library": "--"}
# Below this many FLOP per byte, bandwidth says more about a kernel than arithmetic does.
_STREAMING_INTENSITY = 2
_OTHER_LINES = ("-.", (0, (5, 1)), (0, (3, 1, 1, 1, 1, 1)), (0, (1, 3)))
MOST_PANELS = 48
PANELS_NOTE = f" At most {MOST_PANELS} panels are shown; the tables have all."


def panel_each(rows: pd.DataFrame, axis: str, names: Names) -> list[tuple[Any, pd.DataFrame]]:
    """A titled panel, with its rows, for each kind of work that has several values of `axis`."""
    groups = []
    for algorithm in names.shown(rows["algorithm"]):
        works = rows[rows["algorithm"] == algorithm].groupby(["case", "axes"])
        titled = {names.algorithm(algorithm, *work): own for work, own in works if own[axis].nunique() > 1}
        groups += [(title, titled[title]) for title in natural_order(titled)]
    if not (groups := groups[:MOST_PANELS]):
        return []
    _, all_axes = panels(len(groups), columns=4, size=(1.5, 1.25 if len(groups) > 4 else 1.7))
    for axes, (title, _) in zip(all_axes, groups, strict=True):
        axes.set_title(title)
    return [(axes, own) for axes, (_, own) in zip(all_axes, groups, strict=True)]


def size_unit(results: Results, rows: pd.DataFrame) -> str:
    details = results.cells.loc[results.cells["shard"] == rows["shard"].iloc[0], "details"].iloc[0]
    return str(details.get("size_unit", "size"))


def _figure(results: Results, cells: pd.DataFrame, axis: str, title: str, conditions: str) -> Drawing | None:
    # The middle rungs of a ladder have their own figure.
    cells = cells[
        cells["variant"].isin(list(_LINES)) | cells["details"].map(lambda details: "rung" not in details)
    ]
    names, looks = Names(results), {}
    cells = cells.assign(series=[f"{names.backend(c.build)}, {names(c.variant)}" for c in each_row(cells)])
    usual = build_looks(cells["build"])
    lines = dict(zip(sorted(set(cells["variant"]) - _LINES.keys()), itertools.cycle(_OTHER_LINES))) | _LINES
    for cell in each_row(cells.drop_duplicates("series").sort_values("series")):
        hollow = {"markerfacecolor": "white"} if cell.variant == "plain" else {}
        looks[cell.series] = usual[cell.build] | {"linestyle": lines[cell.variant]} | hollow
    if not (drawn := panel_each(cells, axis, names)):
        return None
    for axes, rows in drawn:
        streaming = (rows["flops"] / rows["bytes"]).max() < _STREAMING_INTENSITY
        arithmetic = "GFLOP/s" if rows["dtype"].iloc[0].startswith("float") else "GOP/s"
        rate, unit = (rows["gbps"], "GB/s") if streaming else (rows["gflops"], arithmetic)
        scale, unit = large_unit(rate.max(), unit)
        curves(axes, with_rate(rows, rate / scale), axis, looks)
        axes.set(xlabel=size_unit(results, rows) if axis == "size" else "cores", ylabel=unit)
        log_axis(axes, "x", base=2)
        log_axis(axes, "y")
    shared_legend(figure := drawn[0][0].figure)
    shown = pd.concat([rows for _, rows in drawn])
    caption = f"A point is the rate at one cell's median time. Each vertical line is a {interval_of(shown)}."
    return Drawing(
        figure,
        f"{title} on {names.devices(cells)}\n{conditions}",
        caption + PANELS_NOTE * (len(drawn) == MOST_PANELS),
    )


def by_size(results: Results) -> Drawing | None:
    if (cells := results.ok("speedup")).empty:
        return None
    rows, conditions = main_slice(cells)
    return _figure(results, rows, "size", "Scaling with size", conditions)


def by_cores(results: Results) -> Drawing | None:
    if (cells := results.ok("speedup")).empty:
        return None
    rows, conditions = main_slice(cells, all_cores=True)
    # The largest size that ran on the fewest cores has run on the others too.
    fewest = rows[rows["cores"] == rows["cores"].min()].groupby("algorithm")["size"].max()
    rows = rows[rows["size"] == rows["algorithm"].map(fewest)]
    return _figure(results, rows, "cores", "Scaling with cores", f"{conditions}, largest size")
