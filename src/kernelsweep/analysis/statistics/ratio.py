"""One time over another, or the geometric mean of such ratios, with its interval."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from kernelsweep.analysis.statistics.medians import (
    DRAWS,
    STRETCHES,
    Repeats,
    Timed,
    coverage,
    draws_around,
    error_within,
    interval,
    log_errors_of_mean,
    log_medians,
    log_times,
    median_draws,
    median_of_repeats,
    standard_error,
    weakest,
)
from kernelsweep.core.text import joined_flags
from kernelsweep.measure.sampling import ENOUGH_SAMPLES


@dataclass(frozen=True)
class _Evidence:
    """What a mean needs to know of each of its ratios."""

    log_errors: np.ndarray  # plausible values of the logarithm, less the estimate's
    log_repeats: np.ndarray  # the ratio within each repeat that both sides have
    error_within: float  # what the samples alone leave uncertain in the mean of `log_repeats`


def _pooled_log_errors(parts: Sequence[_Evidence], weights: np.ndarray) -> np.ndarray:
    """A repeat's cells share their workers, and what a worker does to one it does to all.

    That does not average out over the cells. So the mean is formed within each repeat, and its error is
    taken from how the repeats differ. Ratios of one process have only their own draws to offer.
    """
    log_errors = np.zeros(DRAWS)
    counts = np.array([len(part.log_repeats) for part in parts])
    for count in np.unique(counts):
        alike = [part for part in parts if len(part.log_repeats) == count]
        shares = weights[counts == count]
        if count == 1 or len(parts) == 1:
            log_errors += shares @ np.array([part.log_errors for part in alike])
            continue
        log_repeats = shares @ np.array([part.log_repeats for part in alike])
        within = float(np.linalg.norm(shares * [part.error_within for part in alike]))
        log_errors += log_errors_of_mean(max(standard_error(log_repeats), within), int(count))
    return log_errors


@dataclass(frozen=True, eq=False)
class Ratio:
    """`low` and `high` bound `value`, and `interval` says what they may claim.

    `repeats` is the fewest processes that a cell behind it ran in, and `flags` are those of all its cells.
    """

    value: float
    low: float
    high: float
    interval: str = ""
    repeats: int = 1
    flags: str = ""
    _evidence: _Evidence | None = field(default=None, repr=False)

    @staticmethod
    def between(above: Timed, below: Timed) -> "Ratio":
        """The time of `above` over that of `below`, which is the speed of `below` against `above`."""
        flags = joined_flags(above.flags, below.flags)
        if above is below:
            exact = _Evidence(np.zeros(DRAWS), np.zeros(above.repeats), 0.0)
            return Ratio(1.0, 1.0, 1.0, above.interval, above.repeats, flags, exact)
        return Ratio.of_samples(
            above.samples_s,
            below.samples_s,
            seed=f"{above.shard} {below.shard}",
            in_turns=bool(above.details.get("in_turns") and below.details.get("in_turns")),
            flags=flags,
        )

    @staticmethod
    def of_samples(
        above: Repeats, below: Repeats, *, seed: str = "", in_turns: bool = False, flags: str = ""
    ) -> "Ratio":
        """What ran side by side is divided first, so that a drift which meets both sides cancels.

        That is repeats of one number or, with `in_turns`, samples of one number within a process.
        """
        repeats = min(len(above), len(below))
        log_repeats = log_medians(above[:repeats]) - log_medians(below[:repeats])
        errors = [error_within(samples) for samples in (*above[:repeats], *below[:repeats])]
        within = float(np.linalg.norm(errors)) / repeats
        turns = min(len(above[0]), len(below[0])) if in_turns else 0
        if len(above) == len(below) > 1:
            value = float(np.exp(np.median(log_repeats)))
            # Few repeats may agree by luck, but are no surer than their samples.
            draws = draws_around(value, max(standard_error(log_repeats), within), repeats, seed)
        elif len(above) == len(below) and turns >= ENOUGH_SAMPLES:
            pairs = np.exp(log_times(above[0][:turns]) - log_times(below[0][:turns])).tolist()
            value = float(np.median(pairs))
            draws = draws_around(value, error_within(pairs), STRETCHES, seed)
        else:
            value = median_of_repeats(above) / median_of_repeats(below)
            draws = median_draws(above, f"{seed} above") / median_draws(below, seed)
        claim = weakest([coverage(above), coverage(below)])
        evidence = _Evidence(np.log(draws / value), log_repeats, within)
        return Ratio(value, *interval(draws), claim, repeats, flags, evidence)

    @staticmethod
    def mean(ratios: Iterable["Ratio"], weights: Iterable[float] | None = None) -> "Ratio":
        """The geometric mean of ratios from `between` or `of_samples`."""
        ratios = list(ratios)
        parts = [ratio._evidence for ratio in ratios if ratio._evidence]
        if not parts or len(parts) < len(ratios):
            raise ValueError("a mean takes one or more ratios that were formed from samples")
        shares = np.ones(len(ratios)) if weights is None else np.fromiter(weights, float)
        shares /= shares.sum()
        value = float(np.exp(shares @ np.log([ratio.value for ratio in ratios])))
        return Ratio(
            value,
            *interval(value * np.exp(_pooled_log_errors(parts, shares))),
            interval=weakest(ratio.interval for ratio in ratios),
            repeats=min(ratio.repeats for ratio in ratios),
            flags=joined_flags(*(ratio.flags for ratio in ratios)),
        )

    def columns(self, value: str, low: str, high: str, scale: float = 1) -> dict[str, object]:
        """For a table's row, under these three names. The column `ratio` keeps it whole, for a mean."""
        return {
            value: scale * self.value,
            low: scale * self.low,
            high: scale * self.high,
            "interval": self.interval,
            "repeats": self.repeats,
            "flags": self.flags,
            "ratio": self,
        }
