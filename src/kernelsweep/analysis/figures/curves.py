"""Curves with their intervals."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from kernelsweep.analysis.figures.style import RING_POINTS, ring_flagged, sns

Looks = Mapping[str, dict[str, Any]]


def with_rate(cells: pd.DataFrame, rate: pd.Series) -> pd.DataFrame:
    """`value` is a rate at the median time; `low` and `high` are the same at the ends of its interval."""
    work = rate * cells["median_s"]
    return cells.assign(value=rate, low=work / cells["ci_high_s"], high=work / cells["ci_low_s"])


def curves(axes: Any, rows: pd.DataFrame, x: str, looks: Looks, ring: float = RING_POINTS) -> None:
    """`rows` have `series`, `value`, `low`, `high` and `flags`. `looks` has each series' line properties."""
    rows = rows.astype({x: float})
    order, before = [name for name in looks if name in set(rows["series"])], len(axes.lines)
    points = rows[[x, "value", "series"]]
    sns.lineplot(points, x=x, y="value", hue="series", hue_order=order, estimator=None, legend=False, ax=axes)
    for name, line in zip(order, axes.lines[before:], strict=True):
        line.set(label=name, **{"markeredgecolor": looks[name]["color"]} | looks[name])
    colours = [looks[name]["color"] for name in rows["series"]]
    axes.vlines(rows[x], rows["low"], rows["high"], colors=colours, linewidth=0.8)
    ring_flagged(axes, rows, x, "value", ring)
    axes.set(xlabel="", ylabel="")
