"""The table of a comparison: a ratio, an interval and a verdict for each cell."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics.between_runs import (
    interference,
    is_disturbed,
    margins,
    own_spread,
    repeat_steps,
)
from kernelsweep.analysis.statistics.ratio import Ratio
from kernelsweep.commands.compare.matching import Pair, by_work, has_series, match_works
from kernelsweep.commands.compare.provenance import Difference, differences, is_unchanged, provenance_table
from kernelsweep.core.cell import AXES
from kernelsweep.core.dtypes import FLOATS
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import canonical_json
from kernelsweep.core.text import joined_flags, plural

JUDGED = ("slower", "faster", "same", "inconclusive")
BROKEN, NOT_COMPARED = "broken", "not compared"
SAME_SHARDS = "both runs hold the same measurement"
COLUMNS = [
    *AXES,
    *("params", "verdict", "ratio", "ci_low", "ci_high", "a_s", "b_s", "noise_pct", "drift", "witnesses"),
    *("note", "flags", "differs", "timer", "device_a", "device_b", "shard_a", "shard_b", "interval"),
    *("toolchain", "dtype"),
]
# B's own time, for services that follow a cell over many runs. Its `name` is the same in any grid.
_TRACKED = ["name", "median_b_s", "low_b_s", "high_b_s"]


@dataclass(frozen=True)
class Comparison:
    """`cells` has `COLUMNS`, `_TRACKED` and a short `label`. `ratio` is B's time over A's."""

    cells: pd.DataFrame
    provenance: pd.DataFrame

    def with_verdict(self, *verdicts: str) -> pd.DataFrame:
        return self.cells[self.cells["verdict"].isin(verdicts)]


def no_comparison() -> Comparison:
    return Comparison(pd.DataFrame(columns=[*COLUMNS, *_TRACKED, "label"]), provenance_table([]))


def verdict(ratio: Ratio, tolerance_pct: float) -> str:
    band = 1 + tolerance_pct / 100
    if ratio.low > 1 and ratio.value > band:
        return "slower"
    if ratio.high < 1 and ratio.value < 1 / band:
        return "faster"
    return "same" if 1 / band <= ratio.low and ratio.high <= band else "inconclusive"


def _obstacle(a: Any, b: Any) -> str:
    """Why the two cells have no ratio; empty if they have one."""
    if b is None or (a is None and b.status not in ("wrong", "failed")):
        return f"only in {'A' if b is None else 'B'}"
    for side, cell in (("B", b), ("A", a)):
        if cell.status != "ok":
            return f"{cell.status} in {side}: {cell.reason}"
        if not cell.median_s > 0:
            return f"no time in {side}"
    if a.timer != b.timer:
        return f"times from different timers are never divided ({a.timer} in A, {b.timer} in B)"
    return ""


def _identity(a: Any, b: Any) -> dict[str, Any]:
    cell = b if a is None else a
    row = {axis: cell.shards[0][axis] for axis in (*AXES, "toolchain")}
    row |= {
        "params": canonical_json(cell.params) if cell.params else "",
        "dtype": cell.cell.dtype,
        "note": "",
        "name": cell.cell.label(),
    }
    if b is not None and b.status == "ok" and b.median_s > 0:
        row |= {"median_b_s": b.median_s, "low_b_s": b.ci_low_s, "high_b_s": b.ci_high_s}
    for side, each in (("a", a), ("b", b)):
        if each is not None:
            row |= {f"device_{side}": each.device, f"shard_{side}": each.shard}
    return row


def _measured(a: Any, b: Any, found: list[Difference]) -> dict[str, Any]:
    # A device test sizes its work by the device, so B's time is that for A's work.
    b_s = b.median_s * (a.items / b.items if has_series(a) else 1)
    row = {"a_s": a.median_s, "b_s": b_s, "ratio": b_s / a.median_s, "timer": a.timer}
    row["flags"] = joined_flags(a.flags, b.flags)
    row["differs"] = ";".join(name for name, _, _ in found)
    return row


def _evidence(a: Any, b: Any, found: list[Difference]) -> dict[str, Any]:
    in_a, in_b = ({shard["checksum"] for shard in cell.shards} for cell in (a, b))
    if in_a == in_b:
        return {"verdict": "same", "note": SAME_SHARDS, "ci_low": 1.0, "ci_high": 1.0}
    return {
        "own_spread": own_spread(a.cell, b.cell),
        "repeat_steps": repeat_steps(a.cell, b.cell),
        "unchanged": is_unchanged(found) and not in_a & in_b,
        "disturbed": is_disturbed(a.cell) or is_disturbed(b.cell),
        "added_to_a": interference(a.cell),
        "added_to_b": interference(b.cell),
        "repeats": min(a.repeats, b.repeats),
    }


def claim(count: int) -> str:
    return f"95% for {plural(count, 'ratio')} at once"


def _judged(ratios: pd.DataFrame, tolerance_pct: float, noise_pct: float | None) -> pd.DataFrame:
    ratios = ratios.astype({"unchanged": bool, "disturbed": bool}).assign(log_ratio=np.log(ratios["ratio"]))
    ratios = ratios.drop(columns=["drift", "noise_pct", "witnesses"]).join(margins(ratios, noise_pct))
    log, margin = ratios["log_ratio"], ratios["margin"]
    drift = np.log(ratios["drift"])  # a cell may have shared the machine's drift, or not
    low = np.exp(log - margin - np.maximum(drift, 0) - ratios["added_to_b"])
    high = np.exp(log + margin - np.minimum(drift, 0) + ratios["added_to_a"])
    verdicts = [verdict(Ratio(*each), tolerance_pct) for each in zip(ratios["ratio"], low, high, strict=True)]
    condition = ", if the noise is as assumed" if (ratios["witnesses"] == 0).any() else ""
    return ratios.assign(verdict=verdicts, ci_low=low, ci_high=high, interval=claim(len(ratios)) + condition)


def _labels(cells: pd.DataFrame) -> list[str]:
    """The algorithm and back end, and whichever other axes tell the cells apart."""
    forms = {"size": "n={}", "width": "{}-bit", "cores": "cores={}"}
    axes = (*AXES[1:], "dtype", "toolchain")
    cells = cells.assign(dtype=cells["dtype"].replace(list(FLOATS.values()), ""))  # their widths name them
    named = [axis for axis in axes if axis in ("algorithm", "backend") or cells[axis].nunique() > 1]
    labels = pd.Series(
        " ".join(
            forms.get(axis, "{}").format(value)
            for axis, value in zip(named, row, strict=True)
            if pd.notna(value) and value != ""
        )
        for row in cells[named].itertuples(index=False)
    )
    for more in ("params", "device_a"):
        labels = labels.mask(
            labels.duplicated(keep=False), (labels + " " + cells[more].astype(object).fillna("")).str.strip()
        )
    return list(labels)


def _refuse_without_ratios(pairs: list[Pair], cells: pd.DataFrame) -> None:
    if cells["ratio"].notna().any() or (cells["verdict"] == BROKEN).any():
        return
    causes = [f"{count:,} {note}" for note, count in cells["note"].value_counts().head(3).items()]
    timings = [{pair[side].timing for pair in pairs if pair[side] is not None} for side in (0, 1)]
    if not timings[0] & timings[1]:
        causes = ["one has timing=external and the other timing=kernel, and timers are never mixed"]
    raise UserError(f"the runs have no cell to compare: {'; '.join(causes)}")


def tabulate(
    pairs: list[Pair], evidence: Callable[[Any, Any, list[Difference]], dict[str, Any]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each pair, with `evidence` for those that have a ratio; and the table of provenance."""
    rows, provenance = [], []
    for in_a, in_b in pairs:
        row = _identity(in_a, in_b)
        both_ran = all(cell is not None and cell.status != "skipped" for cell in (in_a, in_b))
        provenance.append(differences(in_a, in_b) if both_ran else [])
        if obstacle := _obstacle(in_a, in_b):
            broke = in_b is not None and in_b.status in ("wrong", "failed")
            broke = broke and (in_a is None or in_a.status == "ok")
            rows.append(row | {"verdict": BROKEN if broke else NOT_COMPARED, "note": obstacle})
        else:
            rows.append(row | _measured(in_a, in_b, provenance[-1]) | evidence(in_a, in_b, provenance[-1]))
    cells = pd.DataFrame(rows)
    cells = cells.reindex(columns=list(dict.fromkeys([*COLUMNS, *_TRACKED, *cells.columns])))
    return cells, provenance_table(provenance)


