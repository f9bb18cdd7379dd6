"""Draws local and imported devices side by side. A device keeps its look; an imported one is hollow."""

from typing import Any

import pandas as pd

from kernelsweep.analysis.figures.style import MARKERS, PALETTE, log_axis, ring_flagged
from kernelsweep.analysis.series import IMPORTED

Looks = dict[str, dict[str, Any]]
# Beyond this ratio between a panel's values, a linear axis would flatten the small ones.
_WIDE_RANGE = 20
_LEGEND_LINE_INCHES = 0.19


def device_looks(rows: pd.DataFrame) -> Looks:
    devices = rows.drop_duplicates("label")
    return {
        label: {
            "label": f" {label}",  # matplotlib hides a label that starts with an underscore
            "color": PALETTE[index % len(PALETTE)],
            "marker": MARKERS[index % len(MARKERS)],
            "markersize": 5,
            "markeredgecolor": PALETTE[index % len(PALETTE)],
            "markeredgewidth": 1,
            "fillstyle": "none" if origin == IMPORTED else "full",
            "linestyle": "--" if origin == IMPORTED else "-",
        }
        for index, (label, origin) in enumerate(zip(devices["label"], devices["origin"], strict=True))
    }


def legend_inches(rows: pd.DataFrame) -> float:
    """The height of a legend with a line for each device."""
    return _LEGEND_LINE_INCHES * rows["label"].nunique()


def fit_axis(axes: Any, which: str, values: pd.Series) -> None:
    if values.max() > _WIDE_RANGE * values.min():
        log_axis(axes, which)
        axes.grid(which="minor", axis=which, linewidth=0.3)
    else:
        getattr(axes, f"set_{which}lim")(0, 1.08 * values.max())


def dot_plot(axes: Any, rows: pd.DataFrame, category: str, value: str, looks: Looks) -> None:
    """A line for each category, from the top down, with a dot for each device."""
    names = list(dict.fromkeys(rows[category]))
    rows = rows.assign(place=[names.index(name) for name in rows[category]])
    for label, own in rows.groupby("label", sort=False):
        axes.plot(own[value], own["place"], **looks[str(label)] | {"linestyle": ""})
    ring_flagged(axes, rows, value, "place")
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    fit_axis(axes, "x", rows[value])
