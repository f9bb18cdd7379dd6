"""Three answers over every size: the compiler, the ceiling, and what leaving Python gains."""

from collections.abc import Iterator

import pandas as pd

from kernelsweep.core.text import listed, plural
from kernelsweep.studies.speedup.headline import mean_of
from kernelsweep.studies.speedup.like_for_like import Parts
from kernelsweep.studies.speedup.wording import Words, conditions, gain_text, mean_percent


def has_sizes(parts: Parts) -> bool:
    return len(parts.all_ceiling) > len(parts.ceiling)


def _over(rows: pd.DataFrame) -> str:
    return f"{plural(rows['algorithm'].nunique(), 'algorithm')}, {plural(len(rows), 'point')}"


def findings(parts: Parts, words: Words) -> Iterator[str]:
    if not has_sizes(parts):
        return
    subject = words.backend(parts.ceiling["subject"].iloc[0])
    answers = [
        f"{name} is {mean_percent(rows)}% ({_over(rows)})"
        for name, rows in (("the ceiling", parts.all_ceiling), ("the compiler's figure", parts.all_compiler))
        if len(rows)
    ]
    sentence = f"Over all sizes, for {subject} ({conditions(parts.ceiling)}), {listed(answers)}."
    if len(pairs := parts.without_python):
        sentence += (
            f" Launched without Python, a call is {gain_text(mean_of(pairs).value)} times as fast "
            f"({_over(pairs)}, external timer)."
        )
    yield sentence
