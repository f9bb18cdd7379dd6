"""Draws local and imported devices side by side. A device keeps its look; an imported one is hollow."""

from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.figures.style import MARKERS, PALETTE, ring_flagged
from kernelsweep.analysis.figures.ticks import log_axis
from kernelsweep.analysis.series import IMPORTED
from kernelsweep.analysis.wording import Names, interval_of

Looks = dict[str, dict[str, Any]]
# Beyond this ratio between a panel's values, a linear axis would flatten the small ones.
_WIDE_RANGE = 20


def device_looks(rows: pd.DataFrame, names: Names) -> Looks:
    devices = rows.drop_duplicates("label")
    return {
        label: {
            "label": f" {names(label)}",  # matplotlib hides a label that starts with an underscore
            "color": PALETTE[index % len(PALETTE)],
            "marker": MARKERS[index % len(MARKERS)],
            "markersize": 4,
            "markeredgecolor": PALETTE[index % len(PALETTE)],
            "markeredgewidth": 1,
            "fillstyle": "none" if origin == IMPORTED else "full",
            "linestyle": "--" if origin == IMPORTED else "-",
        }
        for index, (label, origin) in enumerate(zip(devices["label"], devices["origin"], strict=True))
    }


def points_caption(rows: pd.DataFrame, cells: pd.DataFrame) -> str:
    """`cells` are the measured ones."""
    measured = f"A filled point is from a median time, and the line through it a {interval_of(cells)}. "
    imported = "A hollow point is an imported reading, which has no interval."
    return measured * bool((rows["origin"] != IMPORTED).any()) + imported * bool(
        (rows["origin"] == IMPORTED).any()
    )


def fit_axis(axes: Any, which: str, values: pd.Series) -> None:
    if values.max() > _WIDE_RANGE * values.min():
        log_axis(axes, which)
    else:
        getattr(axes, f"set_{which}lim")(0, 1.08 * values.max())


def dot_plot(axes: Any, rows: pd.DataFrame, category: str, value: str, looks: Looks, room: Any = 1.0) -> None:
    """A line for each category, from the top down, with a dot for each device from `low` to `high`.

    `room` is the height that each category needs, or one for all.
    """
    names = list(dict.fromkeys(rows[category]))
    heights = np.broadcast_to(room, len(names))
    places = heights.cumsum() - heights / 2
    rows = rows.assign(place=[places[names.index(name)] for name in rows[category]])
    for label, own in rows.groupby("label", sort=False):
        axes.plot(own[value], own["place"], **looks[str(label)] | {"linestyle": ""})
        axes.hlines(own["place"], own["low"], own["high"], color=looks[str(label)]["color"], linewidth=0.8)
    ring_flagged(axes, rows, value, "place")
    axes.set_yticks(places, names)
    axes.set_ylim(heights.sum(), 0)
    fit_axis(axes, "x", rows[value])
