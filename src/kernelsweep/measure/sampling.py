"""The stopping rule: take twice the samples that made the median look precise, or use the cell's time."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

_WARM_UP_S = 0.02
_FEWEST_SAMPLES = 3
# Fewer give no 95% interval, so a slow call may take this many budgets to reach them.
ENOUGH_SAMPLES, _MOST_BUDGETS = 8, 10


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


def _is_out_of_time(count: int, spent_s: float, rule: Sampling) -> bool:
    budgets = 1 if count >= min(ENOUGH_SAMPLES, rule.min_samples) else _MOST_BUDGETS
    return count >= _FEWEST_SAMPLES and spent_s >= budgets * rule.budget_s


def keep_samples(sample: Callable[[], float], rule: Sampling) -> list[float]:
    """To stop as soon as the samples look tight would keep the lucky streaks.

    Their intervals are too narrow. So that look only fixes the count, and the second half is taken
    whatever it shows.
    """
    samples: list[float] = []
    started, wanted = time.perf_counter(), rule.max_samples
    while len(samples) < wanted and not _is_out_of_time(len(samples), time.perf_counter() - started, rule):
        seconds = sample()
        if not 0 < seconds < math.inf:
            raise RuntimeError(f"the timer reported {seconds} s for a call")
        samples.append(seconds)
        if rule.min_samples <= len(samples) < wanted / 2 and _is_tight(samples, rule.precision_pct):
            wanted = 2 * len(samples)
    return samples


def collect(sample: Callable[[], float], rule: Sampling) -> list[float]:
    """Warm up, then keep every sample."""
    started = time.perf_counter()
    while time.perf_counter() - started < min(_WARM_UP_S, rule.budget_s / 10):
        sample()
    return keep_samples(sample, rule)
