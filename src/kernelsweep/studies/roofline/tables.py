"""Each kernel's arithmetic intensity and rate, beside the roofs measured on its device."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.roofs import has_other_type, measured_roofs, with_roofs
from kernelsweep.analysis.tables import each_row, write_csv

_COLUMNS = [
    *("device", "algorithm", "case", "backend", "variant", "size", "timing", "width", "cores", "intensity"),
    *("gflops", "gbps", "roof_gbps", "roof_gflops", "roof_pct", "bound", "in_cache", "flags", "shard"),
    *("toolchain", "axes", "dtype"),
]


def roofline_points(results: Results) -> pd.DataFrame:
    """The roof cells, and each algorithm at its largest size. `intensity` is in FLOP per byte."""
    cells = results.ok("speedup", "roofline")
    group = cells.groupby(["device", "algorithm", "width", "dtype", "cores"], dropna=False)
    points = with_roofs(cells[cells["size"] == group["size"].transform("max")], measured_roofs(results.cells))
    points = points[points["roof_gbps"].notna() & points["roof_gflops"].notna()].copy()
    points["intensity"] = points["flops"] / points["bytes"]
    below_ridge = points["intensity"] < points["roof_gflops"] / points["roof_gbps"]
    points["bound"] = below_ridge.map({True: "memory", False: "compute"}).mask(has_other_type(points), "")
    return points.sort_values(["device", "algorithm", "backend", "variant", "intensity", "shard"])


def write_tables(results: Results, folder: Path) -> None:
    write_csv(
        roofline_points(results)[_COLUMNS].replace({"roof_gflops": {np.inf: np.nan}}),
        folder / "tables" / "roofline.csv",
    )


def findings(results: Results) -> list[str]:
    roofs = measured_roofs(results.cells).dropna(subset=["roof_gbps", "roof_gflops"])
    roofs = roofs.assign(by_host=roofs["timer"] == "host").sort_values(
        ["by_host", "cores"], ascending=[True, False]
    )
    return [
        f"{roof.device} moves {roof.roof_gbps:,.0f} GB/s and computes {roof.roof_gflops:,.0f} GFLOP/s in "
        f"float{roof.width}, so kernels below {roof.roof_gflops / roof.roof_gbps:.1f} FLOP per byte "
        "are memory-bound."
        for roof in each_row(roofs.drop_duplicates(["device", "width"]).sort_values(["device", "width"]))
    ]


def method(results: Results) -> Iterator[str]:
    if results.cells["roof_pct"].notna().any():
        yield (
            "Roofs were measured on the same device: the best of read, write, copy and triad for "
            "bandwidth (1 GB is 10^9 bytes), and fused multiply-adds for arithmetic."
        )
