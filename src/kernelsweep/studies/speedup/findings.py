"""The speedup study's sentences and columns in the report."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import distinct
from kernelsweep.analysis.wording import conditions, is_function, percent_text
from kernelsweep.core.text import listed, plural
from kernelsweep.studies.speedup.headline import mean_of, percent_by_algorithm, plain_of_all
from kernelsweep.studies.speedup.like_for_like import Parts, headline_parts
from kernelsweep.studies.speedup.tables import no_ratio, summary
from kernelsweep.studies.speedup.wording import Words, gain_text, mean_percent, names_its_variant


def _span(rows: pd.DataFrame, words: Words) -> str:
    each = percent_by_algorithm(rows)
    if len(each) == 1:
        return ""
    return (
        f", from {percent_text(each.min())}% on {words.algorithm(each.idxmin())} "
        f"to {percent_text(each.max())}% on {words.algorithm(each.idxmax())}"
    )


def _best_subject(rows: pd.DataFrame, words: Words) -> str:
    name = rows["subject"].iloc[0]
    if names_its_variant(rows):
        return words.backend(name)
    return "the best other candidate" if is_function(name) else f"the best {words.backend(name)} variant"


def _averaged(best: pd.DataFrame, words: Words) -> str:
    if best["algorithm"].nunique() > 1:
        over_values = " and over its axis values" if distinct(best["axes"]) else ""
        return f"geometric mean over {_over(best)}, each at its largest size{over_values}"
    text = words.algorithm(best["algorithm"].iloc[0])
    if best["size"].max() > 1:
        text += " at its largest size"
    return f"geometric mean over {len(best):,} problems of {text}" if len(best) > 1 else text


def _headline(parts: Parts, words: Words) -> str:
    rows, best = parts.every, parts.ceiling
    sentence = (
        f"On {words.devices(rows)}, {_best_subject(rows, words)} reaches {mean_percent(best)}% of "
        f"{words.baselines('speed', rows)} ({conditions(best)}, {_averaged(best, words)}){_span(best, words)}"
    )
    if len(parts.compiler):
        sentence += f". This is the ceiling of {words.backend(rows['subject'].iloc[0])}: best against best"
    elif len(plain := plain_of_all(rows)):
        sentence += f"; the plain one reaches {mean_percent(plain)}% of the same"
    return f"{sentence}.{words.notes(best)}"


def _over(rows: pd.DataFrame) -> str:
    return plural(rows["algorithm"].nunique(), "algorithm")


def _compiler(parts: Parts, words: Words) -> Iterator[str]:
    if (rows := parts.compiler).empty:
        return
    subject, baseline = words.backend(rows["subject"].iloc[0]), words.plain_baseline(rows)
    yield (
        f"The compiler, like for like: plain {subject} reaches {mean_percent(rows)}% of "
        f"plain {baseline}'s speed (geometric mean over {_over(rows)}, "
        f"each at the largest size that both ran){_span(rows, words)}.{words.notes(rows)}"
    )
    if gains := [
        f"{name} {gain_text(mean_of(own).value)} times as fast ({_over(own)})"
        for name, own in ((subject, parts.subject_gain), (baseline, parts.baseline_gain))
        if len(own)
    ]:
        yield f"Tuning, each language's best against its own plain at those sizes, makes {listed(gains)}."


def _switches(parts: Parts, words: Words) -> Iterator[str]:
    if not parts.switches:
        return
    start = f"The best {words.backend(parts.ceiling['subject'].iloc[0])} variants rely on compiler switches"
    if parts.no_switches.empty:
        end = "The ceiling without them was not measured for every algorithm; see the key no_switches."
    else:
        without, usual = (mean_percent(rows) for rows in (parts.no_switches, parts.ceiling))
        end = f"Without them the ceiling is {without}%, against {usual}% with them."
    yield f"{start}: {listed(parts.switches)}. {end}"


def _points(rows: pd.DataFrame) -> str:
    return f"{_over(rows)}, {plural(len(rows), 'point')}"


def _all_sizes(parts: Parts, words: Words) -> Iterator[str]:
    if not parts.has_sizes:
        return
    subject = words.backend(parts.ceiling["subject"].iloc[0])
    means = {"best against best": parts.all_ceiling, "plain against plain": parts.all_compiler}
    answers = [
        f"{name} reaches {mean_percent(rows)}% ({_points(rows)})" for name, rows in means.items() if len(rows)
    ]
    sentence = f"Over all sizes, for {subject} ({conditions(parts.ceiling)}), {listed(answers)}."
    if len(pairs := parts.without_python):
        sentence += (
            f" Launched without Python, a call is {gain_text(mean_of(pairs).value)} times as fast "
            f"({_points(pairs)}, external timer)."
        )
    yield sentence


def headlines(results: Results) -> list[str]:
    """A sentence for each device and subject."""
    words = Words(results)
    return [_headline(parts, words) for parts in headline_parts(results)] or [no_ratio(results)]


def findings(results: Results) -> list[str]:
    words, sentences = Words(results), []
    for parts in headline_parts(results):
        sentences += [_headline(parts, words), *_compiler(parts, words), *_switches(parts, words)]
        sentences += _all_sizes(parts, words)
    return sentences or [no_ratio(results)]


def page_columns(results: Results) -> dict[str, dict[str, list[Any]]]:
    behind = {
        "speedup_summary.csv": list(summary(results)["shards"]),
        "speedup_by_case.csv": list(summary(results, by_case=True)["shards"]),
        "speedup_headline.csv": [list(parts.ceiling["shard"]) for parts in headline_parts(results)],
    }
    return {file: {"sums_up": shards} for file, shards in behind.items()}
