"""The speedup study for a paper: LaTeX tables, and macros for the numbers in its text."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from kernelsweep.analysis import latex
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics.ratio import Ratio
from kernelsweep.analysis.tables import each_row
from kernelsweep.analysis.wording import cache_note, conditions, interval_of, percent_text, type_names
from kernelsweep.core.sides import PLAIN
from kernelsweep.core.text import latex_safe, listed, slug
from kernelsweep.studies.speedup import headline, like_for_like, tables
from kernelsweep.studies.speedup.headline import at_largest, in_slice, mean_of
from kernelsweep.studies.speedup.like_for_like import Parts, headline_parts
from kernelsweep.studies.speedup.tables import BEST
from kernelsweep.studies.speedup.wording import Words, gain_text, mean_percent


def _starred(ratio: Ratio, scale: float) -> str:
    return latex.number(scale * ratio.value) + (r"\rlap{*}" if ratio.flags else "")


def _speed(ratio: Ratio) -> list[str]:
    return [_starred(ratio, 100), latex.span(100 * ratio.low, 100 * ratio.high)]


def _marks(rows: pd.DataFrame, names: Words) -> str:
    """What a star means and which cache it was, as sentences that each start with a space."""
    sentences = ["* A cell is flagged."] if tables.count_flagged(rows) else []
    sentences.append(cache_note(rows["cell"], names.algorithm))
    return "".join(f" {sentence}" for sentence in sentences if sentence)


def _note(names: Words, every: pd.DataFrame, rows: pd.DataFrame, how: str) -> str:
    """`how` says what the speed is taken over."""
    return (
        f"Speed is {names.baselines('time', every)} over the subject's, {how} "
        f"Interval: {interval_of(rows)}.{_marks(rows, names)}{names.notes(rows)}"
    )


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
            *_speed(row.ratio),
        ]
        for row in each_row(best)
    ]
    mean = [r"\multicolumn{5}{@{}l}{Geometric mean}", *_speed(mean_of(best))]
    return latex.table(
        _title(rows, names),
        [latex.text_column(0.21), "r", latex.text_column(0.15), *"rrrr"],
        [
            ["", "", "Fastest", "Its", "Subject", "Speed", ""],
            ["Algorithm", "Size", "baseline", "time", "time", r"(\%)", "Interval"],
        ],
        [body, [mean] if len(body) > 1 else []],
        _note(
            names,
            rows,
            best,
            "for its best variant at the largest size. Each algorithm counts once in the mean.",
        ),
    )


def _over_sizes(results: Results, rows: pd.DataFrame, names: Words) -> str:
    """A slice of `speedup_by_case.csv`. A variant that has the same cells as `best` stands for it."""
    summary, every = (
        in_slice(tables.summary(results, by_case=True), rows),
        in_slice(tables.speedups(results), rows),
    )
    summary = summary.assign(is_best=summary["variant"] == tables.name_of_best(results)).sort_values(
        [*tables.WORK, "is_best"], kind="stable"
    )
    summary = summary[~(summary.duplicated([*tables.WORK, "cells", "geomean_pct"]) & summary["is_best"])]
    body = [
        [
            *map(latex.wrapping, (names.algorithm(row.algorithm, row.case, row.axes), names(row.variant))),
            str(row.cells),
            *_speed(row.ratio),
        ]
        for row in each_row(_by_label(summary, names))
    ]
    return latex.table(
        _title(every, names),
        [latex.text_column(0.26), latex.text_column(0.2), *"rrr"],
        [["Algorithm", "Variant", "Cells", r"Speed (\%)", "Interval"]],
        [body],
        _note(names, rows, every, "as a geometric mean over all sizes and core counts."),
    )


def _mean_text(rows: pd.DataFrame, scale: float) -> str:
    return "--" if rows.empty else _starred(mean_of(rows), scale)


def _three_ratios(
    parts: Parts, pick: Callable[[pd.DataFrame], pd.DataFrame] = lambda rows: rows
) -> list[str]:
    ratios = (parts.compiler, parts.ceiling, parts.no_switches)
    gains = (parts.subject_gain, parts.baseline_gain)
    *texts, last = (
        *(_mean_text(pick(rows), 100) for rows in ratios),
        *(_mean_text(pick(rows), 1) for rows in gains),
    )
    return [*texts, last.replace(r"\rlap", "")]  # it would stand in the margin


def _three_table(
    title: str, first: str, blocks: list[list[list[str]]], parts: list[Parts], names: Words
) -> str:
    best = pd.concat([each.ceiling for each in parts])
    every = pd.concat([best, *(each.compiler for each in parts if len(each.compiler))])
    switches = sorted({name for each in parts for name in each.switches})
    return latex.table(
        title,
        [latex.text_column(0.27), *"rrrrr"],
        [
            ["", r"\multicolumn{3}{c}{Speed (\%)}", r"\multicolumn{2}{c}{Tuning gain}"],
            [first, "Plain", "Best", "No sw.", "Subject", "Baseline"],
        ],
        blocks,
        "Plain: the plain baseline's time over the plain subject's, which compares the compilers. "
        f"Best: {names.baselines('time', best)} over the best subject's. "
        + (f"No sw.: the same without the compiler switches {listed(switches)}. " if switches else "")
        + "Gain: a language's plain time over its best. Each is at its largest size, and a mean is "
        "geometric, over the algorithms that have it. The CSV tables have the intervals."
        + _marks(every, names)
        + names.notes(best),
    )


def _headlines(results: Results, names: Words) -> str:
    if not (parts := headline_parts(results)):
        return ""
    best = pd.concat([each.ceiling for each in parts])
    body = [
        [
            latex.wrapping(_title(each.ceiling, names)),
            str(each.ceiling["algorithm"].nunique()),
            *_speed(mean_of(each.ceiling)),
        ]
        for each in parts
    ]
    ceilings = latex.table(
        f"Speed against {names.baseline(best)} on each device",
        [latex.text_column(0.45), *"rrr"],
        [["", "Algo-", "Best", ""], ["Subject", "rithms", r"(\%)", "Interval"]],
        [body],
        _note(names, best, best, "as a geometric mean over the algorithms, each at its largest size."),
    )
    if not (parts := [each for each in parts if len(each.compiler) or each.switches]):
        return ceilings
    body = [[latex.wrapping(_title(each.ceiling, names)), *_three_ratios(each)] for each in parts]
    return (
        ceilings
        + "\\medskip\n"
        + _three_table("The compiler, the ceiling and tuning", "Subject", [body], parts, names)
    )


def _by_work(parts: Parts, names: Words) -> str:
    works = [tuple(work) for work in each_row(_by_label(parts.ceiling, names)[tables.WORK])]
    body = [
        [latex.wrapping(names.algorithm(*work)), *_three_ratios(parts, partial(_of_work, work))]
        for work in works
    ]
    mean = [[latex.wrapping("Geometric mean"), *_three_ratios(parts)]] if len(body) > 1 else []
    return _three_table(_title(parts.ceiling, names), "Algorithm", [body, mean], [parts], names)


def _of_work(work: tuple[str, ...], rows: pd.DataFrame) -> pd.DataFrame:
    return rows[(rows[tables.WORK] == pd.Series(work, tables.WORK)).all(axis=1)]


def _values(parts: Parts, names: Words) -> dict[str, str]:
    """By their macros' names, as text."""
    rows, best = parts.every, parts.ceiling
    each, plain = headline.percent_by_algorithm(best), headline.plain_of_all(rows)
    values = {"Headline": mean_percent(best), **_ends("", best)}
    if len(plain):
        values["Plain"] = mean_percent(plain)
    values |= {
        "Lowest": percent_text(each.min()),
        "Highest": percent_text(each.max()),
        "LowestAlgorithm": names.algorithm(each.idxmin()),
        "HighestAlgorithm": names.algorithm(each.idxmax()),
        "Algorithms": str(len(each)),
        "Device": names.devices(rows),
        "Subject": names.backend(rows["subject"].iloc[0]),
        "Notes": names.notes(best),
        "Baseline": names.baseline(rows),
        "Interval": interval_of(best),
    }
    means = {"LikeForLike": parts.compiler, "NoSwitches": parts.no_switches}
    means |= {"AllSizes": parts.all_ceiling, "LikeForLikeAllSizes": parts.all_compiler}
    for name, own in means.items():
        if len(own):
            values |= {name: mean_percent(own), **_ends(name, own), f"{name}Interval": interval_of(own)}
    values["LikeForLikeAlgorithms"] = str(parts.compiler["algorithm"].nunique())
    gains = {"SubjectGain": parts.subject_gain, "BaselineGain": parts.baseline_gain}
    values |= {name: gain_text(mean_of(own).value) for name, own in gains.items() if len(own)}
    return values | {"Switches": listed(parts.switches)} if parts.switches else values


