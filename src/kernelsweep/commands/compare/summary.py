"""A comparison as lines for the terminal."""

from collections.abc import Iterator

import pandas as pd

from kernelsweep.commands.compare.ratios import BROKEN, JUDGED, NOT_COMPARED, SAME_SHARDS, Comparison
from kernelsweep.core.text import duration, plural

_MOST_ROWS, _MOST_FACTS, _LONGEST_TEXT = 30, 12, 160


def clipped(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."


def _at_most(lines: list[str], count: int, file: str) -> list[str]:
    return lines if len(lines) <= count else [*lines[:count], f"  and {len(lines) - count:,} more in {file}"]


def _provenance(table: pd.DataFrame) -> list[str]:
    if table.empty:
        return ["Provenance: nothing differs."]
    lines = []
    for what, rows in table.groupby("what", sort=False):
        a, b = (clipped(rows[side].iloc[0]) or "none" for side in "ab")
        others = f", and {plural(len(rows) - 1, 'other change')}" if len(rows) > 1 else ""
        lines.append(f"  {what}: {a} -> {b}{others} ({plural(int(rows['cells'].sum()), 'cell')})")
    return ["Provenance differs:", *_at_most(lines, _MOST_FACTS, "provenance.csv")]


def ranked(cells: pd.DataFrame) -> pd.DataFrame:
    """Verdicts first, and among those of one kind the largest changes."""
    order = cells["verdict"].map({"slower": 0, "faster": 1, "inconclusive": 2, "same": 3})
    change = pd.concat([cells["ratio"], 1 / cells["ratio"]], axis=1).max(axis=1)
    return cells.assign(order=order, change=-change).sort_values(["order", "change"], kind="stable")


def _ratios(cells: pd.DataFrame) -> list[str]:
    lines = [
        f"  {cell['verdict']:<12} {cell['ratio']:6.2f} {cell['ci_low']:6.2f} {cell['ci_high']:6.2f} "
        f"{duration(cell['a_s']):>9} {duration(cell['b_s']):>9}  {cell['label']}"
        for cell in ranked(cells).to_dict("records")
    ]
    heading = f"  {'verdict':<12} {'B/A':>6} {'low':>6} {'high':>6} {'A':>9} {'B':>9}  cell"
    return ["", heading, *_at_most(lines, _MOST_ROWS, "compare.csv"), ""]


def _span(percentages: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{value:.1f}%" for value in (percentages.min(), percentages.max())))


def grounds(cells: pd.DataFrame) -> Iterator[str]:
    yield f"The intervals are {cells['interval'].iloc[0]}."
    cells = cells[cells["witnesses"].notna()]  # the gate needs no estimate of the noise
    measured, assumed = (
        cells.loc[chosen, "noise_pct"] for chosen in (cells["witnesses"] > 0, cells["witnesses"] == 0)
    )
    if len(measured):
        drift = cells["drift"][measured.index].median() - 1
        yield (
            f"For {len(measured):,}, the noise between runs is {_span(measured)}, "
            f"measured on other kernels that did not change; those drifted by {drift:+.1%}."
        )
    if len(assumed):
        yield (
            f"For {len(assumed):,}, the noise between runs is ASSUMED to be {_span(assumed)} (see --noise): "
            "too few unchanged cells were measured twice."
        )
    if (cells["verdict"] == "inconclusive").any():
        yield "More repeats, a quieter machine or `kernelsweep gate` turn inconclusive cells into verdicts."


def summary(comparison: Comparison) -> Iterator[str]:
    cells = comparison.cells
    yield from _provenance(comparison.provenance)
    if len(ratios := cells[cells["interval"].notna()]):
        yield from _ratios(ratios)
        yield from grounds(ratios)
    if shared := int((cells["note"] == SAME_SHARDS).sum()):
        yield f"For {plural(shared, 'cell')}, {SAME_SHARDS}: runs in one folder share their cache."
    broken = comparison.with_verdict(BROKEN)
    lines = [f"  broken: {cell.label}: {clipped(str(cell.note))}" for cell in broken.itertuples()]
    yield from _at_most(lines, _MOST_ROWS, "compare.csv")
    causes = comparison.with_verdict(NOT_COMPARED)["note"].value_counts()
    lines = [f"  {count:,} not compared: {clipped(str(note))}" for note, count in causes.items()]
    yield from _at_most(lines, _MOST_FACTS, "compare.csv")
    yield counts(comparison)


def counts(comparison: Comparison) -> str:
    found = comparison.cells["verdict"].value_counts()
    shown = [*JUDGED, *(verdict for verdict in (BROKEN, NOT_COMPARED) if verdict in found)]
    parts = ", ".join(f"{found.get(each, 0):,} {each}" for each in shown)
    return f"{plural(len(comparison.cells), 'cell')}: {parts}"
