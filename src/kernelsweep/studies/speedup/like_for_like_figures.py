"""The compiler beside the ceiling, at the largest sizes and over all, and what tuning gains."""

from typing import Any

import pandas as pd
from matplotlib.ticker import FuncFormatter

from kernelsweep.analysis.figures.style import PALETTE, Drawing
from kernelsweep.analysis.figures.ticks import log_axis
from kernelsweep.analysis.results import Results
from kernelsweep.core.text import listed
from kernelsweep.studies.speedup.all_sizes import has_sizes
from kernelsweep.studies.speedup.bars import bar_figure, bar_notes, bars_of
from kernelsweep.studies.speedup.like_for_like import Parts, headline_parts
from kernelsweep.studies.speedup.wording import Words, conditions, gain_text

_RATIOS = {
    "compiler": ("compiler: plain against plain", PALETTE[1]),
    "ceiling": ("ceiling: best against best", PALETTE[0]),
    "no_switches": ("ceiling without compiler switches", PALETTE[9]),
}
_ALL_SIZES = {
    "all_compiler": _RATIOS["compiler"],
    "all_ceiling": _RATIOS["ceiling"],
    "without_python": ("without Python: against with it, external timer", PALETTE[2]),
}
_GAINS = {
    "subject_gain": ("the subject's language", PALETTE[0]),
    "baseline_gain": ("the baseline's language", PALETTE[1]),
}
_MEAN_NOTE = "The last row is the geometric mean over the algorithms that have such a bar. "


def _panels(
    parts: list[Parts], series: dict[str, tuple[str, Any]], words: Words
) -> tuple[dict[str, pd.DataFrame], list[pd.DataFrame]]:
    """The bars by each panel's heading, and the ratios behind them."""
    panels: dict[str, pd.DataFrame] = {}
    behind: list[pd.DataFrame] = []
    for each in parts:
        own = {label: rows for field, (label, _) in series.items() if len(rows := getattr(each, field))}
        shown = words.shown(each.ceiling["algorithm"])
        if bars := [
            bar for label, rows in own.items() for bar in bars_of(rows, label, words, shown, overall=True)
        ]:
            sides = (
                f"{words.backend(each.ceiling['subject'].iloc[0])} and {words.plain_baseline(each.compiler)}"
            )
            against = each.ceiling["against"].iloc[0]
            apart = f", against {words.backend(against)}" * bool(against)
            panels[f"{sides}{apart}; {conditions(each.ceiling)}"] = pd.DataFrame(bars)
            behind += own.values()
    return panels, behind


def _notes(panels: dict[str, pd.DataFrame], behind: list[pd.DataFrame]) -> str:
    bars = pd.concat(panels.values())
    has_mean = any(rows["algorithm"].nunique() > 1 for rows in behind)
    return _MEAN_NOTE * has_mean + bar_notes(pd.concat(behind), bars)


def draw(results: Results) -> Drawing | None:
    """`results` are of one device and type."""
    words, parts = Words(results), [each for each in headline_parts(results) if len(each.compiler)]
    panels, behind = _panels(parts, _RATIOS, words)
    if not panels:
        return None
    best = pd.concat([each.ceiling for each in parts])
    switches = sorted({name for each in parts for name in each.switches})
    caption = (
        "For the compiler, a bar is the plain baseline's time over the plain subject's, at the largest size "
        f"that both ran. For the ceiling, it is {words.baselines('time', best)} over the best subject's, at "
        "the largest size. The dashed line is parity. "
        + (f"The best subjects rely on the compiler switches {listed(switches)}. " if switches else "")
    )
    return Drawing(
        bar_figure(panels, words, dict(_RATIOS.values()), "speed (% of the baseline)"),
        f"Like for like, and best against best, on {words.devices(best)}",
        caption + _notes(panels, behind) + words.notes(best),
        weight=best["algorithm"].nunique() + 1 / best["width"].min() - 0.05,
    )


def draw_all_sizes(results: Results) -> Drawing | None:
    words = Words(results)
    parts = [each for each in headline_parts(results) if len(each.compiler) and has_sizes(each)]
    panels, behind = _panels(parts, _ALL_SIZES, words)
    if not panels:
        return None
    best = pd.concat([each.all_ceiling for each in parts])
    caption = (
        "A bar is a geometric mean over the sizes that ran. For the compiler it is of the plain baseline's "
        f"time over the plain subject's, and for the ceiling of {words.baselines('time', best)} over the "
        "best subject's. "
    )
    if any(len(each.without_python) for each in parts):
        caption += (
            "Without Python it is of the subject's time from Python over its time from a native program, "
            "under the external timer and at the ahead-of-time study's sizes. "
        )
    return Drawing(
        bar_figure(panels, words, dict(_ALL_SIZES.values()), "speed (% of the other side)"),
        f"Over all sizes on {words.devices(best)}",
        f"{caption}The dashed line is parity. {_notes(panels, behind)}{words.notes(best)}",
        weight=best["algorithm"].nunique() + 1 / best["width"].min() - 0.1,
    )


def draw_gains(results: Results) -> Drawing | None:
    words, parts = Words(results), [each for each in headline_parts(results) if len(each.compiler)]
    panels, behind = _panels(parts, _GAINS, words)
    if not panels:
        return None
    figure = bar_figure(
        panels,
        words,
        dict(_GAINS.values()),
        "times as fast as its own plain variant",
        lambda percent: gain_text(percent / 100),
    )
    most = max(bars["value"].max() for bars in panels.values())
    for axes in figure.axes:
        axes.set_xlim(80, 1.5 * max(most, 200))
        log_axis(axes, "x")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda percent, _: f"{percent / 100:g}"))
    caption = (
        "A bar is the time of a language's plain variant over that of its fastest, at the largest size at "
        "which both languages' plain variants ran. The scale is logarithmic, and the dashed line is no gain. "
        "A panel's heading names the subject first. "
    )
    title = f"What tuning gains in each language on {words.devices(pd.concat(behind))}"
    return Drawing(figure, title, caption + _notes(panels, behind), weight=0.6)