def in_order(cells: pd.DataFrame) -> pd.DataFrame:
    cells = cells[[*COLUMNS, *_TRACKED]].astype(dict.fromkeys(("width", "cores", "witnesses"), "Int64"))
    cells = cells.sort_values([*AXES, "dtype", "toolchain", "params"], kind="stable", ignore_index=True)
    devices = cells["device_b"].astype(object).fillna(cells["device_a"])
    names = cells["name"].mask(cells["name"].duplicated(keep=False), cells["name"] + " on " + devices)
    return cells.assign(label=_labels(cells), name=names)


def compare_pairs(pairs: list[Pair], tolerance_pct: float, noise_pct: float | None = None) -> Comparison:
    cells, provenance = tabulate(pairs, _evidence)
    undecided = cells["verdict"].isna()
    if undecided.any():
        cells = pd.concat([cells[~undecided], _judged(cells[undecided], tolerance_pct, noise_pct)])
    return Comparison(in_order(cells), provenance)


def compare(a: Results, b: Results, tolerance_pct: float, noise_pct: float | None = None) -> Comparison:
    pairs = match_works(by_work(a), by_work(b))
    comparison = compare_pairs(pairs, tolerance_pct, noise_pct)
    _refuse_without_ratios(pairs, comparison.cells)
    return comparison
