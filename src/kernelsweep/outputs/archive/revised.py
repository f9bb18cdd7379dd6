"""What today's analysis computes otherwise than the one that wrote a run's tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kernelsweep.analysis.results import Results
from kernelsweep.core.errors import UserError
from kernelsweep.core.manifest import ANALYSIS_VERSION
from kernelsweep.outputs.archive.likeness import column_names
from kernelsweep.outputs.listing import CELLS_TABLE

# Version 1 took samples as independent...
_INTERVALS = {
    "cells": ("ci_low_s", "ci_high_s"),
    "speedup": ("ci_low_pct", "ci_high_pct"),
    "speedup_summary": ("ci_low_pct", "ci_high_pct", "flagged"),
    "divergence": ("ci_low_s", "ci_high_s", "slowdown_low", "slowdown_high"),
    "unroll": ("ci_low_s", "ci_high_s"),
    "unroll_summary": ("best_factor", "tied_factors"),
    "device": ("ci_low", "ci_high"),
    "render": ("ci_low_ms", "ci_high_ms"),
}
# ...and did not pair repeats, which makes no difference where there is only one.
_RATIOS = {
    "speedup": ("speedup_pct",),
    "speedup_summary": ("geomean_pct", "mean_pct"),
    "divergence": ("slowdown",),
}


@dataclass(frozen=True)
class Revised:
    """`columns` go by their table's name. `forms` are the suffixes of tables that are laid out otherwise."""

    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    forms: tuple[str, ...] = ()

    def columns_of(self, file: str) -> tuple[str, ...]:
        return self.columns.get(file.removeprefix("tables/").removesuffix(".csv"), ())

    def has_other_form(self, file: str) -> bool:
        return file.startswith("tables/") and file.endswith(self.forms)


def revised_since(results: Results, folder: Path) -> Revised:
    version = results.manifest.get("analysis", 1)
    if version > ANALYSIS_VERSION:
        raise UserError(
            f"they are from analysis version {version}, and this is {ANALYSIS_VERSION}; upgrade kernelsweep"
        )
    # Version 1 had no such column, so a run.json that has lost its version excuses nothing.
    cells = folder / CELLS_TABLE
    if version == ANALYSIS_VERSION or (cells.is_file() and "interval" in column_names(cells)):
        return Revised()
    ratios = _RATIOS if any(shard["repeat"] for shard in results.shards) else {}
    columns = {table: (*names, *ratios.get(table, ())) for table, names in _INTERVALS.items()}
    return Revised(columns, flags=("noisy",), forms=(".md", ".tex"))
