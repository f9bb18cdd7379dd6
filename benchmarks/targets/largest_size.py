"""The suite's speed targets at the largest size: float32, all cores, the kernel timer where both have it."""

from collections.abc import Iterator

import pandas as pd

from kernelsweep.analysis.results import Results

Target = tuple[str, float, float]
_LIBRARIES = ("cupy", "torch")
_INSTRUCTIONS_PER_INTERACTION = 12


def _largest(results: Results) -> pd.DataFrame:
    cells = results.ok("speedup", "roofline")
    cells = cells[cells["width"] == 32].assign(cores=cells["cores"].fillna(0))
    for column in ("size", "cores"):
        cells = cells[cells[column] == cells.groupby(["device", "algorithm"])[column].transform("max")]
    return cells.assign(work=(cells["algorithm"] + " " + cells["case"]).str.strip())


def _best(cells: pd.DataFrame, column: str, *backends: str, timing: str = "kernel") -> pd.Series:
    """The highest value of each work on these back ends. `speed` is calls a second."""
    chosen = cells[cells["backend"].isin(backends) & (cells["timing"] == timing)]
    return chosen.assign(speed=1 / chosen["median_s"]).groupby("work")[column].max()


def _rows(what: str, ratios: pd.Series, least: dict[str, float]) -> Iterator[Target]:
    for work, target in least.items():
        if work in ratios.dropna():
            yield what.format(work), ratios[work], target


def _gpu_targets(cells: pd.DataFrame) -> Iterator[Target]:
    cuda, taichi = _best(cells, "speed", "cuda"), _best(cells, "speed", "taichi_cuda")
    library = _best(cells, "speed", *_LIBRARIES)
    against_library = {"fill": 0.98, "saxpy": 0.98, "reduce": 0.98, "scan": 1.1}
    yield from _rows("`cuda` {} against the best library", cuda / library, against_library)
    own = dict.fromkeys(("nbody", "svd3", "p2g", "mpm2d", "mpm3d", "pathtrace"), 1.0)
    yield from _rows("`cuda` {} against the best Taichi", cuda / taichi, own)
    against_library = {"fill": 0.95, "saxpy": 0.95, "reduce": 0.85}
    yield from _rows("Taichi {} against the best library", taichi / library, against_library)

    gbps, gflops = _best(cells, "gbps", "cuda"), _best(cells, "gflops", "cuda")
    if "roof fma" not in gflops or "roof copy" not in gbps:
        return
    windows = {"stencil": 0.85, "conv2d 3x3": 0.85}
    yield from _rows("`cuda` {} against the copy bandwidth", gbps / gbps["roof copy"], windows)
    ends = {"saxpy": 0.9, "saxpy nest256": 0.9}
    yield from _rows("`cuda` {} against the roof", _best(cells, "roof_pct", "cuda") / 100, ends)
    limit = gflops["roof fma"] * 1e9 / 2 / _INSTRUCTIONS_PER_INTERACTION
    interactions = _best(cells, "items", "cuda")
    yield from _rows("`cuda` {} against the instruction limit", interactions * cuda / limit, {"nbody": 0.9})
    yield from _rows("Taichi {} against the instruction limit", interactions * taichi / limit, {"nbody": 0.8})


def _cpu_targets(cells: pd.DataFrame) -> Iterator[Target]:
    ratios = _best(cells, "speed", "c", timing="external") / _best(cells, "speed", "numpy", timing="external")
    least = {"fill": 1.0, "saxpy": 1.0, "reduce": 1.0, "gemm": 0.7}
    yield from _rows("`c` {} against NumPy (external timer)", ratios, least)


def targets(results: Results) -> Iterator[Target]:
    for _, cells in _largest(results).groupby("device"):
        yield from _gpu_targets(cells)
        yield from _cpu_targets(cells)
