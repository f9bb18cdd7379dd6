"""Measures how often the 95% intervals cover the truth.

Usage: python benchmarks/intervals.py simulate             (autocorrelated samples; about a minute)
       python benchmarks/intervals.py means                (cells that share a worker; about a minute)
       python benchmarks/intervals.py measure [SECONDS]    (real repeats on this machine; default 100)

Intervals with repeats must cover it at least 90% of the time, and those of means 95%, less two standard
errors of the simulation. Exits with 1 where that is missed.
"""

import argparse
import contextlib
import itertools
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from kernelsweep.analysis.statistics.medians import Repeats, interval, log_medians, median_draws
from kernelsweep.analysis.statistics.ratio import Ratio
from kernelsweep.measure.sampling import Sampling, keep_samples
from kernelsweep.planning.config import load_config
from kernelsweep.planning.plan import plan
from kernelsweep.workers.job_file import Header
from kernelsweep.workers.pool import Pool

ROOT = Path(__file__).resolve().parents[1]
TARGET, TRIALS, REPEATS, MEAN_CELLS = 0.9, 600, 3, 39
RULE = Sampling(max_samples=60, precision_pct=1.5)
GRID = (
    "studies=speedup algorithms=[saxpy,reduce] backends=[c,numpy] timing=external widths=32 "
    f"cores=all sizes.saxpy=2^20 sizes.reduce=2^20 search=none repeats={REPEATS}"
)


def covers(draws: np.ndarray, truth: float) -> bool:
    low, high = interval(draws)
    return low <= truth <= high


def holds(ratio: Ratio, truth: float) -> bool:
    return ratio.low <= truth <= ratio.high


def report(title: str, covered: Sequence[bool], has_target: bool = True, target: float = TARGET) -> bool:
    met = bool(covered) and np.mean(covered) >= target
    word = ("met" if met else "MISSED") if has_target else ""
    print(f"{word:<6} {title}: {sum(covered)} of {len(covered)} ({sum(covered) / max(len(covered), 1):.1%})")
    return met or not has_target


def simulated_process(random: np.random.Generator, median: float, correlation: float) -> list[float]:
    """Samples that differ by 2%, taken by the real stopping rule."""
    steps = random.normal(0, 0.02 * np.sqrt(1 - correlation**2), RULE.max_samples)
    logs = itertools.accumulate(
        steps, lambda last, step: correlation * last + step, initial=random.normal(0, 0.02)
    )
    return keep_samples(iter((median * np.exp(list(logs))).tolist()).__next__, RULE)


def simulate() -> Iterator[bool]:
    random = np.random.default_rng(0)
    laws = {
        "normal": lambda count: random.normal(0, 0.11, count),
        # Another guest only ever slows a process. The median is still 0.
        "skewed": lambda count: random.exponential(0.11, count) - 0.11 * np.log(2),
    }
    for correlation in (0, 0.26, 0.6):
        cells = ([simulated_process(random, 1, correlation)] for _ in range(TRIALS))
        covered = [covers(median_draws(cell, ""), 1) for cell in cells]
        yield report(f"one process, its own median, autocorrelation {correlation}", covered, has_target=False)
    for (name, law), repeats, correlation in itertools.product(laws.items(), (2, 3, 10), (0.26, 0.6)):
        times, ratios = [], []
        for _ in range(TRIALS):
            medians, drift = np.exp([law(repeats), law(repeats)]), np.exp(random.normal(0, 0.2, repeats))
            cells = [[simulated_process(random, each, correlation) for each in side] for side in medians]
            times.append(covers(median_draws(cells[0], ""), 1))
            above, below = ([np.multiply(*each) for each in zip(cell, drift, strict=True)] for cell in cells)
            ratios.append(holds(Ratio.of_samples(above, below), 1))
        conditions = f"{repeats} repeats, {name} processes, autocorrelation {correlation}"
        yield report(f"time, {conditions}", times)
        yield report(f"ratio under drift, {conditions}", ratios)


