"""Measure what a sweep costs, beside the checkout of a release. Run it on a quiet machine.

    python benchmarks/cost.py gpu_time gpu_medians --released ../released

A comparison runs those of its sweeps that the file of --keep lacks. A sweep can also be named by itself.

Comparison    Its sweeps                        What it compares
gpu_time      gpu.released gpu.parallel         a grid on the GPU with --cores 16
gpu_medians   gpu.serial gpu.parallel           that grid's medians with --cores 16 and --cores 1
speedup       speedup.released speedup.parallel the speedup cells of `smoke` with --cores 2
smoke         smoke.released smoke.serial       all of `smoke` with --cores 1
largest       largest.released largest.serial   the shipped kernels' GPU times at their largest sizes
idle          (its own, in turns)               a dry run of `paper`, and a rerun with nothing to do
"""

import argparse
import compileall
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypedDict, TypeVar

from kernelsweep.core.files import boot_id
from kernelsweep.core.text import duration
from kernelsweep.planning.selection import cell_of
from kernelsweep.shard import read_shard
from kernelsweep.workers import timeline

Value = TypeVar("Value")
ROOT = Path(__file__).resolve().parents[1]
_GPU = "studies=[speedup] backends=[cuda,taichi_cuda] timing=[kernel] energy=false"
_GPU_SIZES = {
    "fill": [41000041],
    "saxpy": [9999991],
    "reduce": [77000077],
    "nbody": [31013],
    "stencil": [5003],
    "conv2d": [5003],
    "svd3": [500009],
    "p2g": [450001, 2000003],
    "mpm2d": [140, 411],
    "mpm3d": [141],
    "pathtrace": [97],
    "scan": [40000003],
    "gemm": [1235, 5001],
}
# The last of each in config/sweep/reference_gpu.yaml.
_LARGEST_SIZES = {
    **{name: [1 << 28] for name in ("fill", "reduce")},
    **{name: [1 << 27] for name in ("saxpy", "scan")},
    **{name: [8192] for name in ("stencil", "gemm", "conv2d")},
    **{name: [256] for name in ("mpm2d", "mpm3d", "pathtrace")},
    "nbody": [1 << 19],
    "svd3": [1 << 20],
    "p2g": [1 << 22],
}
# Each side starts with empty ones, or the second would find the first's builds.
_CACHES = (
    "CUDA_CACHE_PATH",
    "CUPY_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "NUMBA_CACHE_DIR",
    "POCL_CACHE_DIR",
    "MESA_SHADER_CACHE_DIR",
)
_SHORTEST_COMPARED_S = 10e-6


def _at_sizes(sizes: Mapping[str, list[int]]) -> str:
    """These algorithms alone, so that the released commit runs the same grid."""
    keys = [f"sizes.{name}=[{','.join(map(str, values))}]" for name, values in sizes.items()]
    return " ".join([f"algorithms=[{','.join(sizes)}]", *keys])


class Sweep(NamedTuple):
    overrides: str
    cores: int
    is_released: bool = False


_GPU_GRID = f"{_GPU} search=all {_at_sizes(_GPU_SIZES)}"
_LARGEST_GRID = f"{_GPU} sampling.budget_s=0.25 sampling.precision_pct=0.3 {_at_sizes(_LARGEST_SIZES)}"
_CPU_GRID = f"studies=[speedup] algorithms=[{','.join(_GPU_SIZES)}]"  # those that the release has too
SWEEPS = {
    "gpu.released": Sweep(_GPU_GRID, 16, is_released=True),
    "gpu.parallel": Sweep(_GPU_GRID, 16),
    "gpu.serial": Sweep(_GPU_GRID, 1),
    "speedup.released": Sweep(_CPU_GRID, 2, is_released=True),
    "speedup.parallel": Sweep(_CPU_GRID, 2),
    "smoke.released": Sweep("", 1, is_released=True),
    "smoke.serial": Sweep("", 1),
    "largest.released": Sweep(_LARGEST_GRID, 1, is_released=True),
    "largest.serial": Sweep(_LARGEST_GRID, 1),
}


class Cell(TypedDict):
    status: str
    reason: str
    median_s: float | None
    tuning: str
    flags: list[str]
    compile_s: float | None
    wall_s: float


class Record(TypedDict):
    seconds: float
    boot_id: str
    cells: dict[str, Cell]  # by label, with the searches
    timeline: list[tuple[str, str, float, float]]


class Row(NamedTuple):
    what: str
    measured: str
    target: str = ""
    is_met: bool = True


