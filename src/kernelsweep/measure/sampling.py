"""The stopping rule: sample until the median's interval is tight or the cell's time is used."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

_WARM_UP_S = 0.02
_FEWEST_SAMPLES = 3


@dataclass(frozen=True)
class Sampling:
    min_samples: int = 10
    max_samples: int = 500
    budget_s: float = 0.5
    precision_pct: float = 1.0


def _is_tight(samples: list[float], precision_pct: float) -> bool:
    """Whether the order statistics that bound the median at 95% lie within the precision."""
    ordered, middle = sorted(samples), (len(samples) - 1) / 2
    reach = 0.98 * math.sqrt(len(samples))
    low = ordered[max(math.floor(middle - reach), 0)]
    high = ordered[min(math.ceil(middle + reach), len(samples) - 1)]
    return (high - low) / 2 <= ordered[round(middle)] * precision_pct / 100


def collect(sample: Callable[[], float], rule: Sampling) -> list[float]:
    """Warm up, then keep every sample. Calls too slow for `min_samples` in the budget get three."""
    started = time.perf_counter()
    while time.perf_counter() - started < min(_WARM_UP_S, rule.budget_s / 10):
        sample()
    samples: list[float] = []
    started = time.perf_counter()
    while len(samples) < rule.max_samples:
        seconds = sample()
        if not 0 < seconds < math.inf:
            raise RuntimeError(f"the timer reported {seconds} s for a call")
        samples.append(seconds)
        if len(samples) >= _FEWEST_SAMPLES and time.perf_counter() - started >= rule.budget_s:
            break
        if len(samples) >= rule.min_samples and _is_tight(samples, rule.precision_pct):
            break
    return samples
