"""A run's cells as a data frame, with their rates and their share of the roof."""

from collections.abc import Iterable
from dataclasses import fields, replace

import pandas as pd

from kernelsweep.analysis.measured import MeasuredCell, WrongShards, measured_cells
from kernelsweep.analysis.roofs import share_of_roof
from kernelsweep.core.cell import AXES
from kernelsweep.core.files import canonical_json
from kernelsweep.core.sides import NO_SWITCHES
from kernelsweep.shard import Shard

CSV_COLUMNS = [
    *(*AXES, "device", "status", "reason", "samples", "median_s", "mean_s", "ci_low_s", "ci_high_s"),
    *("gbps", "gflops", "roof_pct", "in_cache", "error", "shard", "flags", "timer", "repeats", "compile_s"),
    *("energy_j", "params", "tuning", "interval", "toolchain", "axes", "dtype", "notes"),
    *("error_ulp", "peak_bytes", "cache", "commit", "commit_date", "measured_at"),
]
_REALS = (
    *("median_s", "mean_s", "ci_low_s", "ci_high_s", "error", "error_ulp", "compile_s", "energy_j"),
    *("flops", "bytes", "items"),
)
_TYPES = {
    **dict.fromkeys(_REALS, "float64"),
    **dict.fromkeys(("width", "cores", "peak_bytes"), "Int64"),
    "in_cache": "boolean",
}
_ABOVE_ROOF_PCT = 103


def cell_frame(shards: Iterable[Shard], wrong: WrongShards | None = None) -> pd.DataFrame:
    """A row a cell. It has the fields of `MeasuredCell`, the rates, and in `cell` the record itself."""
    records = measured_cells(shards, wrong)
    names = [field.name for field in fields(MeasuredCell)]
    cells = pd.DataFrame([vars(record) for record in records], columns=names).astype(_TYPES)
    cells["gbps"] = cells["bytes"] / cells["median_s"] / 1e9
    cells["gflops"] = cells["flops"] / cells["median_s"] / 1e9
    cells["roof_pct"] = share_of_roof(cells)
    above = cells["roof_pct"] > _ABOVE_ROOF_PCT
    cells.loc[above, "flags"] = ("above_roof;" + cells.loc[above, "flags"]).str.rstrip(";")
    for row in cells.index[above]:
        records[row] = replace(records[row], flags=cells["flags"][row])
    return cells.assign(cell=pd.Series(records, dtype=object))


def records(cells: pd.DataFrame) -> list[MeasuredCell]:
    """The typed rows of a `cell_frame`, or of a part of one."""
    return list(cells["cell"])


def without_twins(rows: pd.DataFrame) -> pd.DataFrame:
    """Where switches change nothing, a twin would give its variant a second chance to be the best."""
    return rows.loc[[not name.endswith(NO_SWITCHES) for name in rows["variant"]]]


def main_slice(cells: pd.DataFrame, *, all_cores: bool = False) -> pd.DataFrame:
    """What a figure shows of a grid that has more axes: the kernel timer if it ran, and the most cores."""
    for timing in ("kernel", "external", "graph"):
        if (cells["timing"] == timing).any():
            cells = cells[cells["timing"] == timing]
    if cells["cores"].notna().any() and not all_cores:
        cells = cells[cells["cores"] == cells["cores"].max()]
    return cells


def csv_table(cells: pd.DataFrame) -> pd.DataFrame:
    """A `cell_frame` as cells.csv has it."""
    as_json = {
        name: [canonical_json(value) if value else "" for value in cells[name]]
        for name in ("params", "tuning")
    }
    return cells.assign(**as_json)[CSV_COLUMNS]
