"""Publish a run, and write the tables of README.md and docs/results.md from the published runs.

Usage: python benchmarks/publish.py [--gpu ARCHIVE] [--cpu ARCHIVE]

A table that follows `<!-- rows: NAME -->` gets the rows of the function NAME. Its heading is the page's own.
tests/outputs/test_results_pages.py then lists each figure of the prose that the runs no longer give.
"""

import argparse
import re
import shutil
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from kernelsweep.analysis.statistics.medians import ACROSS_PROCESSES
from kernelsweep.analysis.tables import each_row
from kernelsweep.analysis.wording import percent_text
from kernelsweep.commands.slim import slim
from kernelsweep.core.errors import plain_errors
from kernelsweep.core.text import duration
from kernelsweep.outputs.archive.opening import open_run
from kernelsweep.studies.speedup.headline import mean_of
from kernelsweep.studies.speedup.like_for_like import Parts, headline_parts

ROOT = Path(__file__).parents[1]
PUBLISHED = ROOT / "results/published"
PAGES = (ROOT / "README.md", ROOT / "docs/results.md")
GPU, CPU = "h100", "epyc"  # folders of PUBLISHED
_MARKED_TABLE = re.compile(r"(<!-- rows: (\w+) -->\n\|.*\n\|.*\n)(?:\|.*\n)*")

Rows = Iterator[list[object]]


def table(run: str, name: str) -> pd.DataFrame:
    path = PUBLISHED / run / "tables" / f"{name}.csv"
    return pd.read_csv(path, dtype={"case": str}).fillna({"case": "", "cores": 0})


def matching(rows: pd.DataFrame, **where: object) -> pd.DataFrame:
    return rows[(rows[list(where)] == pd.Series(where)).all(axis=1)]


def one(rows: pd.DataFrame, **where: object) -> Any:
    (found,) = each_row(matching(rows, **where))
    return found


@cache
def headlines(run: str) -> dict[str, Parts]:
    """Each subject's first. They come from the shards, since stored tables may have older intervals."""
    with open_run(PUBLISHED / run) as results:
        return {parts.ceiling["subject"].iloc[0]: parts for parts in reversed(headline_parts(results))}


def mean_share(rows: pd.DataFrame, unit: str = "%") -> str:
    """Only an interval over several processes is worth quoting."""
    mean = mean_of(rows)
    value, low, high = (percent_text(100 * each) for each in (mean.value, mean.low, mean.high))
    if low == high:
        low, high = f"{100 * mean.low:.1f}", f"{100 * mean.high:.1f}"
    if mean.interval == ACROSS_PROCESSES and not float(low) <= float(value) <= float(high):
        value = f"{100 * mean.value:.1f}"  # a whole number would lie outside its own interval
    return f"{value}{unit} ({low} to {high})" if mean.interval == ACROSS_PROCESSES else f"{value}{unit}"


def fastest_times(*backends: str) -> pd.Series:
    """Of the algorithms that have sizes, not shapes."""
    cells = table(GPU, "cells").query("study == 'speedup' and timing == 'kernel' and axes.isna()")
    own = cells[cells["backend"].isin(backends)]
    return own.groupby(["algorithm", "case", "size", "width"])["median_s"].min()


def _speeds(work: Any, *ratios: pd.DataFrame) -> list[str]:
    found = (matching(rows, algorithm=work.algorithm, case=work.case, size=work.size) for rows in ratios)
    return [mean_share(rows, unit="") if len(rows) else "" for rows in found]


def _named(work: Any) -> list[str]:
    return [f"`{work.algorithm}` {work.case}".strip(), f"{work.size:,}"]


def headline() -> Rows:
    runs = (headlines(GPU)["taichi_cuda"], headlines(CPU)["taichi_cpu"])
    ceilings = (f"**{mean_share(parts.ceiling)}**" for parts in runs)
    yield ["**The ceiling:** best against best, at the largest sizes", *ceilings]
    for name, field in (
        ("The compiler: plain against plain, at the largest sizes", "compiler"),
        ("Best against best, over all sizes", "all_ceiling"),
        ("Plain against plain, over all sizes", "all_compiler"),
    ):
        yield [name, *(mean_share(getattr(parts, field)) for parts in runs)]


def against_cuda() -> Rows:
    taichi, triton = headlines(GPU)["taichi_cuda"], headlines(GPU)["triton"]
    baselines = fastest_times("cuda"), fastest_times("cupy", "torch")
    for work in each_row(taichi.ceiling):
        times = [
            *(each.get((work.algorithm, work.case, work.size, 32)) for each in baselines),
            work.subject_s,
        ]
        speeds = _speeds(work, taichi.all_compiler, taichi.ceiling, triton.all_ceiling)
        yield [*_named(work), *(duration(time) if time else "" for time in times), *speeds]


def _span(values: pd.Series, form: str) -> str:
    return f"{values.min():{form}} to {values.max():{form}}"


def machine_learning() -> Rows:
    cells = matching(table(GPU, "cells"), study="speedup", dtype="bfloat16", status="ok")
    for (algorithm, case), own in cells.sort_values("median_s").groupby(["algorithm", "case"]):
        is_pytorch = (own["backend"] == "torch") | (own["variant"] == "torch_compile")
        pytorch, ours = (own[side].groupby("axes").first() for side in (is_pytorch, ~is_pytorch))
        speeds = pytorch["median_s"] / ours["median_s"]
        yield [
            f"`{algorithm}` {case}".strip(),
            ", ".join(f"`{backend}`" for backend in sorted(set(ours["backend"]))),
            _span(ours["roof_pct"], ".0f"),
            _span(speeds, ".2f"),
            str(speeds.idxmin()).removeprefix("shape="),
        ]


