"""Time, rate and speed along an axis, with a panel for each kind of work."""

import pandas as pd

from kernelsweep.analysis.cells import main_slice, records, without_twins
from kernelsweep.analysis.figures.looks import (
    HOLLOW,
    Look,
    Looks,
    build_looks,
    in_turn,
    named_looks,
    variant_looks,
)
from kernelsweep.analysis.figures.plots import MOST_PANELS, curve_figure, in_large_units, tidy, with_rate
from kernelsweep.analysis.figures.style import Drawing
from kernelsweep.analysis.figures.times import time_drawing
from kernelsweep.analysis.ranking import variants_say_enough
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.wording import Names, conditions, interval_of
from kernelsweep.core.figure_settings import FigureSettings
from kernelsweep.core.sides import PLAIN
from kernelsweep.studies.speedup import headline
from kernelsweep.studies.speedup.tables import BEST, WORK
from kernelsweep.studies.speedup.wording import Words, names_its_variant

# Below this many FLOP per byte, bandwidth says more about a kernel than arithmetic does.
_STREAMING_INTENSITY = 2


def _without_middle_rungs(cells: pd.DataFrame) -> pd.DataFrame:
    """A ladder has its own figure."""
    is_rung = cells["details"].map(lambda details: "rung" in details).astype(bool)
    return cells[~is_rung | cells["variant"].isin([PLAIN, "tuned"])]


def _along(rows: pd.DataFrame, axis: str, names: Names) -> pd.DataFrame:
    """The work that has several values of `axis`, each kind in its panel."""
    rows = names.in_panels(rows[rows.groupby(WORK)[axis].transform("nunique") > 1])
    units = [cell.details.get("size_unit", axis) if axis == "size" else axis for cell in rows["cell"]]
    return rows.assign(x=rows[axis], x_label=units)


def _interval_note(points: pd.DataFrame) -> str:
    note = f"Each vertical line is a {interval_of(points)}."
    if points["panel"].nunique() > MOST_PANELS:
        note += f" At most {MOST_PANELS} panels are shown; the tables have all."
    return note


def times(results: Results) -> Drawing | None:
    names, cells = Names(results), without_twins(_without_middle_rungs(results.cells))
    cells = cells[cells["study"] == "speedup"]
    x = FigureSettings.of(results.config).x
    if variants_say_enough(records(cells)):
        return time_drawing(records(cells), x, names, lambda cell: names(cell.variant), results.variants)
    return time_drawing(records(cells), x, names, names.implementation, results.variants)


def _rate(cells: pd.DataFrame) -> pd.DataFrame:
    """One panel's. A spec that has no cost model gives no bytes or operations to count."""
    if cells["gbps"].isna().all():
        return with_rate(cells, 1 / cells["median_s"]).assign(value_label="calls/s")
    if (cells["flops"] / cells["bytes"]).max() < _STREAMING_INTENSITY:
        return with_rate(cells, cells["gbps"]).assign(value_label="GB/s")
    unit = "GFLOP/s" if "float" in cells["dtype"].iloc[0] else "GOP/s"
    return with_rate(cells, cells["gflops"]).assign(value_label=unit)


def _scaling(results: Results, cells: pd.DataFrame, axis: str, title: str, held: str = "") -> Drawing | None:
    names = Names(results)
    if (rows := _along(_without_middle_rungs(cells), axis, names)).empty:
        return None
    rows = pd.concat(_rate(own) for _, own in rows.groupby("panel", sort=False))
    points = in_large_units(tidy(rows, series=[names.implementation(cell) for cell in rows["cell"]]))
    return Drawing(
        curve_figure(points, variant_looks(points.sort_values("series"), results.variants), "log"),
        f"{title} on {names.devices(points)}\n{conditions(points)}{held}",
        f"A point is the rate at one cell's median time. {_interval_note(points)}",
        algorithms=rows["algorithm"],
    )


def scaling_with_size(results: Results) -> Drawing | None:
    return _scaling(results, main_slice(results.ok("speedup")), "size", "Scaling with size")


def scaling_with_cores(results: Results) -> Drawing | None:
    cells = main_slice(results.ok("speedup"), all_cores=True).dropna(subset="cores")
    # The largest size that ran on the fewest cores has run on the others too.
    fewest = cells[cells["cores"] == cells["cores"].min()].groupby("algorithm")["size"].max()
    cells = cells[cells["size"] == cells["algorithm"].map(fewest)]
    return _scaling(results, cells, "cores", "Scaling with cores", ", largest size")


