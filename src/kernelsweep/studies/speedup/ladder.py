"""An optimisation ladder, such as N-body's: a curve per rung, a panel per back end."""

from typing import Any

from kernelsweep.analysis.figures.selection import device_of, main_slice
from kernelsweep.analysis.figures.style import (
    MARKERS,
    PALETTE,
    Drawing,
    log_axis,
    panels,
    ring_flagged,
    shared_legend,
)
from kernelsweep.analysis.results import Results


def _rung(cell: Any) -> str:
    """A back end without a ladder of its own shows as one curve."""
    return cell.details.get("rung", cell.variant)


def draw(results: Results) -> Drawing | None:
    """`results` are of one algorithm on one device."""
    cells = results.ok("speedup").dropna(subset="items")
    if cells.empty:
        return None
    cells, conditions = main_slice(cells)
    sizes = cells.groupby("backend")["size"].transform("nunique")
    cells = cells[sizes >= min(sizes.max(), 2)]  # a back end that was only spot-checked has no curve
    details = cells["details"].iloc[0]
    cells = cells.assign(
        rung=[_rung(cell) for cell in cells.itertuples()],
        order=[each.get("rung_order", 0) for each in cells["details"]],
        rate=cells["items"] / cells["median_s"] / 1e9,
    )
    backends = sorted(cells.groupby("backend"), key=lambda group: -group[1]["rung"].nunique())
    rungs = list(dict.fromkeys(rung for _, rows in backends for rung in rows.sort_values("order")["rung"]))
    figure, all_axes = panels(len(backends), sharey=True, sharex=True, size=(3.6, 3.2))
    for axes, (backend, rows) in zip(all_axes, backends, strict=True):
        for place, rung in enumerate(rungs):
            curve = rows[rows["rung"] == rung].sort_values("size")
            if not curve.empty:
                look = {"color": PALETTE[place % len(PALETTE)], "marker": MARKERS[place % len(MARKERS)]}
                axes.plot(curve["size"], curve["rate"], label=rung, markersize=4, **look)
        ring_flagged(axes, rows, "size", "rate")
        axes.set(title=backend, xlabel=details.get("size_unit", "size"), ylim=(0, 1.08 * cells["rate"].max()))
        log_axis(axes, "x", base=2)
    all_axes[0].set_ylabel(f"{details.get('item_unit', 'items')} per second (billions)")
    shared_legend(figure, columns=3)
    return Drawing(figure, f"{details['title']} ladder on {device_of(cells)}\n{conditions}")