def against_c() -> Rows:
    taichi, numba = headlines(CPU)["taichi_cpu"], headlines(CPU)["numba"]
    for work in each_row(taichi.ceiling):
        speeds = _speeds(work, taichi.all_compiler, taichi.ceiling, numba.all_ceiling)
        yield [*_named(work), duration(work.baseline_s), *speeds]


def rma() -> Rows:
    rounds = matching(table(GPU, "rma"), width=32, mode="simt")
    for name, operation, cores, size in (
        ("Nothing", "none", 32, 1024),
        ("1 KiB", "put", 32, 1024),
        ("16 KiB", "put", 32, 16384),
        ("1 MiB", "put", 132, 1 << 20),
        ("2 MiB", "put", 132, 2 << 20),
    ):
        own = matching(rounds, operation=operation, cores=cores, size=size)
        times = (one(own, transport=each).median_us for each in ("cuda_ipc", "nvshmem"))
        yield [name, cores, *(f"{time:.{1 if time > 10 else 2}f} us" for time in times)]


def divergence() -> Rows:
    forms = table(GPU, "divergence")
    for name, case, backend, build in (
        ("`parity`", "parity_alternating", "cuda", "optimised"),
        ("`parity` with `-G`", "parity_alternating", "cuda", "debug"),
        ("`heavy`", "heavy_alternating", "cuda", "optimised"),
        ("`branch_free`", "branch_free_alternating", "cuda", "optimised"),
        *((f"{paths} paths", f"paths{paths}", "cuda", "optimised") for paths in (4, 16, 32)),
        ("Taichi: `heavy`", "heavy_alternating", "taichi_cuda", "optimised"),
        ("Taichi: 32 paths", "paths32", "taichi_cuda", "optimised"),
    ):
        form = one(forms, case=case, backend=backend, build=build)
        efficiency = f"{form.branch_efficiency_pct:.1f}%"
        yield [name, f"{form.slowdown:.2f}x", efficiency, f"{form.active_threads:.1f}"]


def unrolling() -> Rows:
    loops = matching(table(GPU, "unroll"), backend="cuda", kernel="convolution", fma=True, lanes=1, tile=1)
    factors = [one(loops, factor=each) for each in ("off", "2", "4", "8", "20", "32", "full")]
    yield ["TFLOP/s", *(f"{each.gflops / 1e3:.1f}" for each in factors)]
    yield ["Integer instructions an element", *(f"{each.integer_per_element:.2g}" for each in factors)]
    yield ["Code, bytes", *(f"{each.code_bytes:,.0f}" for each in factors)]


def devices() -> Rows:
    peaks = [table(run, "device_summary").iloc[0] for run in (GPU, CPU)]
    for name, text in (
        ("Global bandwidth", "{0.bandwidth_gbps:,.0f} GB/s"),
        ("Single precision", "{0.float_gflops:,.0f} GFLOP/s"),
        ("Double over single", "{0.double_over_float:.2f}"),
        ("16-bit and 8-bit integers over 32-bit", "{0.short_over_int:.2f}, {0.char_over_int:.2f}"),
        ("Launch: start, round trip", "{0.dispatch_us:.0f} us, {0.roundtrip_us:.0f} us"),
    ):
        yield [name, *map(text.format, peaks)]
    for name, suite, unit in (
        ("kernelsweep's 18 scenes at 1920 by 1080", "kernelsweep", " frames/s"),
        ("glmark2's score, from short scenes", "glmark2", ""),
    ):
        scores = (matching(table(run, "render_summary"), suite=suite)[f"{suite}_score"] for run in (GPU, CPU))
        yield [name, *(f"{each.iloc[0]:,.0f}{unit}" if len(each) else "not installed" for each in scores)]


_TABLES = {
    each.__name__: each
    for each in (headline, against_cuda, machine_learning, against_c, rma, divergence, unrolling, devices)
}


def with_rows(page: str) -> str:
    def filled(found: re.Match[str]) -> str:
        lines = (f"| {' | '.join(map(str, row))} |\n".replace("  ", " ") for row in _TABLES[found[2]]())
        return found[1] + "".join(lines)

    return _MARKED_TABLE.sub(filled, page)


def prose_of(page: str) -> str:
    return _MARKED_TABLE.sub("", page)


def replace_run(run: str, archive: Path) -> None:
    """It keeps the figures that the pages show. The earlier run goes only once the new one is whole."""
    texts = "".join(page.read_text() for page in PAGES)
    figures = re.findall(rf"published/{run}/figures/([^)\s]+)", texts)
    with tempfile.TemporaryDirectory() as scratch:
        slim(archive, Path(scratch) / run, figures)
        shutil.rmtree(PUBLISHED / run, ignore_errors=True)
        shutil.move(Path(scratch) / run, PUBLISHED / run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", type=Path, metavar="ARCHIVE", help=f"replaces results/published/{GPU}")
    parser.add_argument("--cpu", type=Path, metavar="ARCHIVE", help=f"replaces results/published/{CPU}")
    options = parser.parse_args()
    with plain_errors():
        for run, archive in ((GPU, options.gpu), (CPU, options.cpu)):
            if archive:
                replace_run(run, archive)
        for page in PAGES:
            page.write_text(with_rows(page.read_text()))


if __name__ == "__main__":
    main()
