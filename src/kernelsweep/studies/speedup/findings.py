"""The speedup study's sentences and columns in the report."""

from typing import Any

import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import distinct
from kernelsweep.analysis.wording import percent_text, type_names
from kernelsweep.core.text import plural
from kernelsweep.studies.speedup.headline import at_largest, headline_of, headline_slices
from kernelsweep.studies.speedup.tables import BEST, no_ratio, summary
from kernelsweep.studies.speedup.wording import Words, names_its_variant


def _headline(rows: pd.DataFrame, words: Words) -> str:
    row: Any = pd.Series(headline_of(rows))
    subject = words.backend(row.subject)
    subject = subject if names_its_variant(rows) else f"the best {subject} variant"
    over_values = " and over its axis values" * bool(distinct(rows["axes"]))
    sentence = (
        f"On {words(row.device)}, {subject} reaches {percent_text(row.headline_pct)}% of "
        f"{words.baselines('speed', rows)} ({type_names(rows)}, {row.timing} timer, "
        f"geometric mean over {plural(row.algorithms, 'algorithm')}, each at its largest size{over_values})"
    )
    if row.algorithms > 1:
        sentence += (
            f", from {percent_text(row.lowest_pct)}% on {words.algorithm(row.lowest_algorithm)} "
            f"to {percent_text(row.highest_pct)}% on {words.algorithm(row.highest_algorithm)}"
        )
    plain = f"; the plain one reaches {percent_text(row.plain_pct)}%" if pd.notna(row.plain_pct) else ""
    return f"{sentence}{plain}.{words.notes(at_largest(rows, BEST))}"


def findings(results: Results) -> list[str]:
    words = Words(results)
    return [_headline(rows, words) for rows in headline_slices(results)] or [no_ratio(results)]


def page_columns(results: Results) -> dict[str, dict[str, list[Any]]]:
    behind = {
        "speedup_summary.csv": list(summary(results)["shards"]),
        "speedup_by_case.csv": list(summary(results, by_case=True)["shards"]),
        "speedup_headline.csv": [list(at_largest(rows, BEST)["shard"]) for rows in headline_slices(results)],
    }
    return {file: {"sums_up": shards} for file, shards in behind.items()}
