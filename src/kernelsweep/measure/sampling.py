"""The stopping rule: take twice the samples that made the median look precise, or use the cell's time."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

_WARM_UP_S = 0.02
_FEWEST_SAMPLES = 3
# Fewer give no 95% interval, so a slow call may take this many budgets to reach them.
ENOUGH_SAMPLES, _MOST_BUDGETS = 8, 10

Clock = Callable[[], float]


@dataclass(frozen=True)
class Sampling:
    min_samples: int = 10
    max_samples: int = 500
    budget_s: float = 0.5
    precision_pct: float = 1.0


def _is_tight(samples: list[float], precision_pct: float) -> bool:
    """Whether the order statistics that would bound the median of independent samples are that close."""
    ordered, middle = sorted(samples), (len(samples) - 1) / 2
    reach = 0.98 * math.sqrt(len(samples))
    low = ordered[max(math.floor(middle - reach), 0)]
    high = ordered[min(math.ceil(middle + reach), len(samples) - 1)]
    return (high - low) / 2 <= ordered[round(middle)] * precision_pct / 100


class Sampler:
    """Takes one sample at a time, so that several can take turns. `clock` is what the budget runs on.

    To stop as soon as the samples look tight would keep the lucky streaks, whose intervals are too narrow.
    So that look only fixes the count, and the second half is taken whatever it shows.
    """

    def __init__(self, sample: Callable[[], float], rule: Sampling, clock: Clock | None = None) -> None:
        self._sample, self._rule, self._clock = sample, rule, clock or time.perf_counter
        self._wanted, self._spent_s = rule.max_samples, 0.0
        self.samples: list[float] = []

    def warm_up(self) -> None:
        end = time.perf_counter() + min(_WARM_UP_S, self._rule.budget_s / 10)
        self._sample()
        while time.perf_counter() < end:
            self._sample()

    def take(self) -> None:
        started, rule, samples = self._clock(), self._rule, self.samples
        seconds = self._sample()
        if not 0 < seconds < math.inf:
            raise RuntimeError(f"the timer reported {seconds} s for a call")
        samples.append(seconds)
        if rule.min_samples <= len(samples) < self._wanted / 2 and _is_tight(samples, rule.precision_pct):
            self._wanted = 2 * len(samples)
        self._spent_s += self._clock() - started

    @property
    def is_out_of_time(self) -> bool:
        count, rule = len(self.samples), self._rule
        budgets = 1 if count >= min(ENOUGH_SAMPLES, rule.min_samples) else _MOST_BUDGETS
        return count >= _FEWEST_SAMPLES and self._spent_s >= budgets * rule.budget_s

    @property
    def is_done(self) -> bool:
        return len(self.samples) >= self._wanted or self.is_out_of_time

    def is_slower_than(self, seconds: float) -> bool:
        """Whether even the best of its first few samples is."""
        return len(self.samples) >= _FEWEST_SAMPLES and min(self.samples) > seconds


def keep_samples(sample: Callable[[], float], rule: Sampling) -> list[float]:
    sampler = Sampler(sample, rule)
    while not sampler.is_done:
        sampler.take()
    return sampler.samples


def collect(sample: Callable[[], float], rule: Sampling) -> list[float]:
    """Warm up, then keep every sample."""
    Sampler(sample, rule).warm_up()
    return keep_samples(sample, rule)
