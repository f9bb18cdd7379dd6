"""How each algorithm's rate grows with its size and with the number of cores."""

from pathlib import Path

import pandas as pd

from kernelsweep.figures.selection import by_device, main_slice
from kernelsweep.figures.style import (
    BACKEND_COLOURS,
    MARKERS,
    log_axis,
    panels,
    ring_flagged,
    save,
    shared_legend,
)

_LINES = {"plain": ":", "tuned": "-", "library": "--"}
# Below this many FLOP per byte, bandwidth says more about a kernel than arithmetic does.
_STREAMING_INTENSITY = 2


def _figure(cells: pd.DataFrame, axis: str, folder: Path, name: str, title: str) -> None:
    # The middle rungs of a ladder have their own figure.
    cells = cells[
        cells["variant"].isin(list(_LINES)) | cells["details"].map(lambda details: "rung" not in details)
    ]
    groups = [(key, rows) for key, rows in cells.groupby(["algorithm", "case"]) if rows[axis].nunique() > 1]
    if not groups:
        return
    figure, all_axes = panels(len(groups), columns=4, size=(2.9, 2.3))
    for axes, ((algorithm, case), rows) in zip(all_axes, groups, strict=True):
        streaming = (rows["flops"] / rows["bytes"]).max() < _STREAMING_INTENSITY
        rate, unit = ("gbps", "GB/s") if streaming else ("gflops", "GFLOP/s")
        for (backend, variant), curve in rows.sort_values(axis).groupby(["backend", "variant"]):
            marker = MARKERS[list(BACKEND_COLOURS).index(str(backend))]
            look = {
                "color": BACKEND_COLOURS[str(backend)],
                "linestyle": _LINES.get(str(variant), "-."),
                "marker": marker,
            }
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
    save(figure, folder, name, title)


def draw(cells: pd.DataFrame, folder: Path) -> None:
    for device, name, rows in by_device(cells, "scaling_size"):
        rows, conditions = main_slice(rows)
        _figure(rows, "size", folder, name, f"Scaling with size on {device}\n{conditions}")
    for device, name, rows in by_device(cells[cells["cores"].notna()], "scaling_cores"):
        rows, conditions = main_slice(rows, all_cores=True)
        # The largest size that ran on the fewest cores has run on the others too.
        fewest = rows[rows["cores"] == rows["cores"].min()].groupby("algorithm")["size"].max()
        rows = rows[rows["size"] == rows["algorithm"].map(fewest)]
        _figure(rows, "cores", folder, name, f"Scaling with cores on {device}\n{conditions}, largest size")
