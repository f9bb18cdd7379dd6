"""Ratios as bars, with a row for each kind of work and one for their mean."""

from collections.abc import Callable, Iterable, Mapping

import pandas as pd
from matplotlib.figure import Figure

from kernelsweep.analysis.figures.looks import PALETTE, Looks, in_turn, named_looks
from kernelsweep.analysis.figures.plots import Scale, bar_figure, tidy
from kernelsweep.analysis.figures.style import Drawing
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.wording import conditions, interval_of, percent_text, type_names
from kernelsweep.core.sides import PLAIN
from kernelsweep.core.text import listed, natural_order, plural
from kernelsweep.studies.speedup import headline
from kernelsweep.studies.speedup.headline import at_largest, mean_of
from kernelsweep.studies.speedup.like_for_like import Parts, headline_parts
from kernelsweep.studies.speedup.tables import BEST, WORK
from kernelsweep.studies.speedup.wording import Words, gain_text, names_its_variant

Bar = dict[str, object]
_MEAN = "/mean"  # no folder has this name
_MOST_ROWS_AN_ALGORITHM = 40
# A field of `Parts`, with its series' name and colour.
_RATIOS = {
    "compiler": ("compiler: plain against plain", PALETTE[1]),
    "ceiling": ("ceiling: best against best", PALETTE[0]),
    "no_switches": ("ceiling without compiler switches", PALETTE[9]),
}
# Only the headline, at the largest sizes, is called the ceiling.
_ALL_SIZES = {
    "all_compiler": ("plain against plain", PALETTE[1]),
    "all_ceiling": ("best against best", PALETTE[0]),
}
_GAINS = {
    "subject_gain": ("the subject's language", PALETTE[0]),
    "baseline_gain": ("the baseline's language", PALETTE[1]),
}


def _bars(
    rows: pd.DataFrame, panel: str, series: str, words: Words, shown: Iterable[str], *, with_mean: bool
) -> list[Bar]:
    """The mean is over all of `rows`, whether `shown` or not."""
    parts: dict[tuple[object, str], pd.DataFrame] = {}
    for algorithm, own in rows[rows["algorithm"].isin(list(shown))].groupby("algorithm"):
        works = {words.algorithm(*work): part for work, part in own.groupby(WORK)}
        if len(works) > _MOST_ROWS_AN_ALGORITHM:
            works = {f"{words.algorithm(algorithm)}, mean of its cases and axis values": own}
        parts |= {(algorithm, label): part for label, part in works.items()}
    if with_mean and rows["algorithm"].nunique() > 1:
        parts[_MEAN, "Geom. mean"] = rows
    return [
        {"panel": panel, "series": series, "algorithm": algorithm, "row_label": label}
        | mean_of(part).columns("value", "low", "high")
        for (algorithm, label), part in parts.items()
    ]


def _figure(
    bars: list[Bar],
    words: Words,
    looks: Looks,
    label: str,
    text: Callable[[float], str] = percent_text,
    scale: Scale = "zero",
) -> Figure:
    """In percent on a linear scale, and as factors on a logarithmic one."""
    points, unit = pd.DataFrame(bars), 100 if scale == "zero" else 1
    points[["value", "low", "high"]] *= unit
    algorithms = [*words.shown(set(points["algorithm"]) - {_MEAN}), _MEAN]
    labels, panels = natural_order(set(points["row_label"])), list(points["panel"].unique())
    order = {"panel": panels, "algorithm": algorithms, "row_label": labels}
    points = points.sort_values(list(order), key=lambda column: column.map(order[str(column.name)].index))
    rows = points["algorithm"] + "/" + points["row_label"]
    points = tidy(points, x=rows, text=points["value"].map(text), value_label=label)
    return bar_figure(points, looks, scale, reference=unit)


def _notes(bars: list[Bar]) -> str:
    note = f"Each black line is a {interval_of(pd.DataFrame(bars))}."
    return f"{note} * marks a bar with a flagged cell." if any(bar["flags"] for bar in bars) else note