def _ends(name: str, rows: pd.DataFrame) -> dict[str, str]:
    mean = mean_of(rows)
    low, high = latex.ends(100 * mean.low, 100 * mean.high)
    return {f"{name}Low": low, f"{name}High": high}


def _pair_name(rows: pd.DataFrame) -> str:
    return "_against_".join(slug(name) for name in rows[["subject", "against"]].iloc[0] if name)


def _macros(results: Results, names: Words) -> str:
    lead: dict[str, str] = {}
    keyed: dict[str, str] = {}
    for parts in headline_parts(results):
        rows, values = parts.every, {name: latex_safe(text) for name, text in _values(parts, names).items()}
        lead = lead or dict(values)
        variants = {BEST: parts.ceiling, PLAIN: at_largest(rows, PLAIN), "likeforlike": parts.compiler}
        for variant, ratios in variants.items():
            for algorithm, own in ratios.groupby("algorithm"):
                values[f"{slug(str(algorithm))}/{variant}"] = mean_percent(own)
        start = f"{slug(rows['device'].iloc[0])}/{_pair_name(rows)}".lower()
        if f"{start}/headline" in keyed:
            start += f"/{rows['dtype'].iloc[0]}"
        keyed |= {f"{start}/{name}".lower(): value for name, value in values.items()}
    return latex.macros(
        "Speeds are in percent of the baseline's, at each algorithm's largest size unless named AllSizes.",
        lead,
        keyed,
    )


def write_tables(results: Results, folder: Path) -> None:
    tables.write_tables(results, folder)
    like_for_like.write_tables(results, folder)
    names, slices = Words(results), list(headline.slices(results))
    files = {
        "speedup_headline": _headlines(results, names),
        "like_for_like": "\n".join(_by_work(each, names) for each in headline_parts(results)),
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
