"""How far a ratio of two runs moves by chance. All spreads are standard deviations of its logarithm.

A cell's own samples and repeats lie seconds apart, so they miss what changes from one run to the next.
That shows in the ratios of other kernels that did not change, and is assumed where there are too few.

A cell's interval uses the larger of its own spread and this noise. Measured, the noise is the largest of
three spreads: among all witnesses, among those on the cell's device and timer, and among repeats. Cells timed
by CUPTI witness only each other. The witnesses' median ratio is the drift, which widens one side.
Assumed, the noise falls with the root of the repeats, and is adjusted by the scatter that the runs do show.

A disturbed cell's assumed noise doubles, and its true time may be as short as its quickest sample. If its
samples are erratic too, it is never called the slower side.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from kernelsweep.analysis.statistics.medians import Timed, error_of_cell, error_within, log_medians

FALSE_ALARM = 0.05
FEWEST_WITNESSES = 8
ASSUMED_PCT, ASSUMED_GPU_PCT = 25.0, 3.0
_GPU_TIMERS = ("cupti",)
_DISTURBED_FACTOR = 2.0
# Where one process's samples wander, the next process differs by about this many of their standard errors.
_PER_OWN_ERROR = 3.0
# Changed cells mix noise with real effects, and miss a drift, so they move the assumed spread only so far.
_LEAST_ASSUMED, _MOST_ASSUMED = 1 / 4, 1.5
# A spread rests on the few largest ratios, so it takes this many to say as much as one from a Laplace law.
# benchmarks/compare_noise.py checks this and the assumed spread against the published repeats.
_RATIOS_PER_TAIL = 4
# A ratio this many times as far out as four fifths of the others is a change that provenance missed.
_NO_NOISE = 20
_ERRATIC = 0.05  # the standard error within one process
_SHORTEST_S = 1e-10
_KERNEL = ["study", "algorithm", "backend"]
_CLOCK = ["device_a", "device_b", "timer"]


def tail_bound(outside: float, ratios: int = 0) -> float:
    """How many standard deviations noise exceeds with the probability `outside`.

    Most processes are undisturbed and a few take twice as long, so the tails are Laplace's, not normal. A
    spread that was estimated from some `ratios` may itself be too small, which a prediction bound allows for.
    """
    tails = ratios / _RATIOS_PER_TAIL
    return float((tails * (outside ** (-1 / tails) - 1) if ratios else -np.log(outside)) / np.sqrt(2))


def own_spread(a: Timed, b: Timed) -> float:
    """From the two cells' samples, or from their repeats where those say more."""
    freedom = a.repeats + b.repeats - 2
    few_repeats = stdtrit(freedom, FALSE_ALARM / 2) / ndtri(FALSE_ALARM / 2) if freedom else 1
    return float(np.hypot(error_of_cell(a.samples_s), error_of_cell(b.samples_s)) * few_repeats)


def repeat_steps(a: Timed, b: Timed) -> np.ndarray:
    """The logarithms of the ratios from each repeat to the next, in which nothing but noise changed."""
    return np.concatenate([np.diff(log_medians(cell.samples_s)) for cell in (a, b)])


def is_disturbed(cell: Timed) -> bool:
    """Whether something interfered with enough repeats to move their median."""
    causes = {"busy_gpu", "throttled"} | (set() if cell.timer in _GPU_TIMERS else {"busy_cpu"})
    return 2 * sum(bool(causes & set(shard["flags"])) for shard in cell.shards) >= cell.repeats


def interference(cell: Timed) -> float:
    """The logarithm of how much other programs may have added: they never make a sample quicker."""
    if not is_disturbed(cell):
        return 0.0
    if np.median([error_within(samples) for samples in cell.samples_s]) > _ERRATIC:
        return np.inf  # threads that wait for each other can lose any factor, in every sample
    return float(np.log(cell.median_s / max(min(map(min, cell.samples_s)), _SHORTEST_S)))


def _scatter(logs: np.ndarray) -> float:
    distances = np.abs(logs - np.median(logs))
    distances = distances[distances <= _NO_NOISE * np.quantile(distances, 0.8)]
    return float(np.sqrt(np.square(distances).sum() / (len(distances) - 1)))