def _speed_caption(rows: pd.DataFrame, words: Words, bars: list[Bar], means: list[str]) -> str:
    rows = rows[rows["is_largest"]]
    caption = (
        f"A bar is {words.baselines('time', rows)} over the subject's, at the algorithm's largest size; "
        "the dashed line is parity. "
    )
    if means:
        caption += f"The last row is the geometric mean over all {'; '.join(means)}, where each counts once. "
    return caption + _notes(bars) + words.notes(rows)


def _counted(rows: pd.DataFrame, of: str) -> list[str]:
    count = rows["algorithm"].nunique()
    return [f"{plural(count, 'algorithm')} of {of}"] if count > 1 else []


def _subject_bars(rows: pd.DataFrame, panel: str, words: Words) -> list[Bar]:
    """Plain beside the best, or beside each of its rivals."""
    shown, largest = set(words.shown(rows["algorithm"])), rows[rows["is_largest"]]
    if names_its_variant(rows):
        return _bars(at_largest(rows, BEST), panel, "", words, shown, with_mean=True)
    others = largest[largest["variant"] != PLAIN]
    apart, with_best = shown & headline.with_rivals(largest), shown & set(others["algorithm"])
    best, plain = (f"{words(variant)} variant" for variant in (BEST, PLAIN))
    bars = _bars(at_largest(rows, BEST), panel, best, words, with_best - apart, with_mean=len(others) > 0)
    for variant, own in others.groupby("variant"):
        bars += _bars(own, panel, words(variant), words, apart, with_mean=False)
    has_mean = others.empty or not headline.plain_of_all(rows).empty
    return bars + _bars(at_largest(rows, PLAIN), panel, plain, words, shown, with_mean=has_mean)


def speedup(results: Results) -> Drawing | None:
    """`results` are of one device, timing mode and width."""
    words, every = Words(results), headline.ratios(results)
    bars: list[Bar] = []
    means: list[str] = []
    for rows in headline.slices(results):
        panel = words.subject(rows)
        if every["dtype"].nunique() > 1:
            panel += f", {type_names(rows)}"
        if words.shown(rows["algorithm"]):
            bars += _subject_bars(rows, panel, words)
            means += _counted(rows, panel)
    if not bars:
        return None
    plain = f"{words(PLAIN)} variant"
    own = {words(variant): look for variant, look in named_looks(results.variants).items()}
    looks = in_turn((str(bar["series"]) for bar in bars if bar["series"] != plain), own) | {
        plain: {"color": "0.7"}
    }
    on_kernel_timer = (every["timing"] == "kernel").mean()
    return Drawing(
        _figure(bars, words, looks, f"speed (% of {words.baseline(every)})"),
        f"Speed against {words.baseline(every)} on {words.devices(every)}\n{conditions(every)}",
        _speed_caption(every, words, bars, means),
        weight=every["algorithm"].nunique() + on_kernel_timer / 2 + 1 / every["width"].min(),
        algorithms=every["algorithm"],
    )


def across_devices(results: Results) -> Drawing | None:
    words = Words(results)
    if not (slices := [rows for rows in headline.headline_slices(results) if words.shown(rows["algorithm"])]):
        return None
    every, means, settings = pd.concat(slices), [], []
    bars: list[Bar] = []
    for rows in slices:
        subject = words.subject_on_device(rows)
        series = subject + words.timer_among(rows, slices)
        # A mean of fewer algorithms would not compare.
        has_all = set(rows["algorithm"]) == set(every["algorithm"])
        shown = words.shown(rows["algorithm"])
        bars += _bars(at_largest(rows, BEST), "", series, words, shown, with_mean=has_all)
        if has_all:
            means += _counted(rows, subject)
        settings.append(f"{subject}: {conditions(rows)}.")
    looks = in_turn(str(bar["series"]) for bar in bars)
    return Drawing(
        _figure(bars, words, looks, f"speed (% of {words.baseline(every)})"),
        f"The best variant against {words.baseline(every)} on each device",
        " ".join([_speed_caption(every, words, bars, means), *settings]),
        weight=every["algorithm"].nunique() + 1,
        algorithms=every["algorithm"],
    )


