"""How far a ratio of two runs moves by chance. All spreads are standard deviations of its logarithm.

A cell's own samples and repeats lie seconds apart, so they miss what changes from one run to the next.
That shows in the ratios of other kernels that did not change, and is assumed where there are too few.
"""

from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from kernelsweep.analysis.statistics import interval, median_draws

FALSE_ALARM = 0.05
FEWEST_WITNESSES = 8
ASSUMED_PCT, ASSUMED_GPU_PCT = 10.0, 3.0
_GPU_TIMERS = ("cupti",)
_DISTURBED_FACTOR = 2.0
# Changed cells mix noise with real effects, so they may raise the assumed spread by this factor at most.
_MOST_RAISED = 2.0
# Above the median, since noise has long tails and differs between cells; a fifth may still be outliers.
_QUANTILE, _OUTLIER = 0.8, 2.5
_ERRATIC = 1.2  # the upper end of one process's interval over its lower end
_SHORTEST_S = 1e-10
_KERNEL = ["study", "algorithm", "backend"]
_LIKE_CONDITIONS = ["device_a", "device_b", "timer", "disturbed"]


def student_bound(freedom: int, outside: float) -> float:
    """The value that Student's t exceeds in magnitude with the probability `outside`."""
    return float(-stdtrit(freedom, outside / 2))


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
    bounds = np.array([interval(median_draws([samples], cell.shard)) for samples in _samples(cell)])
    if np.median(bounds[:, 1] / bounds[:, 0]) > _ERRATIC:
        return np.inf  # threads that wait for each other can lose any factor, in every sample
    return float(np.log(cell.median_s / min(samples.min() for samples in _samples(cell))))


def _scatter(logs: np.ndarray) -> float:
    """A standard deviation in which an outlier counts only so much."""
    distances = np.abs(logs - np.median(logs))
    rough = np.quantile(distances, _QUANTILE) / _normal_bound(1 - _QUANTILE)
    return float(np.sqrt(np.square(np.minimum(distances, _OUTLIER * rough)).sum() / (len(logs) - 1)))


def _assumed(kernel: pd.DataFrame, others: pd.DataFrame, percent: float | None) -> np.ndarray:
    if percent is None:
        percent = ASSUMED_GPU_PCT if kernel["timer"].iloc[0] in _GPU_TIMERS else ASSUMED_PCT
    assumed = percent / 100 / np.sqrt(kernel["repeats"].to_numpy())
    assumed *= _DISTURBED_FACTOR if kernel["disturbed"].iloc[0] else 1
    hint = _scatter(others["log_ratio"].to_numpy()) if len(others) >= FEWEST_WITNESSES else 0
    return np.clip(hint, assumed, _MOST_RAISED * assumed)


def margins(ratios: pd.DataFrame, assumed_pct: float | None = None) -> pd.DataFrame:
    """For each ratio, a `margin` that holds for all at once, the machine's `drift`, and their grounds.

    A kernel is never its own witness, so a change that provenance misses cannot pass as noise.
    """
    outside = FALSE_ALARM / len(ratios)  # Bonferroni
    parts = []
    for _, alike in ratios.groupby(_LIKE_CONDITIONS):
        for _, kernel in alike.groupby(_KERNEL):
            others = alike.drop(kernel.index)
            witnesses = others.loc[others["unchanged"], "log_ratio"].to_numpy()
            spread: Any
            if len(witnesses) >= FEWEST_WITNESSES:
                spread, drift, count = _scatter(witnesses), np.median(witnesses), len(witnesses)
                bound = student_bound(count - 1, outside)
            else:
                spread, drift, count = _assumed(kernel, others, assumed_pct), 0.0, 0
                bound = _normal_bound(outside)
            margin = np.maximum(bound * spread, _normal_bound(outside) * kernel["own_spread"])
            grounds = {"drift": np.exp(drift), "noise_pct": 100 * spread, "witnesses": count}
            parts.append(pd.DataFrame({"margin": margin, **grounds}))
    return pd.concat(parts)
