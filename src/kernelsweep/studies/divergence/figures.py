"""Each form's slowdown beside its evidence: a GPU's counters, or a CPU's jumps and conditional moves."""

import numpy as np
import pandas as pd

from kernelsweep.analysis.figures.looks import PALETTE, Look, backend_look
from kernelsweep.analysis.figures.plots import bar_figure, curve_figure, tidy
from kernelsweep.analysis.figures.style import Drawing
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import each_row
from kernelsweep.analysis.wording import Names, interval_of
from kernelsweep.studies.divergence import tables

# A panel's column of the table, its label, and the text beside each of its bars.
_PANELS = (
    ("element_ns", "ns per element", "{:.3g}".format),
    ("slowdown", "slowdown", "{:.2f}x".format),
    ("branch_efficiency_pct", "branch\nefficiency (%)", tables.efficiency_text),
    ("active_threads", "active threads\nper warp", "{:.1f}".format),
    ("asm_conditional_jumps", "conditional\njumps", "{:.0f}".format),
    ("branchless", "conditional\nmoves, selects", "{:.0f}".format),
)
_IN_TURN = "paths run in turn"


def _rows(results: Results) -> tuple[pd.DataFrame, dict[str, Look]]:
    """`results` are of one device. Each build is a series."""
    rows, names = tables.table(results), Names(results)
    rows = rows[rows["status"] == "ok"]
    series, looks = [], {}
    for row in each_row(rows):
        series.append(names.backend(row.backend) + tables.build_flag(row.backend, row.build))
        looks[series[-1]] = backend_look(row.backend) | (
            {"color": PALETTE[7]} if row.build == "debug" else {}
        )
    # A GPU's parity and heavy kernels are too far apart for one axis.
    on_cpu = not any(params.get("on_gpu") for params in results.cells["params"])
    element_ns = 1e9 * rows["median_s"] / rows["size"] if on_cpu else np.nan
    branchless = rows["asm_conditional_moves"] + rows["asm_selects"]
    return rows.assign(series=series, element_ns=element_ns, branchless=branchless), looks


def _panels(rows: pd.DataFrame) -> list[pd.DataFrame]:
    panels = []
    for column, label, text in _PANELS:
        values = rows[column].astype(float)
        if values.isna().all():
            continue
        points = tidy(rows, panel=column, title="", value=values, value_label=label, text=values.map(text))
        if column == "branch_efficiency_pct":
            points.loc[points["counters_note"] == tables.NO_BRANCHES, "text"] = "none"
        if column == "slowdown":
            panels.append(points.assign(low=points["slowdown_low"], high=points["slowdown_high"]))
        else:
            panels.append(points.assign(flags=""))
    return panels


def _caption(results: Results) -> str:
    return (
        "Slowdown is a form's median time over the uniform form's, and the line through it a "
        f"{interval_of(results.ok('divergence'))}. The other panels have no interval."
    )


def forms(results: Results) -> Drawing | None:
    rows, looks = _rows(results)
    if not (panels := _panels(rows.assign(x=[tables.form_label(row) for row in each_row(rows)]))):
        return None
    caption = _caption(results)
    if (rows["flags"] != "").any():
        caption += " * marks a flagged cell."
    if (rows["counters_note"] == tables.NO_BRANCHES).any():
        caption += ' "none": the code ran no branch.'
    figure = bar_figure(pd.concat(panels), looks, columns=4)
    return Drawing(figure, f"What a branch costs on {Names(results).devices(rows)}", caption)


def paths(results: Results) -> Drawing | None:
    rows, looks = _rows(results)
    rows = rows[(rows["kernel"] == "paths") & rows["slowdown"].notna()]
    if rows["paths"].nunique() < 2:
        return None
    ends = [1, rows["paths"].max()]
    in_turn = tidy(pd.DataFrame({"x": ends, "value": ends}), panel="slowdown", title="", series=_IN_TURN)
    points = pd.concat([*_panels(rows.assign(x=rows["paths"])), in_turn.assign(value_label="slowdown")])
    looks[_IN_TURN] = {"color": "0.3", "linestyle": ":"}
    figure = curve_figure(points.assign(x_label="paths per warp"), looks, columns=3)
    return Drawing(figure, f"Paths per warp on {Names(results).devices(rows)}", _caption(results))