def _bars_of_parts(parts: list[Parts], series: Mapping[str, tuple[str, str]], words: Words) -> list[Bar]:
    """A panel for each headline."""
    bars: list[Bar] = []
    for each in parts:
        first, shown = each.ceiling.iloc[0], words.shown(each.ceiling["algorithm"])
        sides = f"{words.backend(first['subject'])} and {words.plain_baseline(each.compiler)}"
        if first["against"]:
            sides += f", against {words.backend(first['against'])}"
        for field, (name, _) in series.items():
            panel = f"{sides}; {conditions(each.ceiling)}"
            bars += _bars(getattr(each, field), panel, name, words, shown, with_mean=True)
    return bars


def _looks(series: Mapping[str, tuple[str, str]]) -> Looks:
    return {name: {"color": colour} for name, colour in series.values()}


def _notes_of_parts(bars: list[Bar]) -> str:
    if any(bar["algorithm"] == _MEAN for bar in bars):
        return f"The last row is the geometric mean over the algorithms that have such a bar. {_notes(bars)}"
    return _notes(bars)


def like_for_like(results: Results) -> Drawing | None:
    """`results` are of one device and type, as for the two figures below."""
    words, parts = Words(results), [each for each in headline_parts(results) if len(each.compiler)]
    if not (bars := _bars_of_parts(parts, _RATIOS, words)):
        return None
    best = pd.concat([each.ceiling for each in parts])
    caption = (
        "For the compiler, a bar is the plain baseline's time over the plain subject's, at the largest size "
        f"that both ran. For the ceiling, it is {words.baselines('time', best)} over the best subject's, at "
        "the largest size. The dashed line is parity. "
    )
    if switches := sorted({name for each in parts for name in each.switches}):
        caption += f"The best subjects rely on the compiler switches {listed(switches)}. "
    return Drawing(
        _figure(bars, words, _looks(_RATIOS), "speed (% of the baseline)"),
        f"Like for like, and best against best, on {words.devices(best)}",
        caption + _notes_of_parts(bars) + words.notes(best),
        weight=best["algorithm"].nunique() + 1 / best["width"].min() - 0.05,
        algorithms=best["algorithm"],
    )


def all_sizes(results: Results) -> Drawing | None:
    words, parts = (
        Words(results),
        [each for each in headline_parts(results) if len(each.compiler) and each.has_sizes],
    )
    if not (bars := _bars_of_parts(parts, _ALL_SIZES, words)):
        return None
    best = pd.concat([each.all_ceiling for each in parts])
    return Drawing(
        _figure(bars, words, _looks(_ALL_SIZES), "speed (% of the baseline)"),
        f"Over all sizes on {words.devices(best)}",
        "A bar is a geometric mean over the sizes that ran: of the plain baseline's time "
        f"over the plain subject's, or of {words.baselines('time', best)} over the "
        f"best subject's. The dashed line is parity. {_notes_of_parts(bars)}{words.notes(best)}",
        weight=best["algorithm"].nunique() + 1 / best["width"].min() - 0.1,
        algorithms=best["algorithm"],
    )


def tuning_gain(results: Results) -> Drawing | None:
    words, parts = Words(results), [each for each in headline_parts(results) if len(each.compiler)]
    if not (bars := _bars_of_parts(parts, _GAINS, words)):
        return None
    return Drawing(
        _figure(bars, words, _looks(_GAINS), "times as fast as its own plain variant", gain_text, "log"),
        f"What tuning gains in each language on {words.devices(parts[0].ceiling)}",
        "A bar is the time of a language's plain variant over that of its fastest, at the largest size at "
        "which both languages' plain variants ran. The scale is logarithmic, and the dashed line is no gain. "
        f"A panel's heading names the subject first. {_notes_of_parts(bars)}",
        weight=0.6,
        algorithms=[str(bar["algorithm"]) for bar in bars],
    )