@dataclass(frozen=True)
class Copy:
    """A checkout's package and working copy in a folder of their own."""

    folder: Path

    def snakemake(self, overrides: str, *flags: str, cores: int = 1, sweep: str = "smoke") -> float:
        """Its seconds. A wrong or failed cell is no reason to lose them."""
        search_path = [str(self.folder / "src"), *filter(None, [os.environ.get("PYTHONPATH")])]
        variables = {name: str(self.folder.parent / name) for name in (*_CACHES, timeline.VARIABLE)}
        command = [sys.executable, "-m", "snakemake", "--cores", str(cores), "all", *flags]
        started = time.perf_counter()
        ended = subprocess.run(
            [*command, "--config", f"sweep={sweep}", f"hydra={overrides}"],
            cwd=self.folder,
            env=os.environ | variables | {"PYTHONPATH": os.pathsep.join(search_path)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        seconds = time.perf_counter() - started
        if ended.returncode:
            print(ended.stdout[-3000:], file=sys.stderr)
            if not (self.folder / "results" / sweep / "report.html").exists():
                raise SystemExit("the sweep did not finish")
        return seconds

    def cells(self) -> dict[str, Cell]:
        shards = map(read_shard, sorted(self.folder.glob("results/s*/**/*.parquet")))
        return {
            cell_of(shard).label(): Cell(
                status=shard["status"],
                reason=shard["reason"],
                median_s=statistics.median(shard["samples_s"]) if len(shard["samples_s"]) else None,
                tuning=str(shard["tuning"]),
                flags=shard["flags"],
                compile_s=shard["compile_s"],
                wall_s=shard["wall_s"],
            )
            for shard in shards
        }


@contextmanager
def copy_of(checkout: Path | None) -> Iterator[Copy]:
    if not checkout:
        raise SystemExit("--released must name the checkout to compare with")
    with tempfile.TemporaryDirectory(prefix="kernelsweep-cost-") as scratch:
        folder = Path(scratch, "copy")
        for name in ("src", "workflow", "config", "profiles", "kernels"):
            shutil.copytree(checkout / name, folder / name)
        shutil.copy(checkout / "Snakefile", folder)
        compileall.compile_dir(folder / "src", quiet=1)
        yield Copy(folder)


def _measure(sweep: Sweep, released: Path | None) -> Record:
    with copy_of(released if sweep.is_released else ROOT) as copy:
        # So that the first side does not pay for reading the libraries from disk.
        copy.snakemake(sweep.overrides, "--dry-run")
        shutil.rmtree(copy.folder / ".snakemake")
        seconds = copy.snakemake(sweep.overrides, cores=sweep.cores)
        trace = copy.folder.parent / timeline.VARIABLE
        spans = timeline.read(trace) if trace.exists() else []
        return Record(seconds=seconds, boot_id=boot_id(), cells=copy.cells(), timeline=spans)


def _ok(record: Record) -> dict[str, Cell]:
    return {label: cell for label, cell in record["cells"].items() if cell["status"] == "ok"}


def _summary(name: str, record: Record) -> Iterator[Row]:
    statuses = Counter(cell["status"] for cell in record["cells"].values())
    statuses.update(flag for cell in record["cells"].values() for flag in cell["flags"])
    counts = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    yield Row(f"{name}: {counts}", f"{record['seconds']:.1f} s")
    for part in dict.fromkeys(span[0] for span in record["timeline"]):
        lengths = [length for kind, _, _, length in record["timeline"] if kind == part]
        yield Row(f"  {part}, {len(lengths)} times", f"{sum(lengths):.1f} s")


def _ratio(what: str, ours: float, theirs: float, most: float) -> Row:
    return Row(
        what, f"{ours:.1f} s / {theirs:.1f} s = {ours / theirs:.2f}", f"{most:g}", ours / theirs <= most
    )


def _duration(what: str, most: float) -> Callable[[Record, Record], Iterator[Row]]:
    def compare(before: Record, after: Record) -> Iterator[Row]:
        yield _ratio(what, after["seconds"], before["seconds"], most)
        lost = [label for label in _ok(before).keys() - _ok(after).keys() if not label.startswith("search ")]
        for label in sorted(lost):
            yield Row(f"  {label}", "no longer ok", is_met=False)

    return compare


def _changes_pct(before: Record, after: Record) -> dict[str, float]:
    return {
        label: 100 * (new / old - 1)
        for label, cell in _ok(before).items()
        if (old := cell["median_s"]) and label in _ok(after) and (new := after["cells"][label]["median_s"])
    }


def _beyond(limit_pct: float, changes: Mapping[str, float], before: Record, after: Record) -> Iterator[Row]:
    worst = max(map(abs, changes.values()))
    yield Row(
        f"the largest change among {len(changes)} cells",
        f"{worst:.2f}%",
        f"{limit_pct:g}%",
        worst <= limit_pct,
    )
    for label, change in changes.items():
        if abs(change) > limit_pct:
            old, new = before["cells"][label], after["cells"][label]
            remark = "" if old["tuning"] == new["tuning"] else ", with another winner of the search"
            yield Row(f"  {label}", f"{change:+.1f}% of {duration(old['median_s'] or 0)}{remark}")


def _same_medians(serial: Record, parallel: Record) -> Iterator[Row]:
    changes = _changes_pct(serial, parallel)
    usual = statistics.median(map(abs, changes.values()))
    yield Row("the median cell's change with --cores 16", f"{usual:.2f}%", "1%", usual <= 1)
    longer = {
        label: change
        for label, change in changes.items()
        if (serial["cells"][label]["median_s"] or 0) > _SHORTEST_COMPARED_S
    }
    yield from _beyond(3, longer, serial, parallel)


def _same_times(before: Record, after: Record) -> Iterator[Row]:
    yield from _beyond(2, _changes_pct(before, after), before, after)


COMPARISONS = {
    "gpu_time": ("gpu.released", "gpu.parallel", _duration("the GPU grid with --cores 16", 0.45)),
    "gpu_medians": ("gpu.serial", "gpu.parallel", _same_medians),
    "speedup": ("speedup.released", "speedup.parallel", _duration("smoke's speedup cells, --cores 2", 0.75)),
    "smoke": ("smoke.released", "smoke.serial", _duration("smoke with --cores 1", 1.15)),
    "largest": ("largest.released", "largest.serial", _same_times),
}


def _idle_seconds(released: Path | None) -> dict[str, list[float]]:
    """Our seconds and the release's, for each kind of run."""
    grid = "studies=[speedup] backends=[c,numpy] sampling.budget_s=0.01"
    runs: dict[str, tuple[Callable[[Copy], float], int]] = {
        "a rerun with nothing to do": (lambda copy: copy.snakemake(grid), 7),
        "a dry run of `smoke`": (lambda copy: copy.snakemake("", "--dry-run"), 5),
        "a dry run of `paper`": (lambda copy: copy.snakemake("", "--dry-run", sweep="paper"), 1),
    }
    with copy_of(released) as theirs, copy_of(ROOT) as ours:
        for copy in (ours, theirs):
            copy.snakemake(grid)
            copy.snakemake("", "--dry-run")
        turns = {
            what: [(run(ours), run(theirs)) for _ in range(count)] for what, (run, count) in runs.items()
        }
    return {what: list(map(statistics.median, zip(*pairs, strict=True))) for what, pairs in turns.items()}


class _Kept:
    """Measurements in a JSON file, which is written after each."""

    def __init__(self, path: Path, again: list[str]) -> None:
        stored = json.loads(path.read_text()) if path.exists() else {}
        self._path, self._values = path, {name: value for name, value in stored.items() if name not in again}

    def get(self, name: str, measure: Callable[[], Value]) -> Value:
        if name not in self._values:
            self._values[name] = measure()
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_text(json.dumps(self._values))
        return self._values[name]


def _rows(name: str, kept: _Kept, released: Path | None) -> Iterator[Row]:
    def record(sweep: str) -> Record:
        return kept.get(sweep, lambda: _measure(SWEEPS[sweep], released))

    if name == "idle":
        for what, (ours, theirs) in kept.get(name, lambda: _idle_seconds(released)).items():
            yield _ratio(what, ours, theirs, 1)
    elif name in SWEEPS:
        yield from _summary(name, record(name))
    else:
        first, second, compare = COMPARISONS[name]
        if record(first)["boot_id"] != record(second)["boot_id"]:
            yield Row(f"{first} and {second} ran on different machines, or across a restart", "")
        yield from compare(record(first), record(second))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="+", choices=[*COMPARISONS, "idle", *SWEEPS], metavar="NAME")
    parser.add_argument("--released", type=Path, metavar="DIR", help="a checkout of the release")
    parser.add_argument("--keep", type=Path, default=ROOT / "results/cost.json", metavar="FILE")
    parser.add_argument("--again", nargs="+", default=[], metavar="NAME", help="sweeps, or idle, to run anew")
    options = parser.parse_args()
    kept, is_met = _Kept(options.keep, options.again), True
    print("| Cost | Measured | At most | |\n|---|--:|--:|---|")
    for name in options.names:
        for row in _rows(name, kept, options.released):
            verdict = "" if row.is_met else "missed"
            print(f"| {row.what} | {row.measured} | {row.target} | {verdict} |", flush=True)
            is_met &= row.is_met
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
