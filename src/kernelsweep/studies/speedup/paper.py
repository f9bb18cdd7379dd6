"""The speedup study for a paper: LaTeX tables, and macros for the numbers in its text."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from kernelsweep.analysis import latex
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import each_row, write_csv
from kernelsweep.analysis.wording import Names, interval_name, percent_text
from kernelsweep.core.text import latex_safe, slug
from kernelsweep.studies.speedup import headline, tables
from kernelsweep.studies.speedup.headline import PLAIN, SLICE, at_largest, mean_of
from kernelsweep.studies.speedup.tables import BEST

_SPEED = "Speed is the fastest baseline's time over the subject's"
_NO_RATIO = "% This run has no ratio.\n"


def _speed(value: float, low: float, high: float, flagged: object) -> list[str]:
    return [latex.number(value) + r"\rlap{*}" * bool(flagged), latex.span(low, high)]


def _note(text: str, rows: pd.DataFrame) -> str:
    flagged = " * A cell is flagged." * bool((rows["flags"] != "").any())
    return f"{text} Interval: {interval_name(rows['repeats'])}.{flagged}"


def _title(rows: pd.DataFrame, names: Names) -> str:
    return f"{names.backend(rows['backend'].iloc[0])} on {names.devices(rows)}; {headline.conditions(rows)}"


def _by_label(rows: pd.DataFrame, names: Names) -> pd.DataFrame:
    return rows.sort_values("algorithm", key=lambda column: column.map(names.algorithm), kind="stable")


def _times(rows: pd.DataFrame, names: Names) -> str:
    best = _by_label(at_largest(rows, BEST), names)
    body = [
        [
            latex.wrapping(names.algorithm(row.algorithm, row.case)),
            latex.count(row.size),
            latex.wrapping(names.backend(row.baseline)),
            *map(latex.time, (row.baseline_s, row.time_s)),
            *_speed(row.speedup_pct, row.ci_low_pct, row.ci_high_pct, row.flags),
        ]
        for row in each_row(best)
    ]
    mean = [r"\multicolumn{5}{@{}l}{Geometric mean}", *_speed(*mean_of(best).values())]
    return latex.table(
        _title(rows, names),
        [latex.text_column(0.21), "r", latex.text_column(0.15), *"rrrr"],
        [
            ["", "", "Fastest", "Its", "Subject", "Speed", ""],
            ["Algorithm", "Size", "baseline", "time", "time", r"(\%)", "Interval"],
        ],
        [body, [mean] * (len(body) > 1)],
        _note(
            f"{_SPEED}, for its best variant at the largest size. Each algorithm counts once in the mean.",
            best,
        ),
    )


def _over_sizes(results: Results, rows: pd.DataFrame, names: Names) -> str:
    """A slice of `speedup_summary.csv`. A variant that has the same cells as `best` stands for it."""
    first = rows[SLICE].iloc[0]
    summary, every = (
        table[(table[SLICE] == first).all(axis=1)]
        for table in (tables.summary(results), tables.speedups(results))
    )
    summary = summary.sort_values("variant", key=lambda variants: variants == BEST, kind="stable")
    summary = summary[
        ~(summary.duplicated(["algorithm", "cells", "geomean_pct"]) & (summary["variant"] == BEST))
    ]
    body = [
        [
            *map(latex.wrapping, (names.algorithm(row.algorithm), names(row.variant))),
            str(row.cells),
            *_speed(row.geomean_pct, row.ci_low_pct, row.ci_high_pct, row.flagged),
        ]
        for row in each_row(_by_label(summary, names))
    ]
    repeats = results.cells.set_index("shard")["repeats"]
    return latex.table(
        _title(every, names),
        [latex.text_column(0.26), latex.text_column(0.2), *"rrr"],
        [["Algorithm", "Variant", "Cells", r"Speed (\%)", "Interval"]],
        [body],
        _note(
            f"{_SPEED}, as a geometric mean over all sizes, cases and core counts.",
            every.assign(repeats=every["shard"].map(repeats)),
        ),
    )


def _headlines(results: Results, names: Names) -> str:
    if not (slices := headline.headline_slices(results)):
        return _NO_RATIO
    body = [
        [
            latex.wrapping(_title(rows, names)),
            str(row.algorithms),
            latex.number(row.plain_pct),
            *_speed(row.headline_pct, row.ci_low_pct, row.ci_high_pct, row.flagged),
        ]
        for rows, row in zip(slices, each_row(headline.headlines(results)), strict=True)
    ]
    return latex.table(
        "Speed against each device's fastest baseline",
        [latex.text_column(0.38), *"rrrr"],
        [["", "Algo-", "Plain", "Best", ""], ["Subject", "rithms", r"(\%)", r"(\%)", "Interval"]],
        [body],
        _note(
            f"{_SPEED}, as a geometric mean over the algorithms, each at its largest size.",
            pd.concat([at_largest(rows, BEST) for rows in slices]),
        ),
    )


def _values(rows: pd.DataFrame, names: Names) -> Iterator[tuple[str, str]]:
    row: Any = pd.Series(headline.headline_of(rows))
    yield "Headline", percent_text(row.headline_pct)
    yield from zip(("Low", "High"), latex.ends(row.ci_low_pct, row.ci_high_pct), strict=True)
    if not math.isnan(row.plain_pct):
        yield "Plain", percent_text(row.plain_pct)
    yield from {"Lowest": percent_text(row.lowest_pct), "Highest": percent_text(row.highest_pct)}.items()
    texts = {
        "LowestAlgorithm": names.algorithm(row.lowest_algorithm),
        "HighestAlgorithm": names.algorithm(row.highest_algorithm),
        "Algorithms": str(row.algorithms),
        "Device": names(row.device),
        "Subject": names.backend(row.backend),
        "Interval": row.interval_text,
    }
    yield from ((name, latex_safe(text)) for name, text in texts.items())


def _macros(results: Results, names: Names) -> str:
    lead: dict[str, str] = {}
    keyed: dict[str, str] = {}
    for rows in headline.headline_slices(results):
        values = dict(_values(rows, names))
        lead = lead or dict(values)
        for variant in (BEST, PLAIN):
            for algorithm, own in at_largest(rows, variant).groupby("algorithm"):
                values[f"{slug(str(algorithm))}/{variant}"] = percent_text(mean_of(own)["value"])
        start = f"{slug(rows['device'].iloc[0])}/{slug(rows['backend'].iloc[0])}"
        keyed |= {f"{start}/{name}".lower(): value for name, value in values.items()}
    return latex.macros(lead, keyed)


def write_tables(results: Results, folder: Path) -> None:
    tables.write_tables(results, folder)
    write_csv(headline.headlines(results), folder / "tables" / "speedup_headline.csv")
    names, slices = Names(results), list(headline.slices(results))
    files = {
        "speedup_headline": _headlines(results, names),
        "speedup_macros": _macros(results, names),
        "speedup_summary": "\n".join(_over_sizes(results, rows, names) for rows in slices) or _NO_RATIO,
    }
    for rows in slices:
        device, backend, timing, width = rows[SLICE].iloc[0]
        files[f"speedup_{slug(device).lower()}_{slug(backend)}_{timing}_float{width}"] = _times(rows, names)
    for name, text in files.items():
        (folder / "tables" / f"{name}.tex").write_text(text, encoding="utf-8")
