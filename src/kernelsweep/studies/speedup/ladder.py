"""An optimisation ladder, such as N-body's: a curve per rung, a panel per back end."""

from kernelsweep.analysis.figures.curves import curves, with_rate
from kernelsweep.analysis.figures.selection import main_slice
from kernelsweep.analysis.figures.style import MARKERS, PALETTE, Drawing, panels, shared_legend
from kernelsweep.analysis.figures.ticks import log_axis
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import each_row
from kernelsweep.analysis.wording import Names, interval_of


def draw(results: Results) -> Drawing | None:
    """`results` are of one algorithm on one device."""
    cells, names = results.ok("speedup").dropna(subset="items"), Names(results)
    if cells.empty:
        return None
    cells, conditions = main_slice(cells)
    sizes = cells.groupby("build")["size"].transform("nunique")
    cells = cells[sizes >= min(sizes.max(), 2)]  # a back end that was only spot-checked has no curve
    details = cells["details"].iloc[0]
    cells = with_rate(cells, cells["items"] / cells["median_s"] / 1e9).assign(
        # A back end without a ladder of its own shows as one curve.
        series=[names(cell.details.get("rung", cell.variant)) for cell in each_row(cells)],
        order=[each.get("rung_order", 0) for each in cells["details"]],
    )
    backends = sorted(
        cells.groupby(["build", "case", "axes"]), key=lambda group: -group[1]["series"].nunique()
    )
    rungs = dict.fromkeys(rung for _, rows in backends for rung in rows.sort_values("order")["series"])
    looks = {
        rung: {"color": PALETTE[place % len(PALETTE)], "marker": MARKERS[place % len(MARKERS)]}
        for place, rung in enumerate(rungs)
    }
    figure, all_axes = panels(len(backends), sharey=True, size=(1.45, 2.1))
    for axes, ((build, *work), rows) in zip(all_axes, backends, strict=True):
        curves(axes, rows, "size", looks)
        axes.set(
            title=" ".join([names.backend(build), *map(names, filter(None, work))]),
            xlabel=details.get("size_unit", "size"),
        )
        axes.set_ylim(0, 1.08 * cells["value"].max())
        log_axis(axes, "x", base=2)
    all_axes[0].set_ylabel(f"billion {details.get('item_unit', 'items')}/s")
    shared_legend(figure)
    return Drawing(
        figure,
        f"{names.algorithm(cells['algorithm'].iloc[0])} ladder on {names.devices(cells)}\n{conditions}",
        "A curve is one step of optimisation, and a point the rate at one cell's median time. "
        f"Each vertical line is a {interval_of(cells)}.",
    )
