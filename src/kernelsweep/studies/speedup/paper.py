"""The speedup study for a paper: LaTeX tables, and macros for the numbers in its text."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from kernelsweep.analysis import latex
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import each_row, write_csv
from kernelsweep.analysis.wording import interval_of, percent_text, type_names
from kernelsweep.core.text import latex_safe, slug
from kernelsweep.studies.speedup import headline, tables
from kernelsweep.studies.speedup.headline import at_largest, in_slice, mean_of
from kernelsweep.studies.speedup.pairing import PLAIN
from kernelsweep.studies.speedup.tables import BEST
from kernelsweep.studies.speedup.wording import Words, conditions


def _what_speed_is(rows: pd.DataFrame, names: Words) -> str:
    return f"Speed is {names.baselines('time', rows)} over the subject's"


def _speed(value: float, low: float, high: float, flagged: object) -> list[str]:
    return [latex.number(value) + r"\rlap{*}" * bool(flagged), latex.span(low, high)]


def _note(names: Words, text: str, rows: pd.DataFrame) -> str:
    flagged = " * A cell is flagged." * bool((rows["flags"] != "").any())
    return f"{text} Interval: {interval_of(rows)}.{flagged}{names.notes(rows)}"


def _title(rows: pd.DataFrame, names: Words) -> str:
    return f"{names.subject_on_device(rows)}; {conditions(rows)}"


def _by_label(rows: pd.DataFrame, names: Words) -> pd.DataFrame:
    return rows.sort_values("algorithm", key=lambda column: column.map(names.algorithm), kind="stable")


def _times(rows: pd.DataFrame, names: Words) -> str:
    best = _by_label(at_largest(rows, BEST), names)
    body = [
        [
            latex.wrapping(names.algorithm(row.algorithm, row.case, row.axes)),
            latex.count(row.size),
            latex.wrapping(names.backend(row.baseline_side)),
            *map(latex.time, (row.baseline_s, row.subject_s)),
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
            names,
            f"{_what_speed_is(rows, names)}, for its best variant at the largest size. "
            "Each algorithm counts once in the mean.",
            best,
        ),
    )


def _over_sizes(results: Results, rows: pd.DataFrame, names: Words) -> str:
    """A slice of `speedup_by_case.csv`. A variant that has the same cells as `best` stands for it."""
    summary, every = (
        in_slice(tables.summary(results, by_case=True), rows),
        in_slice(tables.speedups(results), rows),
    )
    summary = summary.assign(is_best=summary["variant"] == BEST).sort_values(
        [*tables.WORK, "is_best"], kind="stable"
    )
    summary = summary[~(summary.duplicated([*tables.WORK, "cells", "geomean_pct"]) & summary["is_best"])]
    body = [
        [
            *map(latex.wrapping, (names.algorithm(row.algorithm, row.case, row.axes), names(row.variant))),
            str(row.cells),
            *_speed(row.geomean_pct, row.ci_low_pct, row.ci_high_pct, row.flagged),
        ]
        for row in each_row(_by_label(summary, names))
    ]
    return latex.table(
        _title(every, names),
        [latex.text_column(0.26), latex.text_column(0.2), *"rrr"],
        [["Algorithm", "Variant", "Cells", r"Speed (\%)", "Interval"]],
        [body],
        _note(
            names,
            f"{_what_speed_is(rows, names)}, as a geometric mean over all sizes and core counts.",
            every,
        ),
    )


def _headlines(results: Results, names: Words) -> str:
    if not (slices := headline.headline_slices(results)):
        return ""
    best = pd.concat([at_largest(rows, BEST) for rows in slices])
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
        f"Speed against {names.baseline(best)} on each device",
        [latex.text_column(0.38), *"rrrr"],
        [["", "Algo-", "Plain", "Best", ""], ["Subject", "rithms", r"(\%)", r"(\%)", "Interval"]],
        [body],
        _note(
            names,
            f"{_what_speed_is(best, names)}, as a geometric mean over the algorithms, "
            "each at its largest size.",
            best,
        ),
    )


def _values(rows: pd.DataFrame, names: Words) -> Iterator[tuple[str, str]]:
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
        "Subject": names.backend(row.subject),
        "Notes": names.notes(at_largest(rows, BEST)).strip(),
        "Baseline": names.baseline(rows),
        "Interval": row.interval_text,
    }
    yield from ((name, latex_safe(text)) for name, text in texts.items())


def _pair_name(rows: pd.DataFrame) -> str:
    return "_against_".join(slug(name) for name in rows[["subject", "against"]].iloc[0] if name)


def _macros(results: Results, names: Words) -> str:
    lead: dict[str, str] = {}
    keyed: dict[str, str] = {}
    for rows in headline.headline_slices(results):
        values = dict(_values(rows, names))
        lead = lead or dict(values)
        for variant in (BEST, PLAIN):
            for algorithm, own in at_largest(rows, variant).groupby("algorithm"):
                values[f"{slug(str(algorithm))}/{variant}"] = percent_text(mean_of(own)["value"])
        start = f"{slug(rows['device'].iloc[0])}/{_pair_name(rows)}".lower()
        if f"{start}/headline" in keyed:
            start += f"/{rows['dtype'].iloc[0]}"
        keyed |= {f"{start}/{name}".lower(): value for name, value in values.items()}
    return latex.macros(
        "Speeds are in percent of the baseline's, at each algorithm's largest size.", lead, keyed
    )


def write_tables(results: Results, folder: Path) -> None:
    tables.write_tables(results, folder)
    write_csv(headline.headlines(results), folder / "tables" / "speedup_headline.csv")
    names, slices = Words(results), list(headline.slices(results))
    files = {
        "speedup_headline": _headlines(results, names),
        "speedup_macros": _macros(results, names),
        "speedup_summary": "\n".join(_over_sizes(results, rows, names) for rows in slices),
    }
    for rows in slices:
        device, timing = rows[["device", "timing"]].iloc[0]
        name = f"speedup_{slug(device).lower()}_{_pair_name(rows)}_{slug(timing)}_{slug(type_names(rows))}"
        files[name] = _times(rows, names)
    for name, text in files.items():
        (folder / "tables" / f"{name}.tex").write_text(
            text or f"% {latex_safe(tables.no_ratio(results))}\n", encoding="utf-8"
        )
