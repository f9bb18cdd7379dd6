"""The headline: a subject's best variant against the fastest baseline, at each algorithm's largest size."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics import interval
from kernelsweep.analysis.tables import each_row
from kernelsweep.analysis.wording import Names, interval_name, percent_text
from kernelsweep.core.text import plural
from kernelsweep.studies.speedup.tables import BEST, best_speedups, geometric_mean, speedups, summary

PLAIN = "plain"
SLICE = ["device", "backend", "timing", "width"]
_COLUMNS = [
    *(*SLICE, "algorithms", "headline_pct", "ci_low_pct", "ci_high_pct", "plain_pct"),
    *("lowest_algorithm", "lowest_pct", "highest_algorithm", "highest_pct", "flagged", "interval_text"),
]


@lru_cache(maxsize=1)
def ratios(results: Results) -> pd.DataFrame:
    """The rows of `speedup.csv` on the most cores. The headline takes `is_best` and `is_largest`."""
    rows, cells = speedups(results), results.cells.set_index("shard")
    rows = rows.assign(
        is_best=rows.index.isin(best_speedups(results).index),
        time_s=rows["shard"].map(cells["median_s"]),
        repeats=np.minimum(rows["shard"].map(cells["repeats"]), rows["baseline_shard"].map(cells["repeats"])),
    )
    work, cores = [rows[name] for name in (*SLICE, "algorithm", "case")], rows["cores"].fillna(0)
    rows = rows[cores == cores.groupby(work).transform("max")]
    largest = rows.groupby([*SLICE, "algorithm", "case"])["size"].transform("max")
    return rows.assign(is_largest=rows["size"] == largest)


def slices(results: Results) -> Iterator[pd.DataFrame]:
    """The ratios of each device, subject, timer and width; those with the most algorithms first."""
    groups = (rows for _, rows in ratios(results).groupby(SLICE))
    yield from sorted(groups, key=lambda rows: (-rows["algorithm"].nunique(), *_preference(rows)))


def _preference(rows: pd.DataFrame) -> tuple[int, bool]:
    return rows["width"].iloc[0], rows["timing"].iloc[0] != "kernel"


def headline_slices(results: Results) -> list[pd.DataFrame]:
    """For each device and subject, the narrowest width, under the kernel timer where it has one."""
    chosen: dict[tuple[str, str], pd.DataFrame] = {}
    for rows in sorted(slices(results), key=_preference):
        chosen.setdefault((rows["device"].iloc[0], rows["backend"].iloc[0]), rows)
    return sorted(chosen.values(), key=lambda rows: -rows["algorithm"].nunique())


def at_largest(rows: pd.DataFrame, variant: str) -> pd.DataFrame:
    return rows[rows["is_largest"] & (rows["is_best"] if variant == BEST else rows["variant"] == variant)]


def mean_of(rows: pd.DataFrame) -> dict[str, Any]:
    """The geometric mean with its interval. Each algorithm counts once, however many cases it has."""
    groups = [group for _, group in rows.groupby("algorithm")]
    draws = np.mean([np.mean(list(group["log_draws"]), axis=0) for group in groups], axis=0)
    low, high = interval(100 * np.exp(draws))
    value = geometric_mean([geometric_mean(group["speedup_pct"]) for group in groups])
    return {"value": value, "low": low, "high": high, "flagged": int((rows["flags"] != "").sum())}


def plain_of_all(rows: pd.DataFrame) -> pd.DataFrame:
    """The plain rows, if they are of the same work as the best ones and are not all there is."""
    plain, best = at_largest(rows, PLAIN), at_largest(rows, BEST)
    return plain if len(plain) == len(best) and (rows["variant"] != PLAIN).any() else plain[:0]


def conditions(rows: pd.DataFrame) -> str:
    cores = sorted(set(rows["cores"].dropna()))
    threads = f", {plural(cores[0], 'core')}" if len(cores) == 1 else ""
    return f"float{rows['width'].iloc[0]}, {rows['timing'].iloc[0]} timer{threads}"


def headline_of(rows: pd.DataFrame) -> dict[str, Any]:
    best, plain = at_largest(rows, BEST), plain_of_all(rows)
    mean, each = mean_of(best), best.groupby("algorithm")["speedup_pct"].agg(geometric_mean)
    values = [len(each), mean["value"], mean["low"], mean["high"]]
    values += [mean_of(plain)["value"] if len(plain) else np.nan]
    values += [each.idxmin(), each.min(), each.idxmax(), each.max(), mean["flagged"]]
    return dict(zip(_COLUMNS, [*rows[SLICE].iloc[0], *values, interval_name(best["repeats"])], strict=True))


def headlines(results: Results) -> pd.DataFrame:
    return pd.DataFrame([headline_of(rows) for rows in headline_slices(results)], columns=_COLUMNS)


def findings(results: Results) -> list[str]:
    names, sentences = Names(results), []
    for row in each_row(headlines(results)):
        sentence = (
            f"On {names(row.device)}, the best {names.backend(row.backend)} variant reaches "
            f"{percent_text(row.headline_pct)}% of the fastest baseline's speed (float{row.width}, "
            f"{row.timing} timer, geometric mean over {plural(row.algorithms, 'algorithm')}, "
            "each at its largest size)"
        )
        if row.algorithms > 1:
            sentence += (
                f", from {percent_text(row.lowest_pct)}% on {names.algorithm(row.lowest_algorithm)} "
                f"to {percent_text(row.highest_pct)}% on {names.algorithm(row.highest_algorithm)}"
            )
        plain = f"; the plain one reaches {percent_text(row.plain_pct)}%" if pd.notna(row.plain_pct) else ""
        sentences.append(f"{sentence}{plain}.")
    return sentences


def page_columns(results: Results) -> dict[str, dict[str, list[Any]]]:
    key = [*SLICE, "algorithm", "variant"]
    both = pd.concat([speedups(results), best_speedups(results).assign(variant=BEST)])
    behind = {values: list(rows["shard"]) for values, rows in both.groupby(key)}
    return {
        "speedup_summary.csv": {"sums_up": [behind[tuple(row)] for row in each_row(summary(results)[key])]},
        "speedup_headline.csv": {
            "sums_up": [list(at_largest(rows, BEST)["shard"]) for rows in headline_slices(results)]
        },
    }
