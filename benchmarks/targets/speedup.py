"""The suite's speed targets, under the kernel timer, at every size, width and core count of the run."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from targets import largest_size, shapes
from targets.largest_size import Target

from kernelsweep.analysis.cells import without_twins
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.roofs import measured_roofs
from kernelsweep.analysis.statistics.ratio import Ratio
from kernelsweep.analysis.tables import each_row
from kernelsweep.studies.speedup.headline import mean_of, ratios
from kernelsweep.studies.speedup.tables import POINT

_SHORT_CALL_S = 1e-5
_GEMM_OF_LIBRARY = {32: 0.95, 64: 0.8}


def _fastest(cells: pd.DataFrame, *backends: str) -> dict[tuple[Any, ...], Any]:
    """The fastest cell of these back ends at each point."""
    chosen = cells[cells["backend"].isin(backends)].sort_values("median_s", ascending=False)
    return {tuple(getattr(cell, name) for name in POINT): cell for cell in each_row(chosen)}


def _pairs(cells: pd.DataFrame, ours: str, *rivals: str) -> list[tuple[Any, Any]]:
    own, other = _fastest(cells, ours), _fastest(cells, *rivals)
    return [(own[point], other[point]) for point in sorted(own.keys() & other.keys())]


def _place(cell: Any) -> str:
    return " ".join(filter(None, (cell.algorithm, cell.case, f"at {cell.size:,} in {cell.dtype}")))


def _worst(what: str, points: list[tuple[Any, float, float]]) -> Iterator[Target]:
    """Each point that misses its target, or else the nearest to missing it."""
    ranked = sorted(points, key=lambda point: point[1] / point[2])
    for cell, ratio, least in [point for point in ranked if point[1] < point[2]] or ranked[:1]:
        yield f"{what}: {_place(cell)}, of {len(points)} points", ratio, least


def _baseline_targets(results: Results, cells: pd.DataFrame) -> Iterator[Target]:
    subjects = [name for name, role in results.roles.items() if role == "subject"]
    pairs = _pairs(cells, "cuda", *subjects)
    points = [(own, other.median_s / own.median_s, 0.97) for own, other in pairs]
    yield from _worst("`cuda` against the best subject", points)

    pairs = [pair for pair in _pairs(cells, "cuda", "cupy", "torch") if pair[0].median_s > _SHORT_CALL_S]
    points = [
        (own, other.median_s / own.median_s, _GEMM_OF_LIBRARY[own.width] if own.algorithm == "gemm" else 0.97)
        for own, other in pairs
    ]
    yield from _worst("`cuda` against the best library", points)

    pairs = _pairs(cells, "c", *subjects)
    points = [(own, Ratio.between(other.cell, own.cell).high, 1.0) for own, other in pairs]
    yield from _worst("`c` against the best subject, the top of the interval", points)


def _taichi_targets(results: Results) -> Iterator[Target]:
    best = ratios(results).query(
        "is_best and backend == 'taichi_cuda' and timing == 'kernel' and width == 32"
    )
    largest = best[best["is_largest"]]
    for what, some, least in (("at the largest sizes", largest, 0.9), ("over all sizes", best, 0.85)):
        if len(some):
            mean = mean_of(some).value
            yield f"best Taichi against the baseline, geometric mean {what}", mean, least
    long = each_row(best[best["subject_s"] > _SHORT_CALL_S])
    yield from _worst("best Taichi against the baseline", [(row, row.speedup_pct / 100, 0.5) for row in long])


def targets(results: Results) -> Iterator[Target]:
    cells = without_twins(results.ok("speedup").query("timing == 'kernel'"))
    sized = cells[~cells["algorithm"].isin(shapes.ALGORITHMS)]
    yield from _baseline_targets(results, sized.assign(cores=sized["cores"].fillna(0)))
    yield from _taichi_targets(results)
    yield from largest_size.targets(results)
    roofs = measured_roofs(results.cells).groupby("device")["roof_gbps"].max().dropna()
    yield from shapes.targets(cells, roofs.to_dict())
