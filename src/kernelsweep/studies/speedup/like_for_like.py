"""What a headline mixes, taken apart: the compiler, what tuning gains in each language, and the switches."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.cells import records, without_twins
from kernelsweep.analysis.measured import MeasuredCell
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics.ratio import Ratio
from kernelsweep.analysis.tables import each_row, write_csv
from kernelsweep.analysis.wording import interval_of
from kernelsweep.core.sides import NO_SWITCHES, PLAIN
from kernelsweep.studies.shared.launcher_gains import comparable
from kernelsweep.studies.shared.planning import PYTHON_SIDE
from kernelsweep.studies.speedup import headline, tables
from kernelsweep.studies.speedup.headline import at_largest, in_slice, mean_of, on_most_cores
from kernelsweep.studies.speedup.tables import BEST, POINT, WORK

_GAIN_COLUMNS = [
    *("device", "backend", "toolchain", *WORK, "size", "timing", "width", "dtype", "cores", "best_variant"),
    *("plain_s", "best_s", "gain", "ci_low", "ci_high", "flags", "shard", "plain_shard", "interval"),
]
_PLACE = [*WORK, "size", "cores"]
# A field of `Parts`, its column in the headline's table, and the unit and scale that it has there.
_MEANS = {
    "compiler": ("like_for_like", "_pct", 100),
    "subject_gain": ("subject_gain", "", 1),
    "baseline_gain": ("baseline_gain", "", 1),
    "no_switches": ("no_switches", "_pct", 100),
    "all_ceiling": ("all_sizes", "_pct", 100),
    "all_compiler": ("like_for_like_all_sizes", "_pct", 100),
}


@lru_cache(maxsize=1)
def like_for_like(results: Results) -> pd.DataFrame:
    cells = results.ok("speedup")
    return tables.ratio_table(results, cells[cells["variant"] == PLAIN])


def _gain(plain: MeasuredCell, best: MeasuredCell) -> dict[str, object]:
    return {
        **best.columns(*POINT, "backend", "toolchain", "build", "shard"),
        **Ratio.between(plain, best).columns("gain", "ci_low", "ci_high"),
        "best_variant": best.variant,
        "best_s": best.median_s,
        "plain_s": plain.median_s,
        "plain_shard": plain.shard,
    }


@lru_cache(maxsize=1)
def tuning_gains(results: Results) -> pd.DataFrame:
    """The plain variant's time over the fastest's, wherever a back end has that and another."""
    points = tables.by_point(records(without_twins(results.ok("speedup"))), "build")
    rows = [
        _gain(plain, own[0]) for own in points for plain in own if plain.variant == PLAIN and len(own) > 1
    ]
    table = pd.DataFrame(rows, columns=[*_GAIN_COLUMNS, "timer", "build", "repeats", "ratio"])
    table = table.astype({"width": "Int64", "cores": "Int64"})
    return table.sort_values([*POINT, "build"], ignore_index=True)


@dataclass(frozen=True)
class Parts:
    """The ratios behind one headline, at the largest sizes unless stated. What was not measured is empty."""

    every: pd.DataFrame  # all variants at all sizes
    ceiling: pd.DataFrame
    compiler: pd.DataFrame
    subject_gain: pd.DataFrame  # these two at the compiler's points
    baseline_gain: pd.DataFrame
    no_switches: pd.DataFrame  # at all of the ceiling's points, or none
    switches: list[str]  # those that the ceiling's subjects set
    all_ceiling: pd.DataFrame  # these two at every size
    all_compiler: pd.DataFrame
    without_python: pd.DataFrame  # at the sizes of the ahead-of-time study

    @property
    def has_sizes(self) -> bool:
        return len(self.all_ceiling) > len(self.ceiling)

    def columns(self) -> dict[str, Any]:
        found: dict[str, Any] = {"like_for_like_algorithms": self.compiler["algorithm"].nunique()}
        for field, (name, unit, scale) in _MEANS.items():
            rows = getattr(self, field)
            mean = mean_of(rows) if len(rows) else Ratio(np.nan, np.nan, np.nan)
            found[f"{name}{unit}"] = scale * mean.value
            found[f"{name}_low{unit}"] = scale * mean.low
            found[f"{name}_high{unit}"] = scale * mean.high
            found[f"{name}_interval"] = interval_of(rows) if len(rows) else ""
        return found | {"switches": ";".join(self.switches)}


def recorded(results: Results, name: str) -> dict[str, Any]:
    """A fact of provenance by each cell's shard; None where the shard does not say."""
    return {cell.shard: cell.shards[0]["provenance"].get(name) for cell in records(results.ok("speedup"))}