def _spread_and_drift(kernel: pd.DataFrame, others: pd.DataFrame) -> tuple[float, float]:
    """A few cells on one clock may all have been lucky, so those on the host's other clocks count too."""
    logs = others["log_ratio"].to_numpy()
    on_its_clock = logs[others["clock"] == kernel["clock"].iloc[0]]
    nearest = on_its_clock if len(on_its_clock) >= FEWEST_WITNESSES else logs
    return max(_scatter(logs), _scatter(nearest)), float(np.median(nearest))


def _spread_of_repeats(kernel: pd.DataFrame, steps: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(steps).sum() / max(len(steps), 1) / kernel["repeats"].to_numpy())


def _witnessed(
    kernel: pd.DataFrame, witnesses: pd.DataFrame, steps: np.ndarray, outside: float
) -> dict[str, Any]:
    scatter, drift = _spread_and_drift(kernel, witnesses)
    spread = np.maximum(scatter, _spread_of_repeats(kernel, steps))
    return {
        "margin": tail_bound(outside, len(witnesses) + len(steps)) * spread,
        "drift": np.exp(drift),
        "noise_pct": 100 * spread,
        "witnesses": len(witnesses),
    }


def _assumed(
    kernel: pd.DataFrame, others: pd.DataFrame, steps: np.ndarray, percent: float | None, outside: float
) -> dict[str, Any]:
    """The other kernels and the repeats give hints. The user's own figure is never lowered."""
    usual = ASSUMED_GPU_PCT if kernel["on_gpu"].iloc[0] else ASSUMED_PCT
    root, bound = np.sqrt(kernel["repeats"].to_numpy()), tail_bound(outside)
    assumed = (usual if percent is None else percent) / 100 / root
    if kernel["disturbed"].iloc[0]:
        assumed *= _DISTURBED_FACTOR
    elif percent is None:
        assumed = np.hypot(assumed, _PER_OWN_ERROR * kernel["own_spread"].to_numpy() * (root == 1))
    hints = []
    if len(others) >= FEWEST_WITNESSES:
        hint = _spread_and_drift(kernel, others)[0] * tail_bound(outside, len(others) + len(steps)) / bound
        hints.append(np.minimum(hint, _MOST_ASSUMED * assumed))
    if len(steps) >= FEWEST_WITNESSES:
        hints.append(_spread_of_repeats(kernel, steps) * tail_bound(outside, len(steps)) / bound)
    spread = np.max([assumed * (_LEAST_ASSUMED if hints and percent is None else 1), *hints], axis=0)
    return {"margin": bound * spread, "drift": 1.0, "noise_pct": 100 * spread, "witnesses": 0}


def margins(ratios: pd.DataFrame, assumed_pct: float | None = None) -> pd.DataFrame:
    """For each ratio, a `margin` that holds for all at once, the machine's `drift`, and their grounds.

    A kernel is never its own witness, so a change that provenance misses cannot pass as noise.
    """
    outside = FALSE_ALARM / len(ratios)  # Bonferroni
    ratios = ratios.assign(on_gpu=ratios["timer"].isin(_GPU_TIMERS), clock=ratios.groupby(_CLOCK).ngroup())
    parts = []
    for _, alike in ratios.groupby(["on_gpu", "disturbed"]):
        steps = np.concatenate(list(alike["repeat_steps"]))
        for _, of_kernel in alike.groupby(_KERNEL):
            others = alike.drop(of_kernel.index)
            witnesses = others[others["unchanged"]]
            for _, kernel in of_kernel.groupby("clock"):
                if len(witnesses) >= FEWEST_WITNESSES:
                    found = _witnessed(kernel, witnesses, steps, outside)
                else:
                    found = _assumed(kernel, others, steps, assumed_pct, outside)
                found["margin"] = np.maximum(found["margin"], -ndtri(outside / 2) * kernel["own_spread"])
                parts.append(pd.DataFrame(found))
    return pd.concat(parts)
