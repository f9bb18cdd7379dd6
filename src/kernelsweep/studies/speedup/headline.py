"""The headline: a subject's best variant against its baseline, at each algorithm's largest size."""

import statistics
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.cells import without_twins
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics.ratio import Ratio
from kernelsweep.analysis.tables import distinct
from kernelsweep.analysis.wording import interval_of, is_function
from kernelsweep.core.dtypes import type_order
from kernelsweep.core.sides import PLAIN
from kernelsweep.studies.speedup.tables import BEST, SLICE, WORK, best_speedups, count_flagged, speedups

_NAMED_BY = ["device", "backend", "timing", "width", "subject", "against", "dtype"]
_FIGURES = [
    *("algorithms", "headline_pct", "ci_low_pct", "ci_high_pct", "plain_pct"),
    *("lowest_algorithm", "lowest_pct", "highest_algorithm", "highest_pct", "flagged", "interval_text"),
    "notes",
]
COLUMNS = [*_NAMED_BY[:4], *_FIGURES, *_NAMED_BY[4:]]


def on_most_cores(rows: pd.DataFrame) -> pd.DataFrame:
    """These of a table of ratios, with the column `is_largest`."""
    cores = rows["cores"].fillna(0)
    rows = rows[cores == cores.groupby([rows[name] for name in (*SLICE, *WORK)]).transform("max")]
    return rows.assign(is_largest=rows["size"] == rows.groupby([*SLICE, *WORK])["size"].transform("max"))


@lru_cache(maxsize=1)
def ratios(results: Results) -> pd.DataFrame:
    """`speedup.csv` on the most cores, without twins. The headline takes `is_best` and `is_largest`."""
    rows = speedups(results)
    return on_most_cores(without_twins(rows.assign(is_best=rows.index.isin(best_speedups(results).index))))


def _prominence(rows: pd.DataFrame) -> tuple[Any, int]:
    return rows["rank"].iloc[0], -rows["algorithm"].nunique()


def _preference(rows: pd.DataFrame) -> tuple[Any, ...]:
    return type_order(rows["dtype"].iloc[0]), rows["width"].iloc[0], rows["timing"].iloc[0] != "kernel"


def slices(results: Results) -> Iterator[pd.DataFrame]:
    """The ratios of each `SLICE`: the config's leading subject first, then those with the most algorithms."""
    groups = (rows for _, rows in ratios(results).groupby(SLICE))
    yield from sorted(groups, key=lambda rows: (*_prominence(rows), *_preference(rows)))


def in_slice(table: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The part of `table` that is of the same slice as `rows`."""
    return table[(table[SLICE] == rows[SLICE].iloc[0]).all(axis=1)]


def headline_slices(results: Results) -> list[pd.DataFrame]:
    """For each device and subject, the first type, under the kernel timer where it has one.

    A further type has a headline if it brings an algorithm that those before it lack.
    """
    chosen: dict[tuple[str, ...], list[pd.DataFrame]] = {}
    for rows in sorted(slices(results), key=_preference):
        before = chosen.setdefault(tuple(rows[["device", "subject", "against"]].iloc[0]), [])
        types, algorithms = (
            {value for each in before for value in each[name]} for name in ("dtype", "algorithm")
        )
        if rows["dtype"].iloc[0] not in types and set(rows["algorithm"]) - algorithms:
            before.append(rows)
    return sorted((rows for each in chosen.values() for rows in each), key=_prominence)


def at_largest(rows: pd.DataFrame, variant: str) -> pd.DataFrame:
    return rows[rows["is_largest"] & (rows["is_best"] if variant == BEST else rows["variant"] == variant)]


def mean_of(rows: pd.DataFrame) -> Ratio:
    """The geometric mean, in which each algorithm counts once, however many cases it has."""
    return Ratio.mean(rows["ratio"], 1 / rows.groupby("algorithm")["ratio"].transform("size"))


def percent_by_algorithm(rows: pd.DataFrame) -> pd.Series:
    return rows.groupby("algorithm")["speedup_pct"].agg(statistics.geometric_mean)


def with_rivals(rows: pd.DataFrame) -> set[str]:
    """Algorithms in which `best` would hide candidates, or several variants besides plain and a ladder."""
    rivals = [cell for cell in rows["cell"] if cell.variant != PLAIN and "rung" not in cell.details]
    counts = Counter(algorithm for algorithm, _ in {(cell.algorithm, cell.variant) for cell in rivals})
    with_candidates = {cell.algorithm for cell in rivals if is_function(cell.backend)}
    return with_candidates | {algorithm for algorithm, count in counts.items() if count > 1}


def plain_of_all(rows: pd.DataFrame) -> pd.DataFrame:
    """The plain rows, if they are of the same work as the best ones and are not all there is."""
    plain, best = at_largest(rows, PLAIN), at_largest(rows, BEST)
    return plain if len(plain) == len(best) and (rows["variant"] != PLAIN).any() else plain[:0]


def _row(rows: pd.DataFrame) -> dict[str, object]:
    best, plain = at_largest(rows, BEST), plain_of_all(rows)
    each = percent_by_algorithm(best)
    return {
        **{name: rows[name].iloc[0] for name in _NAMED_BY},
        **mean_of(best).columns("headline_pct", "ci_low_pct", "ci_high_pct", scale=100),
        "algorithms": len(each),
        "plain_pct": 100 * mean_of(plain).value if len(plain) else np.nan,
        "lowest_algorithm": each.idxmin(),
        "lowest_pct": each.min(),
        "highest_algorithm": each.idxmax(),
        "highest_pct": each.max(),
        "flagged": count_flagged(best),
        "interval_text": interval_of(best),
        "notes": ";".join(distinct(best["notes"])),
    }


def headlines(results: Results) -> pd.DataFrame:
    return pd.DataFrame([_row(rows) for rows in headline_slices(results)], columns=COLUMNS)
