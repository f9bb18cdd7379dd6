"""`kernelsweep gate`: its rounds and its verdict, on a simulated machine."""

import itertools
import random

import numpy as np
import pytest
from scipy.stats import wilcoxon

from kernelsweep.analysis.statistics.ratio import Ratio
from kernelsweep.analysis.statistics.sequential import FALSE_ALARM, estimate, last_look, planned_looks
from kernelsweep.commands.compare.ratios import verdict
from kernelsweep.commands.gate.rounds import Duel, run_rounds
from kernelsweep.commands.gate.table import unjudged


def simulated(seed, factors, noise=0.08, rounds=40, limit_pct=5):
    """Long-tailed noise, a drift, and a penalty for whichever side runs second."""
    numbers, calls = np.random.default_rng(seed), itertools.count()

    def side(factor):
        def measure(repeat):
            call = next(calls)
            seconds = factor * np.exp(numbers.laplace(0, noise / 2**0.5) + call / 1000 + noise * (call % 2))
            return {"algorithm": "add", "status": "ok", "samples_s": [seconds]}

        return measure

    duels = [Duel({"a": side(1), "b": side(factor)}) for factor in factors]

    def has_time():
        return any(duel.is_open and len(duel.logs) < rounds for duel in duels)

    run_rounds(duels, 5, limit_pct, has_time, random.Random(seed))
    return duels


def verdicts(duels):
    return [verdict(duel.found, 5) for duel in duels]


def test_all_intervals_hold_at_once_despite_the_looks():
    gates = [simulated(seed, [1, 1, 1.1]) for seed in range(150)]
    held = [
        all(
            duel.found.low <= truth <= duel.found.high for duel, truth in zip(duels, (1, 1, 1.1), strict=True)
        )
        for duels in gates
    ]
    assert np.mean(held) >= 0.95


def test_a_slowdown_is_found_and_clear_cells_stop_early():
    assert np.mean([verdicts(simulated(seed, [1.15])) == ["slower"] for seed in range(50)]) >= 0.9
    duels = simulated(0, [2, 0.5, 1], noise=0.005)
    assert verdicts(duels) == ["slower", "faster", "same"]
    assert {len(duel.logs) for duel in duels} == {10}


def test_too_few_pairs_decide_nothing():
    (duel,) = simulated(0, [100], rounds=4)
    assert (duel.is_open, duel.found.low, verdicts([duel])) == (True, 0, ["inconclusive"])
    assert "too few pairs" in next(iter(unjudged([duel], 5)))
    assert not unjudged(simulated(0, [1], rounds=12), 5)


@pytest.mark.parametrize(
    ("statuses", "cause"),
    [
        ([("failed", "failed")], "either revision"),
        ([("ok", "skipped")], "not in B"),
        ([("skipped", "skipped")], "cannot run on this machine"),
        ([("ok", None), (None, "ok")], "took the place"),
        ([("ok", None), (None, "ok"), ("ok", "ok", "other")], "took the place"),
        ([("ok", None), (None, "ok"), ("ok", "ok")], ""),
        ([("skipped", "skipped"), (None, "ok")], ""),
        ([("wrong", "ok"), ("ok", None)], ""),
    ],
)
def test_a_changed_cell_without_a_ratio_passes_only_if_it_is_new_mended_or_gone(statuses, cause):
    def duel(pair):
        a, b, algorithm = (*pair, "add")[:3]
        shards = {
            side: [{"status": status, "algorithm": algorithm}]
            for side, status in (("a", a), ("b", b))
            if status
        }
        return Duel({}, shards, found=Ratio(1, 0.99, 1.01), is_open=False)

    causes = " ".join(unjudged(list(map(duel, statuses)), 5))
    assert cause in causes and bool(cause) == bool(causes)


def test_a_slower_cell_stays_open_while_it_may_be_beyond_the_limit():
    duels = simulated(0, [1.5] * 10, limit_pct=60)
    assert verdicts(duels) == ["slower"] * 10
    assert all(
        duel.is_open == (duel.found.value <= 1.6 < duel.found.high) for duel in duels if len(duel.logs) < 40
    )


def test_the_looks_spend_no_more_than_a_cells_share():
    spent = sum(outside for _, outside in itertools.islice(planned_looks(7), 30))
    assert spent + last_look(7) == pytest.approx(FALSE_ALARM / 7, rel=1e-3)


@pytest.mark.parametrize("pairs", [12, 70])
def test_the_interval_ends_where_wilcoxons_test_rejects(pairs):
    logs = np.random.default_rng(0).normal(size=pairs)
    found = estimate(logs, 0.01)
    for end, outward in zip(np.log([found.low, found.high]), (-1e-9, 1e-9), strict=True):
        assert 0.006 < wilcoxon(logs - end - outward, method="exact").pvalue <= 0.01
