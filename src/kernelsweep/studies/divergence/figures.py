"""Each form's slowdown beside its evidence: a GPU's counters, or a CPU's jumps and conditional moves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.figures.style import (
    MARKERS,
    PALETTE,
    Drawing,
    backend_look,
    panels,
    ring_flagged,
    shared_legend,
)
from kernelsweep.analysis.figures.ticks import log_axis
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.wording import Names, interval_of
from kernelsweep.studies.divergence import tables

_WIDEST_LINEAR_SLOWDOWN = 12
_BESIDE_THE_BAR = {"xytext": (2, 0), "textcoords": "offset points", "va": "center_baseline"}
_BAR_INCHES, _GAP = 0.112, 0.35


@dataclass(frozen=True)
class _Panel:
    column: str
    label: str
    text: Callable[[Any], str]


def _efficiency(row: Any) -> str:
    no_branches = row.counters_note == tables.NO_BRANCHES
    return "none" if no_branches else tables.efficiency_text(row.branch_efficiency_pct)


_SLOWDOWN = _Panel("slowdown", "slowdown", lambda row: f"{row.slowdown:.{2 if row.slowdown < 10 else 1}f}x")
_PANELS = (
    _Panel("element_ns", "ns per element", lambda row: f"{row.element_ns:.3g}"),
    _SLOWDOWN,
    _Panel("branch_efficiency_pct", "branch\nefficiency (%)", _efficiency),
    _Panel("active_threads", "active threads\nper warp", lambda row: f"{row.active_threads:.1f}"),
    _Panel("asm_conditional_jumps", "conditional\njumps", lambda row: f"{row.asm_conditional_jumps}"),
    _Panel("branchless", "conditional\nmoves, selects", lambda row: f"{row.branchless}"),
)


def _builds(rows: pd.DataFrame, names: Names) -> list[tuple[dict[str, Any], pd.DataFrame]]:
    """Each build's look and rows."""
    builds = []
    for _, group in rows.sort_values("backend", kind="stable").groupby(["backend", "build"], sort=False):
        backend, build = group[["backend", "build"]].iloc[0]
        colour = PALETTE[7] if build == "debug" else backend_look(backend)["color"]
        label = names.backend(backend) + tables.build_label(backend, build).removeprefix(backend)
        builds.append(({"label": label, "color": colour}, group))
    return builds


def _slowdown_caption(results: Results) -> str:
    return (
        "Slowdown is a form's median time over the uniform form's, and the line through it a "
        f"{interval_of(results.ok('divergence'))}. The other panels have no interval."
    )


def _bar_panel(axes: Any, rows: pd.DataFrame, panel: _Panel, names: Names) -> None:
    for look, group in _builds(rows, names):
        known = group.dropna(subset=panel.column)
        axes.barh(known["y"], known[panel.column].astype(float), 0.9, linewidth=0, **look)
        # The numbers stand in a column beside the plot, where no bar and no interval can cross them.
        for row in known.itertuples():
            text = panel.text(row) + "*" * bool(row.flags and panel is _SLOWDOWN)
            axes.annotate(text, (1, row.y), xycoords=axes.get_yaxis_transform(), **_BESIDE_THE_BAR)
        if panel is _SLOWDOWN:
            axes.hlines(
                known["y"], known["slowdown_low"], known["slowdown_high"], color="0.15", linewidth=0.8
            )
    most = max(rows[panel.column].max(), 1)
    axes.set(xlabel=panel.label, xlim=(0, 1.05 * most))
    axes.locator_params("x", nbins=2)
    if panel is _SLOWDOWN and most > _WIDEST_LINEAR_SLOWDOWN:
        axes.set_xlim(min(0.5, rows["slowdown"].min() / 2), 1.3 * most)
        log_axis(axes, "x", base=2)
    axes.grid(axis="y", visible=False)
    if ticks := {"branch_efficiency_pct": (0, 100), "active_threads": (0, 16, 32)}.get(panel.column):
        axes.set_xticks(ticks)


def _bars(results: Results, rows: pd.DataFrame, shown: list[_Panel]) -> Drawing:
    names, forms = Names(results), {row.case: tables.form_label(row) for row in rows.itertuples()}
    rows = rows.assign(form=rows["case"].map(list(forms).index)).sort_values(
        ["form", "backend"], kind="stable"
    )
    rows["y"] = np.arange(len(rows)) + _GAP * rows["form"]
    figure, all_axes = panels(len(shown), 4, (1.4, 0.55 + _BAR_INCHES * (rows["y"].max() + 1)), sharey=True)
    for axes, panel in zip(all_axes, shown, strict=True):
        _bar_panel(axes, rows, panel, names)
    all_axes[0].set_yticks(rows.groupby("form")["y"].mean(), forms.values())
    all_axes[0].set_ylim(rows["y"].max() + 0.7, -0.7)
    shared_legend(figure)
    notes = " * marks a flagged cell." * bool((rows["flags"] != "").any())
    notes += ' "none": the code ran no branch.' * bool((rows["counters_note"] == tables.NO_BRANCHES).any())
    return Drawing(
        figure, f"What a branch costs on {names.devices(rows)}", _slowdown_caption(results) + notes
    )


def _paths(results: Results, rows: pd.DataFrame, shown: list[_Panel]) -> Drawing:
    names = Names(results)
    figure, all_axes = panels(len(shown), size=(1.5, 1.6))
    most = rows["paths"].max()
    all_axes[0].plot([1, most], [1, most], ":", color="0.3", label="paths run in turn")
    for axes, panel in zip(all_axes, shown, strict=True):
        for marker, (look, group) in zip(MARKERS, _builds(rows, names), strict=False):
            axes.plot(group["paths"], group[panel.column], marker=marker, **look)
            if panel is _SLOWDOWN:
                axes.vlines(
                    group["paths"], group["slowdown_low"], group["slowdown_high"], color=look["color"]
                )
        axes.set(xlabel="paths per warp", ylabel=panel.label)
        log_axis(axes, "x", base=2)
        if panel.column == "branch_efficiency_pct":
            axes.set_ylim(0, 108)
        else:
            log_axis(axes, "y", base=2)
    ring_flagged(all_axes[0], rows, "paths", "slowdown")
    shared_legend(figure, columns=5)
    return Drawing(figure, f"Paths per warp on {names.devices(rows)}", _slowdown_caption(results))


def _rows(results: Results) -> tuple[pd.DataFrame, list[_Panel]]:
    """`results` are of one device."""
    rows = tables.table(results)
    rows = rows[rows["status"] == "ok"]
    on_cpu = not any(params.get("on_gpu") for params in results.cells["params"])
    rows = rows.assign(
        # A GPU's parity and heavy kernels are too far apart for one axis.
        element_ns=1e9 * rows["median_s"] / rows["size"] if on_cpu else float("nan"),
        branchless=rows["asm_conditional_moves"] + rows["asm_selects"],
    )
    return rows, [panel for panel in _PANELS if rows[panel.column].notna().any()]


def forms(results: Results) -> Drawing | None:
    rows, shown = _rows(results)
    return _bars(results, rows, shown) if shown else None


def paths(results: Results) -> Drawing | None:
    rows, shown = _rows(results)
    rows = rows[(rows["kernel"] == "paths") & rows["slowdown"].notna()]
    return _paths(results, rows, shown) if rows["paths"].nunique() > 1 else None
