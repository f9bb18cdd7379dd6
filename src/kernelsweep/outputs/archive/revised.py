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
# Version 2 took the ratios in a mean as independent, which also shows only with repeats.
_MEANS = {
    "speedup_summary": ("ci_low_pct", "ci_high_pct"),
    "speedup_by_case": ("ci_low_pct", "ci_high_pct"),
    "speedup_headline": (
        *(f"{mean}_{end}" for mean in ("subject_gain", "baseline_gain") for end in ("low", "high")),
        *(
            f"{mean}_{end}_pct"
            for mean in ("ci", "like_for_like", "no_switches", "all_sizes", "like_for_like_all_sizes")
            for end in ("low", "high")
        ),
    ),
}
_RENAMED = {"taichi_s": "subject_s"}


@dataclass(frozen=True)
class Revised:
    """`columns` go by their table's name. `forms` are the suffixes of tables that are laid out otherwise."""

    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    forms: tuple[str, ...] = ()
    renamed: Mapping[str, str] = field(default_factory=dict)  # a column's name today, by its name then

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
    # Versions 2 and 3 each added a column, so a run.json that has lost its version excuses nothing.
    cells = folder / CELLS_TABLE
    names = column_names(cells) if cells.is_file() else []
    if version == ANALYSIS_VERSION or "error_ulp" in names:
        return Revised()
    has_repeats = any(shard["repeat"] for shard in results.shards)
    if version == 2 or "interval" in names:
        return (
            Revised(_MEANS, forms=(".md", ".tex"), renamed=_RENAMED)
            if has_repeats
            else Revised(renamed=_RENAMED)
        )
    ratios = _RATIOS if has_repeats else {}
    columns = {table: (*names, *ratios.get(table, ())) for table, names in _INTERVALS.items()}
    return Revised(columns, flags=("noisy",), forms=(".md", ".tex"), renamed=_RENAMED)
