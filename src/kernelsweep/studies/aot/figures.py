"""What leaving Python gains, against size: a panel for each algorithm."""

from itertools import cycle

from kernelsweep.analysis.figures.curves import curves
from kernelsweep.analysis.figures.style import Drawing, backend_look, panels, shared_legend
from kernelsweep.analysis.figures.ticks import log_axis
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import each_row
from kernelsweep.analysis.wording import Names, interval_name, type_names
from kernelsweep.core.text import plural
from kernelsweep.studies.aot.tables import work_name
from kernelsweep.studies.shared.launcher_gains import comparable


def draw(results: Results) -> Drawing | None:
    names, rows = Names(results), comparable(results)
    if rows.empty:
        return None
    # The device's timer sees no launch, so it is drawn only for want of the other.
    timing = "external" if (rows["timing"] == "external").any() else "kernel"
    rows = rows[rows["timing"] == timing]
    series = [f"{names.backend(row.build)}, {names(row.variant)}" for row in each_row(rows)]
    rows = rows.assign(series=series, value=rows["gain"], low=rows["ci_low"], high=rows["ci_high"])
    looks = {
        series: backend_look(backend) | {"linestyle": style}
        for backend, own in rows.groupby("backend")
        for series, style in zip(own["series"].unique(), cycle(("-", ":", "--", "-.")))
    }
    works = [
        own
        for algorithm in names.shown(rows["algorithm"])
        for _, own in rows[rows["algorithm"] == algorithm].groupby(["case", "axes"])
    ]
    figure, all_axes = panels(len(works), columns=4, size=(1.5, 1.25 if len(works) > 4 else 1.9))
    for axes, own in zip(all_axes, works, strict=True):
        first = next(each_row(own))
        curves(axes, own, "size", looks)
        axes.axhline(1, color="0.3", linestyle="--", linewidth=0.7)
        most = max(1.2, own["high"].clip(upper=1.5 * own["value"].max()).max())
        axes.set(title=work_name(first, names), xlabel=first.size_unit, ylim=(0, 1.1 * most))
        log_axis(axes, "x", base=2)
        if axes.get_subplotspec().is_first_col():
            axes.set_ylabel("gain (x)")
    shared_legend(figure)
    cores = [plural(count, "core") for count in rows["cores"].dropna().unique()]
    conditions = ", ".join([type_names(rows), f"{timing} timer", *cores])
    caption = (
        "A point is the time of a call from Python over that of the same call from a native program. "
        f"On the dashed line nothing is gained. Each vertical line is a {interval_name(rows['repeats'])}."
    )
    return Drawing(figure, f"What leaving Python gains on {names.devices(rows)}\n{conditions}", caption)
