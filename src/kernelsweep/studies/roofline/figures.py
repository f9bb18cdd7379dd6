"""The roofline: measured roofs, the intensity sweep across them, and every other algorithm as a point."""

from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.figures.selection import device_of, main_slice
from kernelsweep.analysis.figures.style import (
    Drawing,
    backend_look,
    log_axis,
    panels,
    ring_flagged,
    shared_legend,
)
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import each_row
from kernelsweep.studies.roofline.tables import roofline_points


def _roofs(axes: Any, bandwidth: float, peak: float, span: tuple[float, float]) -> None:
    corners = np.array([span[0], peak / bandwidth, span[1]])
    label = f"measured roofs: {bandwidth:,.0f} GB/s, {peak:,.0f} GFLOP/s"
    axes.plot(corners, np.minimum(corners * bandwidth, peak), color="0.1", linewidth=1.6, label=label)


def _sweeps(axes: Any, points: pd.DataFrame) -> None:
    for (_, backend, variant), curve in points.sort_values("intensity").groupby(
        ["algorithm", "backend", "variant"]
    ):
        line, label = (":", f"{backend} plain") if variant == "plain" else ("-", backend)
        axes.plot(
            curve["intensity"],
            curve["gflops"],
            linestyle=line,
            markersize=4,
            label=label,
            **backend_look(backend),
        )
    ring_flagged(axes, points, "intensity", "gflops")
    names = ", ".join(sorted({details["title"] for details in points["details"]}))
    axes.set_title(f"Nested {names}")


def _algorithms(axes: Any, points: pd.DataFrame) -> None:
    best = points.sort_values("median_s").drop_duplicates(["algorithm", "case", "backend"])
    for backend, rows in best.groupby("backend"):
        axes.plot(
            rows["intensity"],
            rows["gflops"],
            linestyle="",
            markersize=5,
            label=backend,
            **backend_look(backend),
        )
    ring_flagged(axes, best, "intensity", "gflops")
    # Names stand along the bottom, each on a thin line up to its points, pushed apart where they crowd.
    tops = best.drop_duplicates(["algorithm", "case"]).sort_values("intensity")
    low, high = np.log(axes.get_xlim())
    place = -np.inf
    for top in each_row(tops):
        place = max((np.log(top.intensity) - low) / (high - low), place + 0.033)
        axes.annotate(
            f"{top.algorithm} {top.case}".strip(),
            (top.intensity, top.gflops),
            (place, 0.02),
            textcoords="axes fraction",
            rotation=90,
            ha="center",
            fontsize=7,
            zorder=1.8,
            arrowprops={"arrowstyle": "-", "color": "0.6", "linewidth": 0.5, "relpos": (0.5, 1)},
        )
    axes.set_title("Each algorithm at its largest size, best variant")


def draw(results: Results) -> Drawing | None:
    """`results` are of one device and width."""
    if (points := roofline_points(results)).empty:
        return None
    device, (points, conditions) = device_of(points), main_slice(points)
    bandwidth, peak = points["roof_gbps"].iloc[0], points["roof_gflops"].iloc[0]
    points = points[(points["algorithm"] != "roof") & (points["flops"] > 0)]
    swept = points["algorithm"].isin(points.loc[points["study"] == "roofline", "algorithm"])
    others = points[points["study"] == "speedup"]
    parts: list[tuple[Any, pd.DataFrame]] = [
        (plot, rows) for plot, rows in ((_sweeps, points[swept]), (_algorithms, others)) if not rows.empty
    ]
    figure, all_axes = panels(max(len(parts), 1), size=(5.2, 3.8), sharey=True)
    for axes, (plot, rows) in zip(all_axes, parts or [(None, points)], strict=True):
        intensities = [*rows["intensity"], peak / bandwidth]
        span = (min(intensities) / 2, max(intensities) * 3)
        _roofs(axes, bandwidth, peak, span)
        lowest = min([*points["gflops"], span[0] * bandwidth])
        axes.set(xlim=span, ylim=(lowest / 8, 2 * peak), xlabel="arithmetic intensity (FLOP per byte)")
        log_axis(axes, "x")
        log_axis(axes, "y")
        if plot:
            plot(axes, rows)
    all_axes[0].set_ylabel("GFLOP/s")
    shared_legend(figure, columns=2 * len(all_axes))
    return Drawing(figure, f"Roofline of {device}\n{conditions}")
