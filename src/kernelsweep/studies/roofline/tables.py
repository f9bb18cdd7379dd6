"""Each kernel's arithmetic intensity and rate, beside the roofs measured on its device."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.roofs import measured_roofs, nearer_roof, tensor_roofs, with_roofs
from kernelsweep.analysis.tables import each_row, write_csv
from kernelsweep.core.text import listed
from kernelsweep.core.upgrade import ROOF_AT_MEDIAN

_COLUMNS = [
    *("device", "algorithm", "case", "backend", "variant", "size", "timing", "width", "cores", "intensity"),
    *("gflops", "gbps", "roof_gbps", "roof_gflops", "roof_pct", "bound", "in_cache", "flags", "shard"),
    *("toolchain", "axes", "dtype", "roof_cache_gbps"),
]
_PATTERNS = {name: name for name in ("read", "write", "copy", "triad")} | {"update": "scaling in place"}
_OTHER_ROOFS = {
    "cache": "repeated reads of a small array for the cache",
    "fma": "fused multiply-adds for arithmetic",
    "tensor": "matrix instructions alone for matrix products",
}


def roofline_points(results: Results) -> pd.DataFrame:
    """The cells that have roofs. `intensity` is in FLOP per byte, and a roof's own cells count as largest."""
    cells = results.ok("speedup", "roofline")
    sizes = cells.groupby(["device", "algorithm", "width", "dtype", "cores"], dropna=False)["size"]
    points = with_roofs(cells, results.cells).assign(
        is_largest=(cells["size"] == sizes.transform("max")) | (cells["algorithm"] == "roof"),
        intensity=cells["flops"] / cells["bytes"],
        bound=nearer_roof,
    )
    has_roofs = points["roof_gbps"].notna() & points["roof_gflops"].notna()
    points = points[has_roofs | ((points["algorithm"] == "roof") & (points["case"] == "tensor"))]
    return points.sort_values(["device", "algorithm", "backend", "variant", "intensity", "shard"])


def write_tables(results: Results, folder: Path) -> None:
    table = roofline_points(results).query("is_largest")[_COLUMNS]
    write_csv(table.replace({"roof_gflops": {np.inf: np.nan}}), folder / "tables" / "roofline.csv")


def _best_first(roofs: pd.DataFrame) -> pd.DataFrame:
    """The kernel timer, and the most cores."""
    roofs = roofs.assign(by_host=roofs["timer"] == "host")
    return roofs.sort_values(["by_host", "cores"], ascending=[True, False])


def findings(results: Results) -> list[str]:
    roofs = _best_first(measured_roofs(results.cells).dropna(subset=["roof_gbps", "roof_gflops"]))
    found = [
        f"{roof.device} moves {roof.roof_gbps:,.0f} GB/s and computes {roof.roof_gflops:,.0f} GFLOP/s in "
        f"float{roof.width}, so kernels below {roof.roof_gflops / roof.roof_gbps:.1f} FLOP per byte "
        "are memory-bound."
        for roof in each_row(roofs.drop_duplicates(["device", "width"]).sort_values(["device", "width"]))
    ]
    tensor = _best_first(tensor_roofs(results.cells)).drop_duplicates(["device", "dtype"])
    for device, own in tensor.sort_values(["width", "dtype"]).groupby("device"):
        rates = (f"{roof.roof_tensor_gflops / 1e3:,.1f} in {roof.dtype}" for roof in each_row(own))
        found.append(f"The tensor cores of {device} reach these TFLOP/s: {listed(rates)}.")
    return found


def method(results: Results) -> Iterator[str]:
    if not results.cells["roof_pct"].notna().any():
        return
    cells = results.ok("roofline").query("algorithm == 'roof'")
    cases = set(cells["case"])
    sample = (
        "median sample"
        if any(ROOF_AT_MEDIAN in details for details in cells["details"])
        else "fastest sample"
    )
    patterns = [name for case, name in _PATTERNS.items() if case in cases]
    roofs = [f"the best of {listed(patterns)} for bandwidth (1 GB is 10^9 bytes)"]
    roofs += [text for case, text in _OTHER_ROOFS.items() if case in cases]
    yield f"Roofs were measured on the same device: {'; '.join(roofs)}."
    yield f"Each roof is the rate of its kernel's {sample}."
