"""How each algorithm's rate grows with its size and with the number of cores."""

import pandas as pd

from kernelsweep.analysis.figures.selection import device_of, main_slice
from kernelsweep.analysis.figures.style import (
    Drawing,
    backend_look,
    log_axis,
    panels,
    ring_flagged,
    shared_legend,
)
from kernelsweep.analysis.results import Results

_LINES = {"plain": ":", "tuned": "-", "library": "--"}
# Below this many FLOP per byte, bandwidth says more about a kernel than arithmetic does.
_STREAMING_INTENSITY = 2


def _figure(cells: pd.DataFrame, axis: str, title: str) -> Drawing | None:
    # The middle rungs of a ladder have their own figure.
    cells = cells[
        cells["variant"].isin(list(_LINES)) | cells["details"].map(lambda details: "rung" not in details)
    ]
    groups = [(key, rows) for key, rows in cells.groupby(["algorithm", "case"]) if rows[axis].nunique() > 1]
    if not groups:
        return None
    figure, all_axes = panels(len(groups), columns=4, size=(2.9, 2.3))
    for axes, ((algorithm, case), rows) in zip(all_axes, groups, strict=True):
        streaming = (rows["flops"] / rows["bytes"]).max() < _STREAMING_INTENSITY
        rate, unit = ("gbps", "GB/s") if streaming else ("gflops", "GFLOP/s")
        for (backend, variant), curve in rows.sort_values(axis).groupby(["backend", "variant"]):
            look = backend_look(backend) | {"linestyle": _LINES.get(str(variant), "-.")}
            face = "white" if variant == "plain" else look["color"]
            axes.plot(
                curve[axis],
                curve[rate],
                label=f"{backend} {variant}",
                markersize=4,
                markerfacecolor=face,
                markeredgecolor=look["color"],
                markeredgewidth=0.8,
                **look,
            )
        ring_flagged(axes, rows, axis, rate)
        axis_label = rows["details"].iloc[0].get("size_unit", "size") if axis == "size" else "cores"
        axes.set(title=f"{algorithm} {case}".strip(), xlabel=axis_label, ylabel=unit)
        log_axis(axes, "x", base=2)
        log_axis(axes, "y")
        if rows[axis].nunique() <= 6:
            axes.set_xticks(sorted(set(rows[axis])))
    shared_legend(figure, columns=min(2 * len(groups), 5))
    return Drawing(figure, title)


def by_size(results: Results) -> Drawing | None:
    if (cells := results.ok("speedup")).empty:
        return None
    rows, conditions = main_slice(cells)
    return _figure(rows, "size", f"Scaling with size on {device_of(rows)}\n{conditions}")


def by_cores(results: Results) -> Drawing | None:
    if (cells := results.ok("speedup")).empty:
        return None
    rows, conditions = main_slice(cells, all_cores=True)
    # The largest size that ran on the fewest cores has run on the others too.
    fewest = rows[rows["cores"] == rows["cores"].min()].groupby("algorithm")["size"].max()
    rows = rows[rows["size"] == rows["algorithm"].map(fewest)]
    return _figure(rows, "cores", f"Scaling with cores on {device_of(rows)}\n{conditions}, largest size")
