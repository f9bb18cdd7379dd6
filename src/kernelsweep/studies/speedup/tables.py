"""Each subject against its baselines: per cell, and per algorithm."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics import interval, weakest
from kernelsweep.analysis.tables import distinct, each_row, joined_flags, markdown_table, write_csv
from kernelsweep.core.sides import Selector, Sides
from kernelsweep.core.text import markdown_safe, slug
from kernelsweep.studies.shared.twins import without_twins
from kernelsweep.studies.speedup.pairing import why_no_ratio

BEST = "best"
WORK = ["algorithm", "case", "axes"]
# Both sides of a ratio agree on all of these.
POINT = ["device", *WORK, "size", "timing", "timer", "width", "dtype", "cores"]
# What a headline, a panel or a LaTeX table is of. `against` is empty unless the baselines are kept apart.
SLICE = ["device", "subject", "against", "timing", "width", "dtype"]
COLUMNS = [
    *("algorithm", "case", "backend", "variant", "size", "timing", "width", "cores", "baseline"),
    *("baseline_variant", "baseline_s", "taichi_s", "speedup_pct", "ci_low_pct", "ci_high_pct"),
    *("device", "flags", "shard", "baseline_shard", "interval"),
    *("subject_s", "subject", "against", "toolchain", "baseline_toolchain", "axes", "dtype"),
    *("notes", "baseline_notes"),
]
_GROUP = ["device", "backend", "timing", "width", "algorithm", "variant"]
_FIGURES = ["cells", "geomean_pct", "ci_low_pct", "ci_high_pct", "mean_pct", "flagged", "interval"]
_FURTHER = ["subject", "against", "axes", "dtype"]


def _rivals(subject: Any, baselines: list[Any], sides: Sides) -> Iterator[tuple[str, Any]]:
    """The fastest of `baselines`, which are in that order, or the fastest of each."""
    usable = [each for each in baselines if sides.can_divide(subject.backend, each.backend, subject.timing)]

    def code(cell: Any) -> tuple[str, ...]:
        return sides.traits(cell.backend)["family"], cell.variant, cell.toolchain

    # One kernel under two launchers would have two chances to be the fastest, or be its own baseline.
    alike = [each for each in usable if sides.can_divide(subject.backend, each.backend, "external")]
    shards, codes = {each.shard for each in alike}, set(map(code, alike))
    fastest: dict[str, Any] = {}
    for each in usable:
        is_itself = code(each) == code(subject) and all(
            named.name != each.backend for named in sides.baselines
        )
        if each.shard in shards or not (code(each) in codes or is_itself):
            fastest.setdefault(each.side.name if sides.apart else "", each)
    yield from fastest.items()


def _pairs(cells: pd.DataFrame, sides: Sides) -> Iterator[tuple[Any, str, Any]]:
    """Each cell of a subject with each of its baselines."""
    found: list[Any] = list(map(sides.of, cells["backend"], cells["variant"], cells["toolchain"]))
    cells = cells.assign(side=found, point=cells.groupby(POINT, dropna=False).ngroup()).dropna(subset="side")
    baselines: dict[int, list[Any]] = {}
    for cell in each_row(cells.sort_values("median_s", kind="stable")):
        if cell.side.role == "baseline":
            baselines.setdefault(cell.point, []).append(cell)
    for cell in each_row(cells):
        if cell.side.role == "subject":
            yield from ((cell, *rival) for rival in _rivals(cell, baselines.get(cell.point, []), sides))


def ratio_table(results: Results, cells: pd.DataFrame) -> pd.DataFrame:
    """`COLUMNS` and a few more; `log_draws` are plausible values of each ratio's logarithm."""
    rows = []
    for cell, against, baseline in _pairs(cells, results.sides):
        ratio, draws = results.ratio(baseline, cell)
        low, high = interval(draws)
        row = {
            name: getattr(cell, name)
            for name in (*POINT, "backend", "variant", "toolchain", "shard", "notes")
        }
        row |= {
            f"baseline_{name}": getattr(baseline, name) for name in ("variant", "toolchain", "shard", "notes")
        }
        row |= {
            "baseline": baseline.backend,
            "baseline_s": baseline.median_s,
            "baseline_side": baseline.side.name,
        }
        row |= {"subject": cell.side.name, "against": against, "rank": cell.side.rank}
        row |= dict.fromkeys(("subject_s", "taichi_s"), cell.median_s)  # the second is the released name
        row |= {"speedup_pct": 100 * ratio, "ci_low_pct": 100 * low, "ci_high_pct": 100 * high}
        row |= {
            "interval": weakest((cell.interval, baseline.interval)),
            "flags": joined_flags(cell.flags, baseline.flags),
        }
        rows.append(row | {"log_draws": np.log(draws), "repeats": min(cell.repeats, baseline.repeats)})
    table = pd.DataFrame(rows, columns=[*COLUMNS, "log_draws", "repeats", "rank", "baseline_side"])
    order = [*COLUMNS[:2], "axes", *COLUMNS[2:8], "toolchain", "against"]
    return table.astype({"width": "Int64", "cores": "Int64"}).sort_values(
        order, kind="stable", ignore_index=True
    )


