"""Intervals for a ratio from pairs that keep coming in.

Chance decides which of a pair runs first, so the logarithms of the pairs' ratios are symmetric about the
true one, whatever the noise. Wilcoxon's signed ranks need no more than that. Each look at a cell spends a
part of its share of the error rate, and the parts sum to less than the share.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count

import numpy as np
from scipy.special import ndtri

from kernelsweep.analysis.statistics.ratio import Ratio

FALSE_ALARM = 0.05
# Half is kept for the look when time is up. The planned looks get a quarter of what is left of the rest.
_LAST_LOOK, _EACH_LOOK = 0.5, 0.25
_GROWTH = 1.4
# Beyond this the normal law is used, whose tails are the wider ones.
_MOST_EXACT = 60


@cache
def _beyond(pairs: int, outside: float) -> int:
    """The most of the Walsh averages that an interval can leave out at each end; -1 if it has no ends.

    SciPy's `wilcoxon` gives p-values, but no quantiles.
    """
    if pairs > _MOST_EXACT:
        spread = math.sqrt(pairs * (pairs + 1) * (2 * pairs + 1) / 24)
        return math.floor(pairs * (pairs + 1) / 4 + ndtri(outside / 2) * spread - 0.5)
    chances = np.ones(1)
    for rank in range(1, pairs + 1):
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return int(np.searchsorted(chances.cumsum(), outside / 2, side="right")) - 1


def estimate(logs: Sequence[float], outside: float) -> Ratio:
    """Hodges and Lehmann's, with an interval that misses with the probability `outside` at most."""
    averages = np.exp(np.sort(np.add.outer(logs, logs)[np.triu_indices(len(logs))]) / 2)
    beyond = _beyond(len(logs), outside)
    ends = (averages[beyond], averages[-1 - beyond]) if beyond >= 0 else (0, math.inf)
    return Ratio(float(np.median(averages)), float(ends[0]), float(ends[1]))


def planned_looks(cells: int) -> Iterator[tuple[int, float]]:
    """After how many pairs to look, and the error to spend. The first is as early as can decide anything."""
    outside = FALSE_ALARM / cells * (1 - _LAST_LOOK) * _EACH_LOOK
    first = math.ceil(math.log2(2 / outside))
    for look in count():
        yield round(first * _GROWTH**look), outside * (1 - _EACH_LOOK) ** look


def last_look(cells: int) -> float:
    return FALSE_ALARM / cells * _LAST_LOOK
