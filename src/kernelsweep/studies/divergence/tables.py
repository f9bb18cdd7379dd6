"""The divergence study's table, listings and findings."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from kernelsweep.analysis.listings import read_listings, write_listings
from kernelsweep.analysis.measured import MeasuredCell
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics.ratio import Ratio
from kernelsweep.analysis.tables import each_row, write_csv
from kernelsweep.core.text import plural
from kernelsweep.studies.divergence.cells import CONDITIONS, COUNTERS, KERNELS

NO_BRANCHES = "no branches"
# A column, with the language and the property of `Code` that fill it.
_CODE_COLUMNS = {
    "ptx_branches": ("ptx", "branches"),
    "ptx_predicated": ("ptx", "predicated"),
    "ptx_registers": ("ptx", "registers"),
    "sass_branches": ("sass", "branches"),
    "sass_predicated": ("sass", "predicated"),
    "sass_registers": ("sass", "registers"),
    "asm_jumps": ("asm", "branches"),
    "asm_conditional_jumps": ("asm", "conditional_branches"),
    "asm_conditional_moves": ("asm", "predicated"),
    "asm_selects": ("asm", "selects"),
}
_COPIED = ["case", "backend", "device", "size", "status", "reason", "flags", "shard", "interval"]
_TIMES = ["median_s", "ci_low_s", "ci_high_s"]
_SLOWDOWN = ("slowdown", "slowdown_low", "slowdown_high")
_COLUMNS = [
    *("case", "kernel", "condition", "paths", "backend", "build", "device", "size", "steps", "status"),
    *(*_TIMES, "uniform_case", *_SLOWDOWN),
    *("branches", "divergent_branches", "branch_efficiency_pct", "active_threads", "counters_note"),
    *(*_CODE_COLUMNS, "listings", "listings_note", "reason", "flags", "shard", "interval"),
]


def _slowdown(cell: MeasuredCell, uniform: MeasuredCell | None) -> dict[str, object]:
    if uniform is None or {cell.status, uniform.status} != {"ok"}:
        return {}
    return Ratio.between(cell, uniform).columns(*_SLOWDOWN) | {"flags": cell.flags}


def _counters(cell: MeasuredCell, profile: MeasuredCell | None) -> dict[str, Any]:
    if not cell.params["on_gpu"]:
        return {}
    if cell.status != "ok":
        return {"counters_note": cell.reason}
    if profile is None:
        return {"counters_note": "the config's divergence.counters is false"}
    if profile.status != "ok":
        return {"counters_note": profile.reason}
    counters = profile.details["counters"][cell.variant][cell.case]
    if not counters["branches"]:  # where ncu's own figure is 0%
        return counters | {"branch_efficiency_pct": 100.0, "counters_note": NO_BRANCHES}
    uniform = counters["branches"] - counters["divergent_branches"]
    return counters | {"branch_efficiency_pct": 100 * uniform / counters["branches"]}


def _code(cell: MeasuredCell) -> dict[str, Any]:
    listings = read_listings(cell)
    counts = {
        column: getattr(listings.code[language], name)
        for column, (language, name) in _CODE_COLUMNS.items()
        if language in listings.code
    }
    return counts | {"listings": listings.paths, "listings_note": listings.note}


def _order(cell: MeasuredCell) -> tuple[int, int, str]:
    """Within a kernel, from the uniform form to the one that is hardest on the hardware."""
    params = cell.params
    return (
        KERNELS.index(params["work"]),
        params["paths"] or CONDITIONS.index(params["condition"]),
        cell.backend,
    )


@lru_cache(maxsize=1)  # the tables, figures and findings all start here, and listings are slow to read
def table(results: Results) -> pd.DataFrame:
    """A row per timed cell, with the counters from its back end's profile."""
    cells = {(cell.backend, cell.variant, cell.case): cell for cell in results.cells_of("divergence")}
    rows = []
    for cell in sorted((cell for cell in cells.values() if cell.case != COUNTERS), key=_order):
        row = cell.columns(*_COPIED, *_TIMES)
        row |= cell.params | {"kernel": cell.params["work"], "build": cell.variant} | _code(cell)
        row |= _slowdown(cell, cells.get((cell.backend, cell.variant, cell.params["uniform_case"])))
        rows.append(row | _counters(cell, cells.get((cell.backend, "", COUNTERS))))
    frame = pd.DataFrame(rows, columns=_COLUMNS).astype({"counters_note": object})
    counts = dict.fromkeys(["paths", "branches", "divergent_branches", *_CODE_COLUMNS], "Int64")
    reals = dict.fromkeys([*_SLOWDOWN, "branch_efficiency_pct", "active_threads"], float)
    return frame.fillna({"counters_note": ""}).astype(counts | reals)


