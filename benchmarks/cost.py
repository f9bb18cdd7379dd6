"""Measure what the pipeline itself costs, each ratio side by side. Run it on a quiet machine.

Usage: python benchmarks/cost.py      (about five minutes)
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import chdir
from pathlib import Path

from kernelsweep.core.cell import Outcome
from kernelsweep.core.files import RESULTS
from kernelsweep.execution.agenda import Agenda
from kernelsweep.execution.job_file import read_jobs
from kernelsweep.machine.facts import Machine
from kernelsweep.shard import write_shard
from kernelsweep.studies.registry import all_probes

ROOT = Path(__file__).resolve().parents[1]
Row = tuple[str, str, str]
_BARE = {
    "numpy": "import numpy",
    "c": "import numpy; from kernelsweep.backends.c_compiler import load_library;"
    "load_library('', ['-fopenmp'], ['-fopenmp'])",
    "taichi_cpu": "import taichi as ti; ti.init(arch=ti.cpu, offline_cache=False)",
}
_EMPTY_WORKFLOW = """
rule all:
    input: expand("out/{{n}}", n=range({count}))
rule make:
    output: touch("out/{{n}}")
"""


def _run(arguments: Sequence[str], folder: str = ".") -> tuple[float, int]:
    """The seconds that Python takes with these arguments, and the most bytes that one process held."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            raise RuntimeError(log.read())
    return time.perf_counter() - started, usage.ru_maxrss << 10


def _taking_turns(rounds: int, *runs: tuple[Sequence[str], str]) -> list[float]:
    times = [[_run(*run)[0] for run in runs] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def _snakemake(hydra: str) -> list[str]:
    return ["-m", "snakemake", "--cores", "1", "all", "--config", "sweep=smoke", f"hydra={hydra}"]


def _grid_of(count: int) -> str:
    """Overrides for `count` cells. Their shards get stand-in samples: only the handling is timed."""
    sizes = ",".join(str(1000 + step) for step in range(count // 4))
    hydra = f"run=n{count} studies=speedup algorithms=fill backends=[taichi_cpu,c,numpy] timing=external"
    hydra += f" sizes.fill=[{sizes}]"
    jobs = Agenda({"sweep": "smoke", "hydra": hydra}, Machine(all_probes())).jobs.values()
    assert len(jobs) == count
    for job in jobs:
        samples = [1e-6 * (job.cell.size + step) for step in range(50)]
        labels = {"title": "Fill", "size_unit": "elements", "item_unit": "items"}
        work = {"flops": 0, "bytes": 4 * job.cell.size, "in_cache": False}
        write_shard(RESULTS, job, Outcome(timer="host", samples_s=samples, details=labels, **work))
    return hydra


def _trivial_cells(kind: str) -> Iterator[Row]:
    backends = ",".join(_BARE)
    _run(_snakemake(f"studies=speedup algorithms=fill sizes.fill=1 timing=external backends=[{backends}]"))
    for job in read_jobs():
        if (job.cell.backend, job.cell.variant) != ("taichi_cpu", "tuned"):
            cell = ["-m", "kernelsweep.execution.supervisor", str(RESULTS / job.shard)]
            bare = ["-c", f"{_BARE[job.cell.backend]}; import pyarrow.parquet"]
            ours, theirs = _taking_turns(15, (cell, "."), (bare, "."))
            what = f"a trivial `{job.cell.backend}` cell, {kind}, against a bare process"
            yield what, f"{ours:.2f} s / {theirs:.2f} s = {ours / theirs:.2f}", "1.4"


def trivial_cells() -> Iterator[Row]:
    """A fill of one element, with and without the overwriting of the caches before each sample."""
    yield from _trivial_cells("cold")
    spec = Path("kernels/fill/spec.py")
    spec.write_text(spec.read_text().replace("memory_bound=True", "memory_bound=False"))
    yield from _trivial_cells("warm")


def rerun_with_nothing_to_do(count: int = 2000) -> Iterator[Row]:
    Path("empty/out").mkdir(parents=True)
    Path("empty/Snakefile").write_text(_EMPTY_WORKFLOW.format(count=count))
    for number in range(count):
        Path(f"empty/out/{number}").touch()
    command = _snakemake(_grid_of(count))
    _run(command)
    ours, theirs = _taking_turns(5, (command, "."), (command[:5], "empty"))
    what = f"a rerun of {count:,} cached cells against an empty workflow"
    yield what, f"{ours:.2f} s / {theirs:.2f} s = {ours / theirs:.2f}", "2"


def ten_times_the_cells() -> Iterator[Row]:
    (few, _), (many, peak) = (_run(_snakemake(_grid_of(count))) for count in (1000, 10000))
    yield (
        "planning and aggregating 10,000 cells against 1,000",
        f"{many:.1f} s / {few:.1f} s = {many / few:.1f}",
        "12",
    )
    yield "the largest process at 10,000 cells", f"{peak / 2**30:.2f} GiB", "1 GiB"


def main() -> None:
    os.environ["TI_SKIP_VERSION_CHECK"] = "ON"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copy(ROOT / "Snakefile", ".")
        for name in ("config", "workflow", "profiles", "kernels"):
            shutil.copytree(ROOT / name, name)
        print("| Cost | Measured | At most |\n|---|--:|--:|")
        for benchmark in (trivial_cells, rerun_with_nothing_to_do, ten_times_the_cells):
            for row in benchmark():
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
