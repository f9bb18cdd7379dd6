"""Speedup as bars: each algorithm at its largest size, and the mean of all."""

from typing import Any

import pandas as pd

from kernelsweep.analysis.figures.style import PALETTE, Drawing
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.wording import type_names
from kernelsweep.core.text import plural
from kernelsweep.studies.speedup import headline
from kernelsweep.studies.speedup.bars import SUBJECT, bar_figure, bar_notes, bars_of
from kernelsweep.studies.speedup.headline import at_largest
from kernelsweep.studies.speedup.pairing import PLAIN
from kernelsweep.studies.speedup.tables import BEST
from kernelsweep.studies.speedup.wording import Words, conditions, names_its_variant


def _caption(rows: pd.DataFrame, words: Words, bars: pd.DataFrame, means: list[str]) -> str:
    rows = rows[rows["is_largest"]]
    return (
        f"A bar is {words.baselines('time', rows)} over the subject's, at the algorithm's largest size; "
        "the dashed line is parity. "
        + f"The last row is the geometric mean over all {'; '.join(means)}, where each counts once. "
        * bool(means)
        + bar_notes(rows, bars)
        + words.notes(rows)
    )


def _counted(rows: pd.DataFrame, of: str) -> list[str]:
    count = rows["algorithm"].nunique()
    return [f"{plural(count, 'algorithm')} of {of}"] * (count > 1)


def draw(results: Results) -> Drawing | None:
    """`results` are of one device, timing mode and width."""
    words, parts, means, every = Words(results), {}, [], headline.ratios(results)
    best, plain = (f"{words(variant)} variant" for variant in (BEST, PLAIN))
    colours: dict[str, Any] = {best: PALETTE[0], plain: "0.7", SUBJECT: PALETTE[0]}
    for rows in headline.slices(results):
        shown = words.shown(rows["algorithm"])
        heading = words.subject(rows) + f", {type_names(rows)}" * (every["dtype"].nunique() > 1)
        has_more = set(rows.loc[rows["is_largest"] & (rows["variant"] != PLAIN), "algorithm"])
        plain_mean = not has_more or not headline.plain_of_all(rows).empty
        if names_its_variant(rows):
            bars = [*bars_of(at_largest(rows, BEST), SUBJECT, words, shown, overall=True)]
        else:
            bars = [
                *bars_of(at_largest(rows, BEST), best, words, has_more & set(shown), overall=bool(has_more)),
                *bars_of(at_largest(rows, PLAIN), plain, words, shown, overall=plain_mean),
            ]
        if shown:
            parts[heading] = pd.DataFrame(bars)
            means += _counted(rows, heading)
    if not parts:
        return None
    return Drawing(
        bar_figure(parts, words, colours, f"speed (% of {words.baseline(every)})"),
        f"Speed against {words.baseline(every)} on {words.devices(every)}\n{conditions(every)}",
        _caption(every, words, pd.concat(parts.values()), means),
        weight=every["algorithm"].nunique()
        + (every["timing"] == "kernel").mean() / 2
        + 1 / every["width"].min(),
    )


def across_devices(results: Results) -> Drawing | None:
    words, means, settings = Words(results), [], []
    bars: list[dict[str, Any]] = []
    slices = [rows for rows in headline.headline_slices(results) if words.shown(rows["algorithm"])]
    if not slices:
        return None
    colours: dict[str, Any] = {}
    every = set(pd.concat(slices)["algorithm"])
    for rows in slices:
        series = words.subject_on_device(rows)
        colours.setdefault(series, PALETTE[len(colours) % len(PALETTE)])
        overall = set(rows["algorithm"]) == every  # a mean of fewer algorithms would not compare
        bars += bars_of(
            at_largest(rows, BEST), series, words, words.shown(rows["algorithm"]), overall=overall
        )
        means += _counted(rows, series) * overall
        settings.append(f"{series}: {conditions(rows)}.")
    rows, table = pd.concat(slices), pd.DataFrame(bars)
    return Drawing(
        bar_figure({"": table}, words, colours, f"speed (% of {words.baseline(rows)})"),
        f"The best variant against {words.baseline(rows)} on each device",
        " ".join([_caption(rows, words, table, means), *settings]),
        weight=rows["algorithm"].nunique() + 1,
    )
