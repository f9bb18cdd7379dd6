"""Each form's slowdown beside its evidence: a GPU's counters, or a CPU's jumps and conditional moves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from kernelsweep.analysis.figures.selection import device_of
from kernelsweep.analysis.figures.style import (
    MARKERS,
    PALETTE,
    Drawing,
    backend_look,
    log_axis,
    panels,
    ring_flagged,
    shared_legend,
)
from kernelsweep.analysis.results import Results
from kernelsweep.studies.divergence import tables

_WIDEST_LINEAR_SLOWDOWN = 12
_BESIDE_THE_BAR = {"xytext": (6, 0), "textcoords": "offset points", "va": "center", "fontsize": 7}


@dataclass(frozen=True)
class _Panel:
    column: str
    label: str
    text: Callable[[Any], str]


def _efficiency(row: Any) -> str:
    no_branches = row.counters_note == tables.NO_BRANCHES
    return row.counters_note if no_branches else tables.efficiency_text(row.branch_efficiency_pct)


_SLOWDOWN = _Panel("slowdown", "time / uniform form's time", lambda row: f"{row.slowdown:.2f}x")
_PANELS = (
    _Panel("element_ns", "time per element (ns)", lambda row: f"{row.element_ns:.3g}"),
    _SLOWDOWN,
    _Panel("branch_efficiency_pct", "branch efficiency (%)", _efficiency),
    _Panel("active_threads", "active threads per warp", lambda row: f"{row.active_threads:.1f}"),
    _Panel(
        "asm_conditional_jumps", "conditional jumps in the code", lambda row: f"{row.asm_conditional_jumps}"
    ),
    _Panel("branchless", "conditional moves and selects", lambda row: f"{row.branchless}"),
)


def _builds(rows: pd.DataFrame) -> list[tuple[dict[str, Any], pd.DataFrame]]:
    """Each build's look and rows."""
    builds = []
    for _, group in rows.sort_values("backend", kind="stable").groupby(["backend", "build"], sort=False):
        backend, build = group[["backend", "build"]].iloc[0]
        colour = PALETTE[7] if build == "debug" else backend_look(backend)["color"]
        builds.append(({"label": tables.build_label(backend, build), "color": colour}, group))
    return builds


def _bars(rows: pd.DataFrame, shown: list[_Panel]) -> Drawing:
    forms = {row.case: tables.form_label(row) for row in rows.itertuples()}
    builds = _builds(rows)
    height = 0.8 / len(builds)
    size = (2.7, 0.7 + 0.16 * len(forms) * (len(builds) + 0.5))
    figure, all_axes = panels(len(shown), columns=len(shown), size=size, sharey=True)
    for axes, panel in zip(all_axes, shown, strict=True):
        for place, (look, group) in enumerate(builds):
            known = group.dropna(subset=panel.column)
            offset = (place + 0.5) * height - 0.4
            known = known.assign(y=[list(forms).index(case) + offset for case in known["case"]])
            axes.barh(known["y"], known[panel.column].astype(float), height, **look)
            ends = known["slowdown_high" if panel is _SLOWDOWN else panel.column]
            for row, end in zip(known.itertuples(), ends, strict=True):
                axes.annotate(panel.text(row), (end, row.y), **_BESIDE_THE_BAR)
            if panel is _SLOWDOWN:
                axes.hlines(
                    known["y"], known["slowdown_low"], known["slowdown_high"], color="0.15", linewidth=0.8
                )
                ring_flagged(axes, known, "slowdown", "y")
        axes.set(xlabel=panel.label, xlim=(0, 1.55 * max(axes.dataLim.xmax, 1)))
        if panel is _SLOWDOWN and (most := axes.dataLim.xmax) > _WIDEST_LINEAR_SLOWDOWN:
            axes.set_xlim(min(0.5, rows["slowdown"].min() / 2), 5 * most)
            log_axis(axes, "x", base=2)
        axes.grid(axis="y", visible=False)
        if panel.column == "branch_efficiency_pct":
            axes.set_xticks(range(0, 101, 25))
        if panel.column == "active_threads":
            axes.set_xticks(range(0, 33, 8))
    all_axes[0].set_yticks(range(len(forms)), forms.values())
    all_axes[0].set_ylim(len(forms) - 0.5, -0.5)
    shared_legend(figure)
    return Drawing(figure, f"What a branch costs on {device_of(rows)}")


def _paths(rows: pd.DataFrame, shown: list[_Panel]) -> Drawing:
    figure, all_axes = panels(len(shown))
    most = rows["paths"].max()
    all_axes[0].plot([1, most], [1, most], ":", color="0.3", label="paths run in turn")
    for axes, panel in zip(all_axes, shown, strict=True):
        for marker, (look, group) in zip(MARKERS, _builds(rows), strict=False):
            axes.plot(group["paths"], group[panel.column], marker=marker, markersize=4, **look)
        axes.set(xlabel="paths per warp", ylabel=panel.label)
        log_axis(axes, "x", base=2)
        if panel.column == "branch_efficiency_pct":
            axes.set_ylim(0, 108)
        else:
            log_axis(axes, "y", base=2)
    ring_flagged(all_axes[0], rows, "paths", "slowdown")
    shared_legend(figure, columns=5)
    return Drawing(figure, f"Paths per warp on {device_of(rows)}")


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
    return _bars(rows, shown) if shown else None


def paths(results: Results) -> Drawing | None:
    rows, shown = _rows(results)
    rows = rows[(rows["kernel"] == "paths") & rows["slowdown"].notna()]
    return _paths(rows, shown) if rows["paths"].nunique() > 1 else None