def _places(rows: pd.DataFrame) -> list[tuple[Any, ...]]:
    return [tuple(row) for row in each_row(rows[_PLACE].fillna({"cores": 0}))]


def _no_switches(results: Results, ceiling: pd.DataFrame, switches: dict[str, Any]) -> pd.DataFrame:
    """The fastest cell that set none, which is the plain one where a twin could not run."""
    cells, first = results.cells, ceiling.iloc[0]
    same = ["device", "backend", "timing", "width", "dtype"]
    twins = cells[cells["variant"].str.endswith(NO_SWITCHES) & (cells[same] == first[same]).all(axis=1)]
    needed = set(_places(ceiling.loc[[bool(switches[shard]) for shard in ceiling["shard"]]]))
    if not needed or needed - set(_places(twins)):
        return ceiling[:0]
    rows = in_slice(tables.speedups(results), ceiling)
    rows = tables.fastest(rows.loc[[switches[shard] == {} for shard in rows["shard"]]])
    rows = rows.loc[[place in needed for place in _places(rows)]]
    unchanged = ceiling.loc[[place not in needed for place in _places(ceiling)]]
    return pd.concat([rows, unchanged]) if len(rows) == len(needed) else ceiling[:0]


def _without_python(results: Results, ceiling: pd.DataFrame) -> pd.DataFrame:
    """The subject's native launches against its own from Python. Only the host's clock sees a launch."""
    pairs, first = comparable(results), ceiling.iloc[0]
    wanted = {PYTHON_SIDE: first["subject"], "timing": "external", **first[["device", "width", "dtype"]]}
    return pairs[(pairs[list(wanted)] == pd.Series(wanted)).all(axis=1)]


def _parts(results: Results, rows: pd.DataFrame, switches: dict[str, Any]) -> Parts:
    ceiling, gains = at_largest(rows, BEST), tuning_gains(results)
    all_compiler = on_most_cores(in_slice(like_for_like(results), rows))
    compiler = at_largest(all_compiler, PLAIN)
    return Parts(
        rows,
        ceiling,
        compiler,
        subject_gain=gains[gains["plain_shard"].isin(compiler["shard"])],
        baseline_gain=gains[gains["plain_shard"].isin(compiler["baseline_shard"])],
        no_switches=_no_switches(results, ceiling, switches),
        switches=sorted({name for shard in ceiling["shard"] for name in switches[shard] or ()}),
        all_ceiling=rows[rows["is_best"]],
        all_compiler=all_compiler,
        without_python=_without_python(results, ceiling),
    )


@lru_cache(maxsize=1)
def headline_parts(results: Results) -> list[Parts]:
    """One for each of `headline_slices`."""
    switches = recorded(results, "switches")
    return [_parts(results, rows, switches) for rows in headline.headline_slices(results)]


def write_tables(results: Results, folder: Path) -> None:
    write_csv(like_for_like(results)[tables.COLUMNS], folder / "tables" / "like_for_like.csv")
    write_csv(tuning_gains(results)[_GAIN_COLUMNS], folder / "tables" / "tuning_gain.csv")
    parts = pd.DataFrame([each.columns() for each in headline_parts(results)])
    write_csv(headline.headlines(results).join(parts), folder / "tables" / "speedup_headline.csv")
