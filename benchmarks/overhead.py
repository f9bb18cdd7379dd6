"""Measure what the pipeline adds to a cell and to an empty workflow. Run it on a quiet machine.

small      a small cell from its start to its shard, and warm workers against fresh processes
rerun      a rerun with nothing to do, against an empty workflow
dry        a dry run of `paper`, against an empty workflow of as many jobs
scale      a dry run of ten times the cells
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from kernelsweep.core.cell import Outcome
from kernelsweep.core.files import RESULTS
from kernelsweep.machine.facts import Machine
from kernelsweep.planning.config import load_config
from kernelsweep.planning.plan import Plan, plan
from kernelsweep.planning.registry import all_probes
from kernelsweep.shard import write_shard
from kernelsweep.workers.job_file import Header
from kernelsweep.workers.pool import Pool

ROOT = Path(__file__).resolve().parents[1]
Row = tuple[str, str, str]
_EMPTY_WORKFLOW = """
rule all:
    input: expand("out/{{n}}", n=range({count}))
rule make:
    output: touch("out/{{n}}")
"""
_SMALL_CELL_TARGETS = {"cuda": "0.4 s", "taichi_cuda": "0.8 s"}


def _run(arguments: Sequence[str], folder: str | Path = ".") -> tuple[float, int, str]:
    """The seconds that Snakemake takes, the most bytes that one process held, and what it printed."""
    command, started = [sys.executable, "-m", "snakemake", "--cores", "1", *arguments], time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, _ = time.perf_counter() - started, log.seek(0)
        if status:
            raise RuntimeError(log.read()[-4000:])
        return seconds, usage.ru_maxrss << 10, log.read()


def _ratio(ours: float, theirs: float) -> str:
    return f"{ours:.1f} s / {theirs:.1f} s = {ours / theirs:.2f}"


def _config(hydra: str, sweep: str = "smoke") -> list[str]:
    return ["--config", f"sweep={sweep}", f"hydra={hydra}"]


def _lay_out(source: Path, folder: Path) -> None:
    for name in ("config", "profiles", "kernels"):
        shutil.copytree(source / name, folder / name)
    shutil.copy(source / "Snakefile", folder)


def _plan(hydra: str, sweep: str = "smoke") -> Plan:
    return plan(load_config({"sweep": sweep, "hydra": hydra}))


def _empty_workflow(count: int, *, is_done: bool) -> Path:
    folder = Path(f"empty{count}")
    (folder / "out").mkdir(parents=True)
    (folder / "Snakefile").write_text(_EMPTY_WORKFLOW.format(count=count))
    for number in range(count * is_done):
        (folder / f"out/{number}").touch()
    return folder


def _grid_of(count: int) -> str:
    axes = "studies=speedup algorithms=fill backends=[taichi_cpu,c,numpy] timing=external repeats=10"
    for_each_size = len(_plan(f"{axes} sizes.fill=1000").jobs)
    sizes = ",".join(str(1000 + step) for step in range(count // for_each_size))
    return f"run=n{count} {axes} sizes.fill=[{sizes}]"


def small(options: argparse.Namespace) -> Iterator[Row]:
    backends = "taichi_cpu,c" if Machine(all_probes())["cuda"].missing else "taichi_cuda,cuda"
    grid = f"studies=speedup algorithms=[saxpy,reduce,stencil,nbody] backends=[{backends}] timing=kernel"
    planned = _plan(f"{grid} sampling.budget_s=0.05 sampling.precision_pct=0.2 {options.overrides}")
    jobs = [job for job in planned.in_order if not job.skip]
    turns = [(job, isolation) for job in jobs for isolation in ("worker", "process")]
    random.Random(0).shuffle(turns)
    medians, costs = {}, {}
    with Pool() as pool:
        for job, isolation in turns:
            started = time.perf_counter()
            shard = pool.run(replace(job, isolation=isolation), Header.of(planned))
            seconds = time.perf_counter() - started
            medians[job.shard, isolation] = statistics.median(shard["samples_s"])
            costs.setdefault((job.cell.backend, isolation), []).append(seconds - sum(shard["samples_s"]))
    for (backend, isolation), seconds in sorted(costs.items()):
        target = _SMALL_CELL_TARGETS.get(backend, "") if isolation == "worker" else ""
        yield (
            f"a small `{backend}` cell, samples aside, {isolation}",
            f"{statistics.median(seconds):.2f} s",
            target,
        )
    changes = sorted(100 * (medians[job.shard, "worker"] / medians[job.shard, "process"] - 1) for job in jobs)
    spread = f"median {statistics.median(changes):+.2f}%, from {changes[0]:+.2f}% to {changes[-1]:+.2f}%"
    yield f"warm against fresh, {len(jobs)} cells in shuffled order", spread, "1% under CUPTI"


def rerun(options: argparse.Namespace, count: int = 2000) -> Iterator[Row]:
    """The shards get stand-in samples: only the handling is timed."""
    for job in _plan(_grid_of(count)).in_order:
        samples = [1e-6 * (job.cell.size + step) for step in range(50)]
        labels = {"title": "Fill", "size_unit": "elements", "item_unit": "items"}
        work = {"flops": 0, "bytes": 4 * job.cell.size, "in_cache": False}
        write_shard(RESULTS, job, Outcome(timer="host", samples_s=samples, details=labels, **work))
    command, empty = _config(_grid_of(count)), _empty_workflow(count, is_done=True)
    _run(command)
    turns = [(_run(command)[0], _run([], empty)[0]) for _ in range(3)]
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    yield f"a rerun of {count:,} cached cells against an empty workflow", _ratio(ours, theirs), "2"


def dry(options: argparse.Namespace) -> Iterator[Row]:
    count = sum(not job.skip for job in _plan(options.overrides, "paper").in_order)
    ours = _run(["--dry-run", *_config(options.overrides, "paper")])[0]
    theirs = _run(["--dry-run", "--quiet", "all"], _empty_workflow(count, is_done=False))[0]
    yield f"a dry run of `paper`, {count:,} jobs, against an empty workflow", _ratio(ours, theirs), "2"


def scale(options: argparse.Namespace) -> Iterator[Row]:
    counts = (options.cells // 10, options.cells)
    (few, _, _), (many, peak, _) = (_run(["--dry-run", *_config(_grid_of(count))]) for count in counts)
    yield f"a dry run of {counts[1]:,} cells against {counts[0]:,}", _ratio(many, few), "12"
    yield f"the largest process at {counts[1]:,} cells", f"{peak / 2**30:.2f} GiB", "2 GiB"


def main() -> None:
    benchmarks = {each.__name__: each for each in (small, rerun, dry, scale)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="+", choices=benchmarks)
    parser.add_argument("--overrides", default="")
    parser.add_argument("--cells", type=int, default=100_000)
    options = parser.parse_args()
    print("| Cost | Measured | At most |\n|---|--:|--:|")
    for name in options.names:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            _lay_out(ROOT, Path())
            for row in benchmarks[name](options):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