def simulated_mean(random: np.random.Generator, repeats: int, shared: float, own: float) -> Ratio:
    """The true mean is 1. A repeat's worker moves all cells of its side, and each also moves alone."""
    workers = random.normal(0, shared, (1, 2, repeats, 1))
    cells = random.normal(0, own, (MEAN_CELLS, 2, repeats, 1))
    times = np.exp(workers + cells + random.normal(0, 0.01, (MEAN_CELLS, 2, repeats, 8)))
    return Ratio.mean(Ratio.of_samples(*sides, seed=str(cell)) for cell, sides in enumerate(times))


def simulate_means() -> Iterator[bool]:
    random = np.random.default_rng(0)
    least = 0.95 - 2 * np.sqrt(0.95 * 0.05 / TRIALS)  # what the simulation itself cannot tell from 95%
    for repeats, (shared, own) in itertools.product((2, 3, 5), ((0.03, 0.01), (0.03, 0.05), (0, 0.03))):
        covered = [holds(simulated_mean(random, repeats, shared, own), 1) for _ in range(TRIALS)]
        conditions = f"{repeats} repeats, shared effect {shared:.0%}, own effect {own:.0%}"
        yield report(f"mean of {MEAN_CELLS} ratios, {conditions}", covered, target=least)


def measured_runs(seconds: float) -> dict[tuple[str, str], list[Repeats]]:
    """Each cell's repeats from one small sweep after another, in a sweep's own order."""
    runs: dict[tuple[str, str], list[Repeats]] = {}
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as scratch, contextlib.chdir(scratch):
        for name in ("config", "kernels"):
            shutil.copytree(ROOT / name, name)
        planned = plan(load_config({"sweep": "default", "hydra": GRID}))
        ends = time.monotonic() + seconds
        while time.monotonic() < ends:
            cells: dict[tuple[str, str], list[Sequence[float]]] = {}
            with Pool() as pool:
                for job, shard in pool.run_all(planned.in_order, Header.of(planned)):
                    if shard["status"] != "ok":
                        sys.exit(f"{job.cell.label()} is {shard['status']}: {shard['reason']}")
                    cells.setdefault((job.cell.algorithm, job.cell.backend), []).append(shard["samples_s"])
            for key, repeats in cells.items():
                runs.setdefault(key, []).append(repeats)
    return runs


def truth_without(logs: np.ndarray, run: int) -> float:
    """The median of the other runs' processes stands in for the truth."""
    return float(np.exp(np.median(np.delete(logs, run, axis=0))))


def measure(seconds: float) -> Iterator[bool]:
    runs = {key: cell for key, cell in measured_runs(seconds).items() if len(cell) > 1}
    logs = {key: np.array([log_medians(repeats) for repeats in cell]) for key, cell in runs.items()}
    times, alone, ratios = [], [], []
    for key, cell in runs.items():
        likeness = np.corrcoef(logs[key][:, 1:].ravel(), logs[key][:, :-1].ravel())[0, 1]
        spread = f"differ by {logs[key].std():.1%}; neighbours correlate by {likeness:.2f}"
        print(f"       {' '.join(key)}: {logs[key].size} processes {spread}")
        for run, repeats in enumerate(cell):
            truth, rival = truth_without(logs[key], run), (key[0], "numpy")
            times.append(covers(median_draws(repeats, ""), truth))
            alone += [covers(median_draws([samples], ""), truth) for samples in repeats]
            if key != rival:
                ratio = Ratio.of_samples(repeats, runs[rival][run])
                ratios.append(holds(ratio, truth_without(logs[key] - logs[rival], run)))
    yield report("one process, the median of all", alone, has_target=False)
    yield report(f"time, {REPEATS} repeats", times)
    yield report(f"ratio, {REPEATS} repeats", ratios)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mode", choices=("simulate", "means", "measure"))
    parser.add_argument("seconds", type=float, nargs="?", default=100)
    options = parser.parse_args()
    modes = {"simulate": simulate(), "means": simulate_means(), "measure": measure(options.seconds)}
    met = list(modes[options.mode])
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
