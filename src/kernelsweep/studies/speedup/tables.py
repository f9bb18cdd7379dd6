"""Each subject against its baselines: per cell, and per algorithm."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

import pandas as pd

from kernelsweep.analysis.cells import records, without_twins
from kernelsweep.analysis.measured import MeasuredCell
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics.ratio import Ratio
from kernelsweep.analysis.tables import distinct, markdown_table, write_csv
from kernelsweep.core.sides import Side, Sides
from kernelsweep.core.text import markdown_safe, slug
from kernelsweep.studies.speedup.question import why_no_ratio

BEST = "best"
WORK = ["algorithm", "case", "axes"]
# Both sides of a ratio agree on all of these.
POINT = ["device", *WORK, "size", "timing", "timer", "width", "dtype", "cores"]
# What a headline, a panel or a LaTeX table is of. `against` is empty unless the baselines are kept apart.
SLICE = ["device", "subject", "against", "timing", "width", "dtype"]
COLUMNS = [
    *("algorithm", "case", "backend", "variant", "size", "timing", "width", "cores", "baseline"),
    *("baseline_variant", "baseline_s", "subject_s", "speedup_pct", "ci_low_pct", "ci_high_pct"),
    *("device", "flags", "shard", "baseline_shard", "interval"),
    *("subject", "against", "toolchain", "baseline_toolchain", "axes", "dtype"),
    *("notes", "baseline_notes"),
]
_GROUP = ["device", "backend", "timing", "width", "algorithm", "variant"]
_FIGURES = ["cells", "geomean_pct", "ci_low_pct", "ci_high_pct", "mean_pct", "flagged", "interval"]
_NOT_IN_FILES = ["shards", "ratio"]
_FURTHER = ["subject", "against", "axes", "dtype"]


def _side(cell: MeasuredCell, sides: Sides) -> Side:
    side = sides.of(cell)
    assert side
    return side


def _rivals(subject: MeasuredCell, baselines: list[MeasuredCell], sides: Sides) -> dict[str, MeasuredCell]:
    """The fastest of `baselines`, which are in that order, or the fastest of each by its name."""
    usable = [each for each in baselines if sides.can_divide(subject.backend, each.backend, subject.timing)]

    def code(cell: MeasuredCell) -> tuple[str, ...]:
        return sides.traits(cell.backend)["family"], cell.variant, cell.toolchain

    # One kernel under two launchers would have two chances to be the fastest, or be its own baseline.
    alike = [each for each in usable if sides.can_divide(subject.backend, each.backend, "external")]
    shards, codes = {each.shard for each in alike}, set(map(code, alike))
    fastest: dict[str, MeasuredCell] = {}
    for each in usable:
        is_named = any(named.name == each.backend for named in sides.baselines)
        is_itself = code(each) == code(subject) and not is_named
        if each.shard in shards or not (code(each) in codes or is_itself):
            fastest.setdefault(_side(each, sides).name if sides.apart else "", each)
    return fastest


def by_point(cells: Iterable[MeasuredCell], *more: str) -> Iterator[list[MeasuredCell]]:
    """The cells that agree on `POINT` and on `more`, each group from the fastest down."""
    groups: dict[tuple[object, ...], list[MeasuredCell]] = {}
    for cell in cells:
        groups.setdefault(tuple(cell.columns(*POINT, *more).values()), []).append(cell)
    for group in groups.values():
        yield sorted(group, key=lambda cell: cell.median_s)


def _ratio_row(
    subject: MeasuredCell, baseline: MeasuredCell, against: str, sides: Sides
) -> dict[str, object]:
    named = ("variant", "toolchain", "shard", "notes")
    return {
        **subject.columns(*POINT, *named, "backend"),
        **{f"baseline_{name}": value for name, value in baseline.columns(*named).items()},
        **Ratio.between(baseline, subject).columns("speedup_pct", "ci_low_pct", "ci_high_pct", scale=100),
        "subject": _side(subject, sides).name,
        "subject_s": subject.median_s,
        "rank": _side(subject, sides).rank,
        "baseline": baseline.backend,
        "baseline_s": baseline.median_s,
        "baseline_side": _side(baseline, sides).name,
        "against": against,
        "cell": subject,
    }


def ratio_table(results: Results, cells: pd.DataFrame) -> pd.DataFrame:
    """Each cell of a subject with each of its baselines, in `COLUMNS` and a few more."""
    sides, rows = results.sides, []
    for point in by_point(records(cells)):
        baselines = [cell for cell in point if sides.role(cell) == "baseline"]
        for subject in (cell for cell in point if sides.role(cell) == "subject"):
            for against, baseline in _rivals(subject, baselines, sides).items():
                rows.append(_ratio_row(subject, baseline, against, sides))
    table = pd.DataFrame(rows, columns=[*COLUMNS, "ratio", "repeats", "rank", "baseline_side", "cell"])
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
    return f"This run has no speedup: {why_no_ratio(records(results.ok('speedup')), results.sides)}."


def count_flagged(rows: pd.DataFrame) -> int:
    return int((rows["flags"] != "").sum())


def name_of_best(results: Results) -> str:
    """In a summary, where it must not be averaged with a variant that its author has called best."""
    return f"{BEST} of all" if (speedups(results)["variant"] == BEST).any() else BEST


@lru_cache(maxsize=2)
def summary(results: Results, *, by_case: bool = False) -> pd.DataFrame:
    """Over sizes, core counts and the `cases`, and never over an axis. `shards` are a row's cells.

    The interval is that of measuring these cells.
    """
    best = best_speedups(results)
    best = best.loc[["/" not in name for name in best["subject"]]]  # one that names its variant has no other
    both = pd.concat([speedups(results), best.assign(variant=name_of_best(results))])
    key, rows = [*_GROUP, *_FURTHER], []
    if by_case:
        key.append("case")
    for values, group in both.groupby(key):
        rows.append(
            dict(zip(key, values, strict=True))
            | Ratio.mean(group["ratio"]).columns("geomean_pct", "ci_low_pct", "ci_high_pct", scale=100)
            | {"cells": len(group), "mean_pct": group["speedup_pct"].mean(), "flagged": count_flagged(group)}
            | {"cases": ";".join(sorted(set(group["case"]))), "shards": list(group["shard"])}
        )
    table = pd.DataFrame(rows, columns=[*key, *_FIGURES, "cases", "shards", "ratio"])
    if by_case:
        return table[
            [
                *_GROUP[:-1],
                "case",
                "axes",
                "variant",
                *_FIGURES,
                "subject",
                "against",
                "dtype",
                *_NOT_IN_FILES,
            ]
        ]
    return table[[*_GROUP, *_FIGURES, *_FURTHER, "cases", *_NOT_IN_FILES]]


def _markdown(results: Results) -> str:
    table = summary(results, by_case=True).drop(columns=[*_NOT_IN_FILES, "width"])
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
    write_csv(summary(results).drop(columns=_NOT_IN_FILES), tables / "speedup_summary.csv")
    write_csv(summary(results, by_case=True).drop(columns=_NOT_IN_FILES), tables / "speedup_by_case.csv")
    (tables / "speedup_summary.md").write_text(_markdown(results), encoding="utf-8")
    # An algorithm's pictures, such as the path tracer's: the largest size of each variant.
    for cell in records(results.ok("speedup").sort_values(["size", "shard"])):
        for name, content in cell.shards[0]["artifacts"].items():
            (folder / "images").mkdir(exist_ok=True)
            (folder / "images" / artifact_name(cell, name)).write_bytes(content)


def artifact_name(cell: MeasuredCell, name: str) -> str:
    return f"{slug(f'{cell.algorithm}-{cell.build}-{cell.axes}')}.{slug(Path(name).suffix)}"