@lru_cache(maxsize=1)
def speedups(results: Results) -> pd.DataFrame:
    return ratio_table(results, results.ok("speedup"))


def fastest(rows: pd.DataFrame) -> pd.DataFrame:
    """Of each subject's rows at each point."""
    return (
        rows.sort_values("subject_s", kind="stable")
        .drop_duplicates([*SLICE, *WORK, "size", "cores"])
        .sort_index()
    )


def best_speedups(results: Results) -> pd.DataFrame:
    return fastest(without_twins(speedups(results)))


def no_ratio(results: Results) -> str:
    """The sentence for a run that has none."""
    built = {Selector(cell.backend, cell.variant, cell.toolchain) for cell in each_row(results.ok("speedup"))}
    return f"This run has no speedup: {why_no_ratio(built, results.sides)}."


def geometric_mean(values: Any) -> float:
    return float(np.exp(np.log(np.asarray(values, float)).mean()))


@lru_cache(maxsize=2)
def summary(results: Results, *, by_case: bool = False) -> pd.DataFrame:
    """Over sizes, core counts and the `cases`, and never over an axis. `shards` are a row's cells.

    The interval is that of measuring these cells.
    """
    best = best_speedups(results)
    best = best.loc[["/" not in name for name in best["subject"]]]  # one that names its variant has no other
    both = pd.concat([speedups(results), best.assign(variant=BEST)])
    key, rows = [*_GROUP, *_FURTHER, *["case"] * by_case], []
    for values, group in both.groupby(key):
        low, high = interval(100 * np.exp(np.mean(list(group["log_draws"]), axis=0)))
        percentages, flagged = group["speedup_pct"], int((group["flags"] != "").sum())
        figures = [len(group), geometric_mean(percentages), low, high, percentages.mean(), flagged]
        cases = ";".join(sorted(set(group["case"])))
        rows.append([*values, *figures, weakest(group["interval"]), cases, list(group["shard"])])
    table = pd.DataFrame(rows, columns=[*key, *_FIGURES, "cases", "shards"])
    if by_case:
        return table[
            [*_GROUP[:-1], "case", "axes", "variant", *_FIGURES, "subject", "against", "dtype", "shards"]
        ]
    return table[[*_GROUP, *_FIGURES, *_FURTHER, "cases", "shards"]]


def _markdown(results: Results) -> str:
    table = summary(results, by_case=True).drop(columns=["shards", "width"])
    if table.empty:
        return f"{markdown_safe(no_ratio(results))}\n"
    table = table.assign(backend=table.pop("subject"))
    headings = {
        "backend": "subject",
        "geomean_pct": "geomean %",
        "ci_low_pct": "low %",
        "ci_high_pct": "high %",
        "mean_pct": "mean %",
    }
    unused = [name for name in ("case", "axes", "against") if not distinct(table[name])]
    return markdown_table(table.drop(columns=unused).rename(columns=headings))


def write_tables(results: Results, folder: Path) -> None:
    tables = folder / "tables"
    write_csv(speedups(results)[COLUMNS], tables / "speedup.csv")
    write_csv(summary(results).drop(columns="shards"), tables / "speedup_summary.csv")
    write_csv(summary(results, by_case=True).drop(columns="shards"), tables / "speedup_by_case.csv")
    (tables / "speedup_summary.md").write_text(_markdown(results), encoding="utf-8")
    # An algorithm's pictures, such as the path tracer's: the largest size of each variant.
    for cell in each_row(results.ok("speedup").sort_values(["size", "shard"])):
        for name, content in cell.shards[0]["artifacts"].items():
            (folder / "images").mkdir(exist_ok=True)
            (folder / "images" / artifact_name(cell, name)).write_bytes(content)


def artifact_name(cell: Any, name: str) -> str:
    return f"{slug(f'{cell.algorithm}-{cell.build}-{cell.axes}')}.{slug(Path(name).suffix)}"
