"""What leaving Python gains, against size: a panel for each algorithm."""

from kernelsweep.analysis.figures.looks import variant_looks
from kernelsweep.analysis.figures.plots import curve_figure, tidy
from kernelsweep.analysis.figures.style import Drawing
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.wording import Names, conditions, interval_of
from kernelsweep.studies.shared.launcher_gains import comparable


def draw(results: Results) -> Drawing | None:
    names, rows = Names(results), comparable(results)
    # The device's timer sees no launch, so it is drawn only for want of the other.
    if (rows["timing"] == "external").any():
        rows = rows[rows["timing"] == "external"]
    if (rows := names.in_panels(rows)).empty:
        return None
    points = tidy(
        rows,
        series=[names.implementation(cell) for cell in rows["cell"]],
        x=rows["size"],
        x_label=rows["size_unit"],
        value=rows["gain"],
        low=rows["ci_low"],
        high=rows["ci_high"],
        value_label="gain (x)",
    )
    return Drawing(
        curve_figure(points, variant_looks(points, results.variants), "zero", reference=1),
        f"What leaving Python gains on {names.devices(rows)}\n{conditions(rows)}",
        "A point is the time of a call from Python over that of the same call from a native program. "
        f"On the dashed line nothing is gained. Each vertical line is a {interval_of(rows)}.",
        algorithms=rows["algorithm"],
    )
