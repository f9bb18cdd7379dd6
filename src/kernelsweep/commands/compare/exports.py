"""A comparison for other services: Markdown for a pull request, and B's times for benchmark trackers."""

import json
import math
from collections.abc import Sequence

import pandas as pd

from kernelsweep.commands.compare.ratios import BROKEN, NOT_COMPARED, Comparison
from kernelsweep.commands.compare.summary import clipped, counts, grounds, ranked
from kernelsweep.core.text import duration, markdown_safe, plural

# GitHub refuses a comment of over 65,536 characters.
_MOST_ROWS = 40
_LONGEST_BENCHER_NAME = 1024
_NANOSECONDS = 1e9


def _text(text: object) -> str:
    """A zero-width space keeps `c@clang` from naming a user, and `#12` from linking an issue."""
    return markdown_safe(clipped(str(text))).replace("@", "@\u200b").replace("#", "#\u200b")


def _table(heading: str, rule: str, rows: list[str]) -> list[str]:
    more = ["", f"And {len(rows) - _MOST_ROWS:,} more in `compare.csv`."] if len(rows) > _MOST_ROWS else []
    return [heading, rule, *rows[:_MOST_ROWS], *more, ""]


def _ratio_table(cells: pd.DataFrame) -> list[str]:
    rows = [
        f"| {_text(cell['label'])} | {cell['verdict']} | {cell['ratio']:.2f} "
        f"| {cell['ci_low']:.2f} to {cell['ci_high']:.2f} "
        f"| {duration(cell['a_s'])} | {duration(cell['b_s'])} |"
        for cell in ranked(cells).to_dict("records")
    ]
    return _table("| Cell | Verdict | B/A | Interval | A | B |", "|---|---|--:|--:|--:|--:|", rows)


def _reason_table(cells: pd.DataFrame) -> list[str]:
    rows = [f"| {_text(cell.label)} | {cell.verdict} | {_text(cell.note)} |" for cell in cells.itertuples()]
    return _table("| Cell | Verdict | Reason |", "|---|---|---|", rows)


def _folded(title: str, lines: list[str]) -> list[str]:
    return ["<details>", f"<summary>{title}</summary>", "", *lines, "</details>", ""]


def markdown(comparison: Comparison, names: tuple[str, str], conclusions: Sequence[str]) -> str:
    """What changed stands open, and the rest is folded away."""
    lines = [f"### kernelsweep: {_text(names[1])} (B) against {_text(names[0])} (A)", ""]
    for conclusion in conclusions:
        lines += [f"**{markdown_safe(conclusion)}**", ""]
    if comparison.cells.empty:
        return "\n".join(lines)
    lines += [f"{counts(comparison)}.", ""]
    if len(broken := comparison.with_verdict(BROKEN)):
        lines += _reason_table(broken)
    if len(changed := comparison.with_verdict("slower", "faster")):
        lines += _ratio_table(changed)
    if len(others := comparison.with_verdict("inconclusive", "same")):
        lines += _folded(f"{plural(len(others), 'cell')} the same or inconclusive", _ratio_table(others))
    if len(apart := comparison.with_verdict(NOT_COMPARED)):
        lines += _folded(f"{plural(len(apart), 'cell')} not compared", _reason_table(apart))
    if len(ratios := comparison.cells[comparison.cells["interval"].notna()]):
        lines += [markdown_safe(" ".join(["A ratio above 1 is slower.", *grounds(ratios)])), ""]
    return "\n".join(lines)


def _nanoseconds(seconds: float) -> float:
    return float(f"{seconds * _NANOSECONDS:.6g}")


def _times(comparison: Comparison) -> dict[str, tuple[float, float, float]]:
    """The median of each cell that is `ok` in B, with the ends of its interval."""
    timed = comparison.cells[comparison.cells["median_b_s"].notna()]
    times = timed[["median_b_s", "low_b_s", "high_b_s"]].map(_nanoseconds)
    return dict(zip(timed["name"], times.itertuples(index=False), strict=True))


def bencher(comparison: Comparison) -> str:
    """Bencher Metric Format, version 0. Its measure `latency` is in nanoseconds."""
    benchmarks = {}
    for name, (median, low, high) in _times(comparison).items():
        latency = {"value": median, "lower_value": low, "upper_value": high}
        finite = {key: value for key, value in latency.items() if math.isfinite(value)}
        benchmarks[name[:_LONGEST_BENCHER_NAME]] = {"latency": finite}
    return json.dumps(benchmarks, indent=1) + "\n"


def github_action_benchmark(comparison: Comparison) -> str:
    """For its tool `customSmallerIsBetter`. It compares bare values, so the unit never changes."""
    entries = []
    for name, (median, low, high) in _times(comparison).items():
        entry = {"name": name, "unit": "ns", "value": median}
        if math.isfinite(high - low):
            entry |= {"range": f"± {(high - low) / 2:.6g}", "extra": f"median, within {low:g} to {high:g} ns"}
        entries.append(entry)
    return json.dumps(entries, indent=1) + "\n"
