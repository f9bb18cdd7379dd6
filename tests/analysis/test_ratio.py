"""Ratios and their means, on seeded samples whose truth is known."""

import numpy as np
import pytest

from kernelsweep.analysis.statistics.ratio import Ratio


def mean_of_cells(random, cells, repeats, shared):
    workers = random.normal(0, shared, (1, 2, repeats, 1))
    times = np.exp(workers + random.normal(0, 0.01, (cells, 2, repeats, 1)))
    return Ratio.mean(Ratio.of_samples(*sides, seed=str(cell)) for cell, sides in enumerate(times))


@pytest.mark.parametrize(("repeats", "shared"), [(3, 0.03), (5, 0.03), (3, 0)])
def test_a_means_interval_covers_95_percent_whatever_a_repeats_cells_share(repeats, shared):
    random = np.random.default_rng(0)
    means = [mean_of_cells(random, 10, repeats, shared) for _ in range(200)]
    assert 0.92 <= np.mean([mean.low <= 1 <= mean.high for mean in means]) < 1


@pytest.mark.parametrize("repeats", [1, 3])
def test_the_mean_of_one_ratio_is_that_ratio(repeats):
    ratio = Ratio.of_samples(*np.random.default_rng(1).lognormal(0, 0.1, (2, repeats, 12)))
    mean = Ratio.mean([ratio])
    assert (mean.low, mean.value, mean.high) == pytest.approx((ratio.low, ratio.value, ratio.high))


def test_a_mean_has_its_weights_the_weakest_claim_and_every_flag():
    repeated = Ratio.of_samples([[7.0], [8.0], [9.0]], [[1.0]] * 3, flags="noisy")
    single = Ratio.of_samples([[1.0] * 8], [[1.0] * 8], flags="busy_cpu")
    mean = Ratio.mean([repeated, single], [1, 2])
    assert mean.low < mean.value == pytest.approx(2) and mean.high > 2
    assert (mean.interval, mean.repeats, mean.flags) == ("95% within one process", 1, "busy_cpu;noisy")


def test_samples_in_turns_cancel_a_drift_and_still_cover_the_truth():
    random, paired, apart = np.random.default_rng(2), [], []
    for _ in range(200):
        drift = np.exp(np.cumsum(random.normal(0, 0.05, 40)))
        above, below = ([factor * drift * random.lognormal(0, 0.01, 40)] for factor in (2, 1))
        paired.append(Ratio.of_samples(above, below, in_turns=True))
        apart.append(Ratio.of_samples(above, below))
    assert np.mean([ratio.low <= 2 <= ratio.high for ratio in paired]) >= 0.92
    assert max(ratio.high / ratio.low for ratio in paired) < 1.06
    assert np.median([ratio.high / ratio.low for ratio in apart]) > 1.3