def write_tables(results: Results, folder: Path) -> None:
    write_csv(table(results), folder / "tables" / "divergence.csv")
    write_listings(results.cells_of("divergence"), folder)


def build_flag(backend: str, build: str) -> str:
    """What follows a back end's name to tell its builds apart."""
    flags = {("cuda", "debug"): " -G", ("c", "debug"): " -O0", ("c", "optimised"): " -O3"}
    return flags.get((backend, build), "")


def form_label(row: Any) -> str:
    if row.kernel == "paths":
        return f"{plural(row.paths, 'path')} a warp"
    return f"{row.kernel.replace('_', '-')}, {row.condition.replace('_', ' ')}"


def efficiency_text(percent: float) -> str:
    """Never rounded up to 100, which would say that no branch diverged."""
    return f"{percent if percent == 100 else min(percent, 99.9):.3g}%"


def _described(row: Any) -> str:
    facts = [f"{row.slowdown:.2f}x"]
    if pd.notna(row.branch_efficiency_pct):
        efficiency = f"branch efficiency {efficiency_text(row.branch_efficiency_pct)}"
        facts += [NO_BRANCHES if row.counters_note == NO_BRANCHES else efficiency]
        facts += [f"{row.active_threads:.1f} of 32 threads active"]
    if row.flags:
        facts.append(f"flagged {row.flags.replace(';', ' and ')}")
    return f"{form_label(row)} ({', '.join(facts)})"


def _slowdowns(rows: pd.DataFrame) -> Iterator[str]:
    """For each kernel, its hardest form."""
    uneven = rows[rows["slowdown"].notna() & (rows["case"] != rows["uniform_case"])]
    for (device, backend, build), group in uneven.groupby(["device", "backend", "build"], sort=False):
        forms = "; ".join(map(_described, group.drop_duplicates("kernel", keep="last").itertuples()))
        where = f"{backend!s}{build_flag(str(backend), str(build))} on {device!s}"
        yield f"{where}, time against the uniform form: {forms}."


def _folded_parity(rows: pd.DataFrame) -> Iterator[str]:
    parity = rows[(rows["case"] == "parity_alternating") & (rows["backend"] == "cuda")]
    counts = parity.dropna(subset="ptx_branches").set_index("build")["ptx_branches"]
    if counts.get("optimised") == 0:
        debug = f"; with -G it has {counts['debug']}" if "debug" in counts else ""
        yield f"The CUDA compiler folds parity's if into arithmetic, so its PTX has no branch{debug}."


def findings(results: Results) -> list[str]:
    rows = table(results)
    notes = rows.loc[
        (rows["status"] == "ok") & ~rows["counters_note"].isin(["", NO_BRANCHES]), "counters_note"
    ]
    missing = [f"Branch counters are missing: {note}." for note in notes.unique()]
    return [*_folded_parity(rows), *_slowdowns(rows), *missing]


def method(results: Results) -> list[str]:
    return [
        "The arms of the divergent branches are the same 32-bit integer operations on every back end, "
        "so no compiler's rules for floats affect them."
    ]


def page_columns(results: Results) -> dict[str, dict[str, list[Any]]]:
    """Findings and figures name a build by its compiler flag, so a search must find that."""
    builds = [row.backend + build_flag(row.backend, row.build) for row in each_row(table(results))]
    return {"divergence.csv": {"built_as": builds}}