def ladder(results: Results) -> Drawing | None:
    """A curve for each rung, and a panel for each back end. `results` are of one algorithm on one device."""
    cells, names = main_slice(results.ok("speedup").dropna(subset="items")), Names(results)
    if cells.empty:
        return None
    sizes = cells.groupby("build")["size"].transform("nunique")
    cells = cells[sizes >= min(sizes.max(), 2)]  # a back end that was only spot-checked has no curve
    details, rows = cells["details"].iloc[0], records(cells)
    points = tidy(
        with_rate(cells, cells["items"] / cells["median_s"] / 1e9),
        # A back end without a ladder of its own shows as one curve.
        series=[names(cell.details.get("rung", cell.variant)) for cell in rows],
        rung=[cell.details.get("rung_order", 0) for cell in rows],
        panel=[f"{names.backend(cell.build)} {names(cell.case)} {names(cell.axes)}".strip() for cell in rows],
        x=cells["size"],
        x_label=details.get("size_unit", "size"),
        value_label=f"billion {details.get('item_unit', 'items')}/s",
    )
    points["rungs"] = points.groupby("panel")["series"].transform("nunique")
    points = points.sort_values(["rungs", "panel", "rung"], ascending=[False, True, True])
    return Drawing(
        curve_figure(points, in_turn(points["series"]), "zero", columns=3, share_y=True),
        f"{names.algorithm(rows[0].algorithm)} ladder on {names.devices(cells)}\n{conditions(cells)}",
        "A curve is one step of optimisation, and a point the rate at one cell's median time. "
        + _interval_note(points),
    )


def _speed_series(
    slices: list[pd.DataFrame], words: Words, named: Looks
) -> tuple[pd.DataFrame, dict[str, Look]]:
    """On several devices, each subject's best variant. On one, its plain one too, or else each of them."""
    if len({rows["device"].iloc[0] for rows in slices}) > 1:
        every = pd.concat(
            rows[rows["is_best"]].assign(
                series=words.subject_on_device(rows) + words.timer_among(rows, slices)
            )
            for rows in slices
        )
        return every, in_turn(every["series"])
    keys = [f"{rows['subject'].iloc[0]}/{rows['against'].iloc[0]}" for rows in slices]
    parts, looks, usual = [], {}, build_looks(keys)
    for key, rows in zip(keys, slices, strict=True):
        subject = words.subject(rows) + words.timer_among(rows, slices)
        if names_its_variant(rows):
            if rows["variant"].iloc[0] not in named:
                looks[subject] = usual[key]
            parts.append(rows.assign(series=subject))
            continue
        best, plain = (f"{subject}, {words(variant)}" for variant in (BEST, PLAIN))
        looks |= {best: usual[key], plain: usual[key] | HOLLOW}
        others, apart = rows[rows["variant"] != PLAIN], rows["algorithm"].isin(headline.with_rivals(rows))
        with_best = rows["algorithm"].isin(others["algorithm"]) & ~apart
        parts.append(rows[rows["is_best"] & with_best].assign(series=best))
        parts.append(rows[rows["variant"] == PLAIN].assign(series=plain))
        rivals = others[apart[others.index]]
        parts.append(rivals.assign(series=[f"{subject}, {words(variant)}" for variant in rivals["variant"]]))
    every = pd.concat(parts)
    shown = [looks[name] for name in set(every["series"]) if name in looks]
    rest = every[~every["series"].isin(list(looks))]
    own = {
        name: named[variant]
        for name, variant in zip(rest["series"], rest["variant"], strict=True)
        if variant in named
    }
    return every, looks | in_turn(rest["series"], own, beside=shown)


def speed_with_size(results: Results) -> Drawing | None:
    """A mean over sizes hides what a call's fixed cost does. A subject at one size has no curve."""
    words, slices = Words(results), headline.headline_slices(results)
    if not (slices := [rows for rows in slices if rows.groupby(WORK)["size"].nunique().max() > 1]):
        return None
    rows, looks = _speed_series(slices, words, named_looks(results.variants))
    if (rows := _along(rows.reset_index(drop=True), "size", words)).empty:
        return None
    points = tidy(
        rows,
        value=rows["speedup_pct"],
        low=rows["ci_low_pct"],
        high=rows["ci_high_pct"],
        value_label="speed (%)",
    )
    title = f"Speed against {words.baseline(rows)}, by size, on {words.devices(rows)}"
    if len(set(map(conditions, slices))) == 1:
        title += f"\n{conditions(rows)}"
    caption = (
        f"A point is {words.baselines('time', rows)} over the subject's, at one size. The dashed line is "
        f"parity. {_interval_note(points)} Algorithms that ran at one size are left out.{words.notes(rows)}"
    )
    settings = [f"{words.subject_on_device(own)}: {conditions(own)}." for own in slices]
    figure = curve_figure(points, looks, "zero", reference=100)
    return Drawing(figure, title, " ".join([caption, *settings]), weight=0.5, algorithms=rows["algorithm"])
