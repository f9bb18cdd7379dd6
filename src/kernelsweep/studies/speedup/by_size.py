"""Speedup against size, a panel an algorithm: a mean over sizes hides what a call's fixed cost does."""

from typing import Any

import pandas as pd

from kernelsweep.analysis.figures.curves import curves
from kernelsweep.analysis.figures.style import MARKERS, PALETTE, Drawing, build_looks, shared_legend
from kernelsweep.analysis.figures.ticks import log_axis
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.wording import interval_of
from kernelsweep.studies.speedup import headline
from kernelsweep.studies.speedup.bars import PARITY
from kernelsweep.studies.speedup.pairing import PLAIN
from kernelsweep.studies.speedup.scaling import MOST_PANELS, PANELS_NOTE, panel_each, size_unit
from kernelsweep.studies.speedup.tables import BEST, WORK
from kernelsweep.studies.speedup.wording import Words, conditions, names_its_variant


def _with_sizes(results: Results) -> list[pd.DataFrame]:
    """A subject that was only spot-checked has no curve."""
    slices = headline.headline_slices(results)
    return [rows for rows in slices if rows.groupby(WORK)["size"].nunique().max() > 1]


def _series(results: Results, names: Words) -> tuple[list[pd.DataFrame], dict[str, dict[str, Any]]]:
    """On one device, each subject's best and plain variants; on several, the best alone."""
    slices, parts, looks = _with_sizes(results), [], {}
    several = len({rows["device"].iloc[0] for rows in slices}) > 1
    keys = [f"{rows['subject'].iloc[0]}/{rows['against'].iloc[0]}" for rows in slices]
    for place, rows in enumerate(slices):
        look, subject = build_looks(keys)[keys[place]], names.subject(rows)
        if several:
            label = names.subject_on_device(rows)
            looks[label] = {"color": PALETTE[place % len(PALETTE)], "marker": MARKERS[place % len(MARKERS)]}
            parts.append(rows[rows["is_best"]].assign(series=label))
            continue
        if names_its_variant(rows):
            looks[subject] = look
            parts.append(rows.assign(series=subject))
            continue
        best, plain = (f"{subject}, {names(variant)}" for variant in (BEST, PLAIN))
        looks[best] = look
        looks[plain] = look | {"linestyle": ":", "markerfacecolor": "white"}
        has_more = rows["algorithm"].isin(rows.loc[rows["variant"] != PLAIN, "algorithm"])
        parts.append(rows[rows["is_best"] & has_more].assign(series=best))
        parts.append(rows[rows["variant"] == PLAIN].assign(series=plain))
    return parts, looks


def draw(results: Results) -> Drawing | None:
    names = Words(results)
    parts, looks = _series(results, names)
    if not parts:
        return None
    rows = pd.concat(parts, ignore_index=True)
    rows = rows.assign(value=rows["speedup_pct"], low=rows["ci_low_pct"], high=rows["ci_high_pct"])
    if not (drawn := panel_each(rows, "size", names)):
        return None
    for axes, own in drawn:
        curves(axes, own, "size", looks)
        axes.axhline(100, **PARITY)
        most = max(100, own["high"].clip(upper=1.5 * own["value"].max()).max())
        axes.set(xlabel=size_unit(results, own), ylim=(0, 1.1 * most))
        log_axis(axes, "x", base=2)
        if axes.get_subplotspec().is_first_col():
            axes.set_ylabel("speed (%)")
    shared_legend(figure := drawn[0][0].figure)
    rows = pd.concat([own for _, own in drawn])
    settings = [f"{names.subject_on_device(own)}: {conditions(own)}." for own in _with_sizes(results)]
    caption = (
        f"A point is {names.baselines('time', rows)} over the subject's, at one size. "
        f"The dashed line is parity. Each vertical line is a {interval_of(rows)}. "
        f"Algorithms that ran at one size are left out.{PANELS_NOTE * (len(drawn) == MOST_PANELS)}"
        + names.notes(rows)
    )
    title = f"Speed against {names.baseline(rows)}, by size, on {names.devices(rows)}"
    title += f"\n{conditions(rows)}" * (len(set(map(conditions, _with_sizes(results)))) == 1)
    return Drawing(figure, title, " ".join([caption, *settings]), weight=0.5)
