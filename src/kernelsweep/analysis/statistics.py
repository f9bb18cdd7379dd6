"""Bootstrap draws of a cell's median time. Every interval is a pair of percentiles of such draws."""

import zlib
from collections.abc import Sequence

import numpy as np

DRAWS = 1000


def _bootstrap_medians(samples: Sequence[float], random: np.random.Generator) -> np.ndarray:
    """Medians of resamples, drawn through their order statistics: the same law without the resampling."""
    ordered, count = np.sort(samples), len(samples)
    rank = (count + 1) // 2
    lower = random.beta(rank, count - rank + 1, DRAWS)
    upper = lower if count % 2 else lower + (1 - lower) * random.beta(1, count - rank, DRAWS)
    return ordered[np.minimum((np.array([lower, upper]) * count).astype(int), count - 1)].mean(axis=0)


def median_of_repeats(repeats: Sequence[Sequence[float]]) -> float:
    return float(np.median([np.median(samples) for samples in repeats]))


def median_draws(repeats: Sequence[Sequence[float]], seed: str) -> np.ndarray:
    """Plausible values of a cell's median, from the samples of each of its processes.

    Processes differ by more than the samples within one. A bootstrap over so few of them would be far
    too narrow, so their spread enters through Student's t on the logarithms of their medians.
    """
    random = np.random.default_rng(zlib.crc32(seed.encode()))
    draws = np.array([_bootstrap_medians(samples, random) for samples in repeats])
    if len(repeats) == 1:
        return draws[0]
    medians = np.array([np.median(samples) for samples in repeats])
    within = np.log(draws / medians[:, None]).mean(axis=0)
    standard_error = np.log(medians).std(ddof=1) / np.sqrt(len(repeats))
    between = standard_error * random.standard_t(len(repeats) - 1, DRAWS)
    return np.median(medians) * np.exp(np.clip(within + between, -30, 30))


def interval(draws: np.ndarray) -> tuple[float, float]:
    """The central 95%."""
    ordered, tail = np.sort(draws), len(draws) // 40
    return float(ordered[tail]), float(ordered[-1 - tail])
