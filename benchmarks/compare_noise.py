"""Measures how well `kernelsweep compare` tells a change from this machine's noise.

Usage: python benchmarks/compare_noise.py [FOLDER]    (under three minutes; FOLDER keeps the runs)

Two runs of the same code may flag at most 5% of their cells, and a kernel made 1.5x slower must be flagged.
Both are judged with three repeats and with one, and also as if every cell's code had changed, which
leaves no unchanged cell to measure the noise on. Exits with 1 where a target is missed.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.compare.ratios import compare
from kernelsweep.core.manifest import MANIFEST

ROOT = Path(__file__).resolve().parents[1]
REPEATS, TOLERANCE_PCT, MOST_FLAGGED = 3, 5.0, 0.05
COMMON = f"studies=[speedup] timing=[external] repeats={REPEATS}"
SIZES = " ".join(f"sizes.{name}=[2^19,2^21]" for name in ("fill", "reduce", "saxpy", "scan"))
GRID = f"{COMMON} algorithms=[fill,reduce,saxpy,scan] backends=[c,numpy] cores=[1,all] {SIZES}"
# A Taichi cell takes as long as five of the others.
TAICHI_GRID = f"{COMMON} algorithms=[saxpy] backends=[taichi_cpu] cores=[all] sizes.saxpy=[2^21]"
SLOWED_ALGORITHM, SLOWED_BACKEND = "saxpy", "c"
# On leaving `run`, wait for half as long as it took.
LINGER = """#include <omp.h>
static void linger(const double *started) {
  const double until = *started + 1.5 * (omp_get_wtime() - *started);
  while (omp_get_wtime() < until) {}
}
\\g<0>
  __attribute__((cleanup(linger))) const double started = omp_get_wtime();"""


def working_copy(folder: Path) -> Path:
    for name in ("config", "kernels"):
        shutil.copytree(ROOT / name, folder / name)
    return folder


def measure(folder: Path, grid: str, *words: str) -> list[str]:
    command = [sys.executable, str(ROOT / "tests" / "run_cells.py"), "smoke", grid, *words]
    output = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout
    return json.loads(output.splitlines()[-1])


def as_run(folder: Path, name: str, shards: list[str]) -> Results:
    run = folder / "results" / name
    run.mkdir()
    manifest = {"config": {"run": name}, "studies": ["speedup"], "imported": [], "shards": shards}
    (run / MANIFEST).write_text(json.dumps(manifest))
    results = Results.load(run)
    for cell in results.cells[results.cells["status"] != "ok"].itertuples():
        sys.exit(f"{cell.shard} is {cell.status}: {cell.reason}")
    return results


def measure_runs(scratch: Path) -> tuple[Results, Results, Results]:
    """A run; the same in another folder; and that one after the edit, which measures one kernel again."""
    first, second = working_copy(scratch / "first"), working_copy(scratch / "second")
    a, b = (
        as_run(folder, name, measure(folder, GRID) + measure(folder, TAICHI_GRID))
        for folder, name in ((first, "a"), (second, "b"))
    )
    source = second / "kernels" / SLOWED_ALGORITHM / "cpu.c"
    text, edits = re.subn(r"void run\([^)]*\) \{", LINGER, source.read_text())
    if edits != 1:
        sys.exit(f"cannot find the function `run` in {source}")
    source.write_text(text)
    edited = (SLOWED_ALGORITHM, SLOWED_BACKEND)
    kept = [shard["shard"] for shard in b.shards if (shard["algorithm"], shard["backend"]) != edited]
    return a, b, as_run(second, "slowed", kept + measure(second, GRID, *edited))


def view(results: Results, repeat: int | None, changed: bool = False) -> Results:
    """The run with one of its repeats alone, or as if other code had measured it."""
    seen = Results(results.manifest, results.root)
    other_code = {"measuring_code": "other"} if changed else {}
    seen.shards = [
        shard | {"provenance": shard["provenance"] | other_code}
        for shard in results.shards
        if repeat in (None, shard["repeat"])
    ]
    return seen


def comparisons(a: Results, b: Results, single: bool, changed: bool) -> Iterator[pd.DataFrame]:
    for repeat in range(REPEATS) if single else [None]:
        yield compare(view(a, repeat), view(b, repeat, changed), TOLERANCE_PCT).cells


def report(a: Results, b: Results, slowed: Results) -> bool:
    everything_met = True
    for single, changed in ((False, False), (True, False), (False, True), (True, True)):
        same = pd.concat(comparisons(a, b, single, changed))
        flagged = same["verdict"].isin(["slower", "faster"])
        kernels = [
            cells[(cells["algorithm"] == SLOWED_ALGORITHM) & (cells["backend"] == SLOWED_BACKEND)]
            for cells in comparisons(a, slowed, single, changed)
        ]
        caught = [int((cells["verdict"] == "slower").sum()) for cells in kernels]
        kernel, met = pd.concat(kernels), (flagged.mean() <= MOST_FLAGGED, all(caught))
        everything_met &= all(met)
        quiet, found = ("met   " if each else "MISSED" for each in met)
        print(f"{'1 repeat' if single else f'{REPEATS} repeats'}{', no unchanged cell' * changed}:")
        print(
            f"  {quiet} same code: {flagged.sum()} of {len(same)} cells flagged ({flagged.mean():.1%}); "
            f"ratios {same['ratio'].min():.2f} to {same['ratio'].max():.2f}, "
            f"median interval +{(same['ci_high'] / same['ratio']).median() - 1:.0%}"
        )
        print(
            f"  {found} 1.5x slower: flagged in {sum(map(bool, caught))} of {len(caught)} comparisons, "
            f"{sum(caught)} of {len(kernel)} cells; "
            f"ratios {kernel['ratio'].min():.2f} to {kernel['ratio'].max():.2f}"
        )
    return everything_met


def main(keep: str | None = None) -> int:
    started = time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as scratch:
        a, b, slowed = measure_runs(Path(keep or scratch))
        busy = sum("busy_cpu" in shard["flags"] for shard in a.shards + b.shards)
        print(f"{a.shards[0]['device']}, {time.perf_counter() - started:.0f} s; ", end="")
        print(f"other programs used the CPU during {busy} of {len(a.shards + b.shards)} processes")
        return 0 if report(a, b, slowed) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:2]))
