"""All that differs in what earlier releases stored. The rest of the package knows today's forms alone.

| Release | Shards | run.json | Tables |
|---|---|---|---|
| 08c80db | No `toolchain` or `reads`, and no key in their provenance | Ends after `searches` | Analysis 1 |
| 6f8581e | No `reads` | No `commit` or `commit_date` | Analysis 2 |
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast

from kernelsweep.core.errors import UserError
from kernelsweep.core.manifest import ANALYSIS_VERSION, Manifest

Stored = TypeVar("Stored", bound=Mapping[str, Any])

# Both releases took a roof from its cell's median. With this detail, their runs keep their figures.
ROOF_AT_MEDIAN = "roof_at_median"

_FIRST_TABLES = (
    *("cells", "imported", "speedup", "speedup_summary", "roofline", "rma", "divergence"),
    *("unroll", "unroll_summary", "device", "device_summary", "render", "render_summary"),
)
# Analysis 1 took samples as independent...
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
# Analysis 2 took the ratios in a mean as independent, which also shows only with repeats.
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
_PROSE = (".md", ".tex")


def _shard(row: Mapping[str, Any]) -> dict[str, Any]:
    """A job with no runner marks a shard whose name cannot be derived from what it holds."""
    skip = "" if row["status"] == "ok" else row["status"]
    job = {"runner": "", "options": {"details": row["details"]}, "skip": skip}
    shard = {"toolchain": "", "reads": {}, **row, "provenance": {"job": job} | row["provenance"]}
    if "reads" not in row and row["algorithm"] == "roof":
        shard["details"] = row["details"] | {ROOF_AT_MEDIAN: True}
    return shard


def upgrade(stored: Stored) -> Stored:
    """A shard's row, or the content of a run.json, in today's form. No file is changed."""
    if "schema_version" in stored:
        return cast(Stored, _shard(stored))
    absent = {
        "searches": [],
        "roles": {},
        "traits": {},
        "firsts": {},
        "code": {},
        "commit": "",
        "commit_date": "",
    }
    return cast(Stored, {**absent, "analysis": 1, **stored})


def was_written(file: str, manifest: Manifest) -> bool:
    """Whether the release that made the run wrote this file of its folder."""
    if "files" in manifest:
        return file in manifest["files"]
    return not file.startswith("tables/") or Path(file).stem in _FIRST_TABLES


@dataclass(frozen=True)
class TableChanges:
    """What today's analysis gives otherwise than the one that wrote a run's tables."""

    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by their table's name
    flags: tuple[str, ...] = ()
    forms: tuple[str, ...] = ()  # the suffixes of tables that are laid out otherwise
    renamed: Mapping[str, str] = field(default_factory=dict)  # a column's name today, by its name then
    times_wrong_code: bool = False  # a cell kept its time although its sibling was wrong

    def columns_of(self, file: str) -> tuple[str, ...]:
        return self.columns.get(file.removeprefix("tables/").removesuffix(".csv"), ())

    def has_other_form(self, file: str) -> bool:
        return file.startswith("tables/") and file.endswith(self.forms)


def table_changes(version: int, cell_columns: Collection[str], *, has_repeats: bool) -> TableChanges:
    """`cell_columns` are those of the run's cells.csv."""
    if version > ANALYSIS_VERSION:
        raise UserError(
            f"they are from analysis version {version}, and this is {ANALYSIS_VERSION}; upgrade kernelsweep"
        )
    # Versions 2 and 3 each added a column, so a run.json that has lost its version excuses nothing.
    if version == ANALYSIS_VERSION or "error_ulp" in cell_columns:
        return TableChanges()
    if version == 2 or "interval" in cell_columns:
        means, forms = (_MEANS, _PROSE) if has_repeats else ({}, ())
        return TableChanges(means, (), forms, _RENAMED, times_wrong_code=True)
    ratios = _RATIOS if has_repeats else {}
    columns = {table: (*names, *ratios.get(table, ())) for table, names in _INTERVALS.items()}
    return TableChanges(columns, ("noisy",), _PROSE, _RENAMED, times_wrong_code=True)
