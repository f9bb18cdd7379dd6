"""Plausible values of a cell's median time. An interval is a pair of their percentiles.

Neighbouring samples are alike, and processes differ by more than the samples within one. So the unit of
evidence is never a sample: it is a process or, where there is only one, a stretch of its samples.
"""

import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from kernelsweep.measure.sampling import ENOUGH_SAMPLES
from kernelsweep.shard import Shard

Repeats = Sequence[Sequence[float]]
"""The samples of each of a cell's processes, in the order taken."""

DRAWS = 1000
ACROSS_PROCESSES = "95% across processes"
ONE_PROCESS = "95% within one process"
TOO_FEW = "range of too few samples"
STRETCHES = 4
# Repeats run seconds apart, and what disturbs a shared machine lasts as long.
_NEIGHBOURS_CORRELATION = 0.5
_SHORTEST_S = 1e-10  # a coarse clock can read zero, which has no logarithm


@dataclass(frozen=True, kw_only=True)
class Timed:
    """The part of a measured cell that the statistics read. Only an `ok` cell has a time."""

    shards: list[Shard]  # one a repeat
    repeats: int
    shard: str
    timer: str
    details: dict[str, Any]
    flags: str
    samples: int = 0
    median_s: float = math.nan
    mean_s: float = math.nan
    ci_low_s: float = math.nan
    ci_high_s: float = math.nan
    interval: str = ""

    @property
    def samples_s(self) -> Repeats:
        return [shard["samples_s"] for shard in sorted(self.shards, key=lambda shard: shard["repeat"])]


@cache
def _errors_of_median(count: int) -> np.ndarray:
    """Quantiles of the error of the median of `count` values, in standard errors of their mean.

    That is Student's t for the mean, plus the median's distance from the mean.
    """
    random, many = np.random.default_rng(count), 100 * DRAWS
    errors = random.standard_t(count - 1, many) + random.normal(0, np.sqrt(np.pi / 2 - 1), many)
    return np.sort([*errors, *-errors])[100::200]


@cache
def _errors_of_mean_of_medians(count: int) -> np.ndarray:
    """The same for a mean of many such medians, whose distances from their means no spread foretells.

    That is Student's t, stretched by how much more a median varies than a mean.
    """
    random, many = np.random.default_rng(count), 100 * DRAWS
    stretch = np.median(random.normal(size=(many // 10, count)), axis=1).std() * np.sqrt(count)
    errors = stretch * random.standard_t(count - 1, many)
    return np.sort([*errors, *-errors])[100::200]


def log_times(seconds: Sequence[float] | np.ndarray) -> np.ndarray:
    return np.log(np.maximum(seconds, _SHORTEST_S))


def standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else 0.0


def _random(seed: str) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(seed.encode()))


def draws_around(median: float, error: float, count: int, seed: str) -> np.ndarray:
    """`median` is that of `count` values, and `error` the standard error of their logarithms."""
    return median * np.exp(np.clip(error * _random(seed).permutation(_errors_of_median(count)), -30, 30))


def log_errors_of_mean(error: float, count: int) -> np.ndarray:
    """For a mean of medians of `count` repeats. They are in one order for any count, so they add in full."""
    return np.clip(error * _random("mean").permutation(_errors_of_mean_of_medians(count)), -30, 30)


def _median(values: np.ndarray) -> float:
    """Several times quicker than NumPy's on short arrays, of which a run has very many."""
    ordered = np.sort(values)
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def log_medians(repeats: Repeats) -> np.ndarray:
    return log_times([_median(np.asarray(samples)) for samples in repeats])


def error_within(samples: Sequence[float]) -> float:
    """The standard error of the logarithm of one process's median, by batch medians."""
    stretches = np.array_split(np.asarray(samples), min(STRETCHES, len(samples)))
    return standard_error(log_times([_median(stretch) for stretch in stretches]))


def error_of_cell(repeats: Repeats) -> float:
    """The same over all processes. Few medians may agree by luck, but are no surer than their samples."""
    within = np.sqrt(sum(error_within(samples) ** 2 for samples in repeats)) / len(repeats)
    return max(standard_error(log_medians(repeats)), float(within))


def median_of_repeats(repeats: Repeats) -> float:
    return float(np.median([np.median(samples) for samples in repeats]))


@cache
def _widening(count: int) -> float:
    """Correlated values both tell less of their mean, and spread less."""
    lags = np.arange(1, count)
    inflation = 1 + 2 * np.sum((1 - lags / count) * _NEIGHBOURS_CORRELATION**lags)
    return float(np.sqrt(inflation / (1 - (inflation - 1) / (count - 1))))


def median_draws(repeats: Repeats, seed: str) -> np.ndarray:
    """With too few samples these are the samples themselves, so that the interval is their range."""
    if coverage(repeats) == TOO_FEW:
        return _random(seed).choice(np.asarray(repeats[0]), DRAWS)
    count, widening = (len(repeats), _widening(len(repeats))) if len(repeats) > 1 else (STRETCHES, 1)
    return draws_around(median_of_repeats(repeats), widening * error_of_cell(repeats), count, seed)


def interval(draws: np.ndarray) -> tuple[float, float]:
    """The central 95%."""
    ordered, tail = np.sort(draws), len(draws) // 40
    return float(ordered[tail]), float(ordered[-1 - tail])


def coverage(repeats: Repeats) -> str:
    """What a cell's interval may claim, as the tables' column `interval` words it."""
    if len(repeats) > 1:
        return ACROSS_PROCESSES
    return ONE_PROCESS if len(repeats[0]) >= ENOUGH_SAMPLES else TOO_FEW


def weakest(coverages: Iterable[str]) -> str:
    """What an interval may claim that was formed from these."""
    return min(coverages, key=(TOO_FEW, ONE_PROCESS, ACROSS_PROCESSES).index)
