"""Each subject against the fastest baseline: per cell, and per algorithm."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics import interval, weakest
from kernelsweep.analysis.tables import each_row, markdown_table, write_csv
from kernelsweep.core.text import slug

BEST = "best"
# Both sides of a ratio agree on all of these.
_SAME = ["device", "algorithm", "case", "size", "timing", "timer", "width", "cores"]
_COLUMNS = [
    *("algorithm", "case", "backend", "variant", "size", "timing", "width", "cores", "baseline"),
    *("baseline_variant", "baseline_s", "taichi_s", "speedup_pct", "ci_low_pct", "ci_high_pct"),
    *("device", "flags", "shard", "baseline_shard", "interval"),
]
_GROUP = ["device", "backend", "timing", "width", "algorithm", "variant"]
_SUMMARY_COLUMNS = [
    *_GROUP,
    *("cells", "geomean_pct", "ci_low_pct", "ci_high_pct", "mean_pct", "flagged", "interval"),
]


def _pairs(results: Results) -> Iterator[tuple[Any, Any]]:
    """Each cell of a subject that has a baseline, with that baseline."""
    cells = results.ok("speedup")
    keys = cells.groupby(_SAME, dropna=False).ngroup()
    roles = cells["backend"].map(results.roles)
    subject = roles == "subject"
    slowest_first = cells[roles == "baseline"].sort_values("median_s", ascending=False)
    fastest = dict(zip(keys[slowest_first.index], slowest_first.itertuples(), strict=True))
    for key, cell in zip(keys[subject], cells[subject].itertuples(), strict=True):
        if key in fastest:
            yield cell, fastest[key]


@lru_cache(maxsize=1)
def speedups(results: Results) -> pd.DataFrame:
    """The columns of `speedup.csv`, and `log_draws`: plausible values of each ratio's logarithm."""
    rows = []
    for cell, baseline in _pairs(results):
        ratio, draws = results.ratio(baseline, cell)
        low, high = interval(draws)
        row = {name: getattr(cell, name) for name in (*_SAME, "backend", "variant", "shard")}
        row |= {
            "baseline": baseline.backend,
            "baseline_variant": baseline.variant,
            "baseline_shard": baseline.shard,
        }
        row |= {"baseline_s": baseline.median_s, "taichi_s": cell.median_s, "log_draws": np.log(draws)}
        row |= {"speedup_pct": 100 * ratio, "ci_low_pct": 100 * low}
        row["interval"] = weakest((cell.interval, baseline.interval))
        flags = set(f"{cell.flags};{baseline.flags}".split(";")) - {""}
        rows.append(row | {"ci_high_pct": 100 * high, "flags": ";".join(sorted(flags))})
    table = pd.DataFrame(rows, columns=[*_COLUMNS, "log_draws"]).astype({"width": "Int64", "cores": "Int64"})
    return table.sort_values(_COLUMNS[:8], kind="stable", ignore_index=True)


def best_speedups(results: Results) -> pd.DataFrame:
    """The fastest variant of each back end at each point."""
    point = ["device", "algorithm", "case", "backend", "size", "timing", "width", "cores"]
    return speedups(results).sort_values("taichi_s", kind="stable").drop_duplicates(point).sort_index()


def geometric_mean(values: Any) -> float:
    return float(np.exp(np.log(np.asarray(values, float)).mean()))


@lru_cache(maxsize=1)
def summary(results: Results) -> pd.DataFrame:
    """Over an algorithm's sizes, cases and core counts. The interval is that of measuring these cells."""
    both = pd.concat([speedups(results), best_speedups(results).assign(variant=BEST)])
    rows = []
    for key, group in both.groupby(_GROUP):
        low, high = interval(100 * np.exp(np.mean(list(group["log_draws"]), axis=0)))
        percentages, flagged = group["speedup_pct"], int((group["flags"] != "").sum())
        figures = [geometric_mean(percentages), low, high, percentages.mean()]
        rows.append([*key, len(group), *figures, flagged, weakest(group["interval"])])
    return pd.DataFrame(rows, columns=_SUMMARY_COLUMNS)


def write_tables(results: Results, folder: Path) -> None:
    tables = folder / "tables"
    write_csv(speedups(results)[_COLUMNS], tables / "speedup.csv")
    write_csv(summary(results), tables / "speedup_summary.csv")
    headings = {
        "geomean_pct": "geomean %",
        "ci_low_pct": "low %",
        "ci_high_pct": "high %",
        "mean_pct": "mean %",
    }
    readable = summary(results).rename(columns=headings)
    (tables / "speedup_summary.md").write_text(markdown_table(readable), encoding="utf-8")
    # An algorithm's pictures, such as the path tracer's: the largest size of each variant.
    for cell in each_row(results.ok("speedup").sort_values(["size", "shard"])):
        for name, content in cell.shards[0]["artifacts"].items():
            (folder / "images").mkdir(exist_ok=True)
            (folder / "images" / artifact_name(cell, name)).write_bytes(content)


def artifact_name(cell: Any, name: str) -> str:
    return f"{slug(f'{cell.algorithm}-{cell.backend}')}.{slug(Path(name).suffix)}"
