"""How far a ratio of two runs moves by chance. All spreads are standard deviations of its logarithm.

A cell's own samples and repeats lie seconds apart, so they miss what changes from one run to the next.
That shows in the ratios of other kernels that did not change, and is assumed where there are too few.
"""

from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.statistics import median_draws

FALSE_ALARM = 0.05
FEWEST_WITNESSES = 8
ASSUMED_PCT, ASSUMED_GPU_PCT = 10.0, 3.0
_GPU_TIMERS = ("cupti",)
_DISTURBED_FACTOR = 2.0
# Changed cells mix noise with real effects, so they may raise the assumed spread by this factor at most.
_MOST_RAISED = 2.0
# Above the median, since noise has long tails and differs between cells; a fifth may still be outliers.
_QUANTILE = 0.8
_SHORTEST_S = 1e-10
_KERNEL = ["study", "algorithm", "backend"]
_LIKE_CONDITIONS = ["device_a", "device_b", "timer", "disturbed"]


@cache
def student_bound(freedom: int, outside: float) -> float:
    """The value that Student's t exceeds in magnitude with the probability `outside`."""
    # With t = sqrt(freedom) / tan(angle), the angle's density is a power of its sine.
    angles = np.geomspace(1e-9, np.pi / 2, 20_000)
    density = np.sin(angles) ** (freedom - 1)
    mass = np.cumsum((density[1:] + density[:-1]) * np.diff(angles))
    return float(np.sqrt(freedom) / np.tan(np.interp(outside * mass[-1], mass, angles[1:])))


def _normal_bound(outside: float) -> float:
    return NormalDist().inv_cdf(1 - outside / 2)


def _samples(cell: Any) -> list[Any]:
    """A coarse clock can read zero, which has no logarithm."""
    return [np.maximum(shard["samples_s"], _SHORTEST_S) for shard in cell.shards]


def own_spread(a: Any, b: Any) -> float:
    """From the two cells' samples, or from their repeats where those say more."""
    variance = 0.0
    for cell in (a, b):
        repeats = _samples(cell)
        within = np.mean([np.log(median_draws([samples], cell.shard)).var() for samples in repeats])
        between = np.log([np.median(samples) for samples in repeats]).var(ddof=1) if cell.repeats > 1 else 0
        variance += max(within, between) / cell.repeats
    freedom = a.repeats + b.repeats - 2
    few_repeats = student_bound(freedom, FALSE_ALARM) / _normal_bound(FALSE_ALARM) if freedom else 1
    return float(np.sqrt(variance) * few_repeats)


def is_disturbed(cell: Any) -> bool:
    """Whether something interfered with enough repeats to move their median."""
    causes = {"busy_gpu", "throttled"} | (set() if cell.timer in _GPU_TIMERS else {"busy_cpu"})
    return 2 * sum(bool(causes & set(shard["flags"])) for shard in cell.shards) >= cell.repeats


def interference(cell: Any) -> float:
    """The logarithm of how much other programs may have added: they never make a sample quicker."""
    if not is_disturbed(cell):
        return 0.0
    if "noisy" in cell.flags:  # threads that wait for each other can lose any factor, in every sample
        return np.inf
    return float(np.log(cell.median_s / min(samples.min() for samples in _samples(cell))))


def _scatter(logs: np.ndarray) -> float:
    return float(np.quantile(np.abs(logs), _QUANTILE)) / _normal_bound(1 - _QUANTILE)


def _between_runs(kernel: pd.DataFrame, others: pd.DataFrame, assumed_pct: float | None) -> tuple[Any, int]:
    """The spread for a kernel's cells, and how many unchanged cells show it; 0 where it is assumed."""
    unchanged = others.loc[others["unchanged"], "log_ratio"].to_numpy()
    if len(unchanged) >= FEWEST_WITNESSES:
        return _scatter(unchanged), len(unchanged)  # about zero, so that a drift of the machine counts
    if assumed_pct is None:
        assumed_pct = ASSUMED_GPU_PCT if kernel["timer"].iloc[0] in _GPU_TIMERS else ASSUMED_PCT
    assumed = assumed_pct / 100 / np.sqrt(kernel["repeats"].to_numpy())
    assumed *= _DISTURBED_FACTOR if kernel["disturbed"].iloc[0] else 1
    logs = others["log_ratio"].to_numpy()
    hint = _scatter(logs - np.median(logs)) if len(logs) >= FEWEST_WITNESSES else 0
    return np.clip(hint, assumed, _MOST_RAISED * assumed), 0


def margins(ratios: pd.DataFrame, assumed_pct: float | None = None) -> pd.DataFrame:
    """For each ratio, the `margin` of an interval that holds for all of them at once, and its grounds.

    A kernel is never its own witness, so a change that provenance misses cannot pass as noise.
    """
    outside = FALSE_ALARM / len(ratios)  # Bonferroni
    parts = []
    for _, alike in ratios.groupby(_LIKE_CONDITIONS):
        for _, kernel in alike.groupby(_KERNEL):
            spread, witnesses = _between_runs(kernel, alike.drop(kernel.index), assumed_pct)
            # A quantile of n values tells as much as the standard deviation of about 0.6 n.
            bound = student_bound(round(0.6 * witnesses), outside) if witnesses else _normal_bound(outside)
            margin = np.maximum(bound * spread, _normal_bound(outside) * kernel["own_spread"])
            parts.append(pd.DataFrame({"margin": margin, "noise_pct": 100 * spread, "witnesses": witnesses}))
    return pd.concat(parts)
