"""The ahead-of-time targets: on CUDA, Taichi from a native program against the same kernel from Python.

For these alone:
    snakemake --cores 1 all --config sweep=default run=aot hydra='studies=[aot] algorithms=[saxpy]
        backends=[taichi_aot_cuda] sizes.saxpy=[2^16,2^26] energy=false'
    python benchmarks/speed_targets.py results/aot
"""

from collections.abc import Iterator

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import each_row
from kernelsweep.studies.shared.launcher_gains import comparable

_SMALL_SIZE, _LARGE_S = 1 << 16, 2e-4
# The most time that a native call may take, as a share of Python's.
_SMALL_SHARE, _LARGE_SHARE = 0.45, 1.02


def targets(results: Results) -> Iterator[tuple[str, float, float]]:
    pairs = comparable(results)
    for row in each_row(pairs[pairs["backend"] == "taichi_aot_cuda"]):
        work = f"{row.algorithm} {row.case}".strip()
        what = f"Taichi without Python against with it, {work} at {row.size:,}, {row.timing} timer"
        if work == "saxpy" and row.size <= _SMALL_SIZE and row.timing == "external":
            yield what, row.gain, 1 / _SMALL_SHARE
        elif row.python_s >= _LARGE_S:
            yield what, row.gain, 1 / _LARGE_SHARE
