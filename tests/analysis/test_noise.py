"""Intervals and verdicts on a simulated machine, whose processes and runs differ more than its samples."""

import numpy as np
import pytest
from scipy.stats import laplace
from support.runs import RunMaker, samples

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics.between_runs import tail_bound
from kernelsweep.analysis.statistics.medians import interval, median_draws
from kernelsweep.commands.compare.ratios import compare
from kernelsweep.studies.speedup.tables import speedups, summary

KERNELS, SIZES = 12, 4


@pytest.fixture(scope="module")
def simulate(tmp_path_factory):
    maker = RunMaker(tmp_path_factory.mktemp("noise"))
    maker.timed("c", 1, samples(1))
    (template,) = maker.results().shards

    def simulate(seed, repeats=1, noise=0.04, drift=1.0, slowed=1.0, code="", kernels=KERNELS, flags=()):
        """Long-tailed noise that differs fourfold between sizes. `slowed` is the first kernel's factor."""
        random, results = np.random.default_rng(seed), Results(maker.results().manifest, maker.root)
        results.shards = []
        for kernel, size, repeat in np.ndindex(kernels, SIZES, repeats):
            chance = np.exp(noise * (size + 1) / 2.5 * random.standard_t(4))
            times = samples(drift * chance * (slowed if kernel == 0 else 1), seed=random)
            name = f"{seed} {kernel} {size} {repeat}"
            shard = {"algorithm": f"k{kernel}", "size": size + 1, "shard": name, "checksum": name}
            shard |= {"provenance": template["provenance"] | {"measuring_code": code}, "flags": list(flags)}
            results.shards.append(template | shard | {"samples_s": times})
        return results

    return simulate


def verdicts(a, b):
    return compare(a, b, 5).cells["verdict"]


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize(
    "machine",
    [{}, {"noise": 0.3}, {"drift": 1.4}, {"noise": 0.12, "code": "edited"}, {"kernels": 1}],
    ids=["quiet", "loud", "drifting", "no witness", "one kernel"],
)
@pytest.mark.slow
def test_the_same_code_is_seldom_flagged(simulate, repeats, machine):
    steady = {name: value for name, value in machine.items() if name in ("noise", "kernels")}
    found = [
        verdicts(simulate(seed, repeats, **steady), simulate(seed + 1, repeats, **machine)) for seed in (0, 2)
    ]
    assert np.isin(found, ["slower", "faster"]).mean() <= 0.05


@pytest.mark.parametrize(("repeats", "slowed"), [(1, 2), (3, 1.5)])
@pytest.mark.parametrize("code", ["", "edited"])
def test_a_slower_kernel_is_flagged(simulate, repeats, slowed, code):
    found = verdicts(simulate(0, repeats), simulate(1, repeats, slowed=slowed, code=code))
    assert (found[:SIZES] == "slower").mean() >= 0.5
    assert (found[SIZES:] == "slower").mean() <= 0.05


def test_a_change_to_everything_is_no_drift(simulate):
    assert set(verdicts(simulate(0), simulate(1, drift=3, code="edited"))) == {"slower"}


def test_intervals_widen_with_the_number_of_cells(simulate):
    few, many = (
        compare(
            simulate(0, noise=0, kernels=count), simulate(1, noise=0, kernels=count, code="edited"), 5, 10
        ).cells
        for count in (1, KERNELS)
    )
    assert many["ci_high"][0] / many["ratio"][0] > 1.05 * few["ci_high"][0] / few["ratio"][0]


def test_a_starved_process_proves_nothing(simulate):
    a, b = simulate(0, kernels=1), simulate(1, kernels=1, flags=["busy_cpu"], slowed=50)
    b.shards[0]["samples_s"] = samples(50, spread=0.5)
    assert list(verdicts(a, b)) == ["inconclusive", "slower", "slower", "slower"]


def test_wandering_samples_raise_the_assumed_noise_but_not_the_users(simulate):
    a, b = simulate(0, kernels=1), simulate(1, kernels=1, slowed=2.5)
    b.shards[0]["samples_s"] = list(np.linspace(0.7, 1.3, 25) * b.shards[0]["samples_s"])
    cells = compare(a, b, 5).cells
    assert list(cells["verdict"]) == ["inconclusive", "slower", "slower", "slower"]
    assert list(cells["noise_pct"][1:]) == pytest.approx([25] * 3, abs=0.5)
    assert list(compare(a, b, 5, noise_pct=10).cells["noise_pct"]) == pytest.approx([10] * 4)


def test_the_tail_bound_is_laplaces_and_wider_from_few_ratios():
    assert tail_bound(0.001) == pytest.approx(laplace(scale=0.5**0.5).isf(0.0005))
    assert tail_bound(0.001, 10) > tail_bound(0.001, 100) > tail_bound(0.001)


def test_the_interval_of_three_repeats_covers_the_truth():
    random = np.random.default_rng(0)
    runs = ([samples(random.lognormal(0, 0.1), seed=random) for _ in range(3)] for _ in range(400))
    intervals = [interval(median_draws(repeats, str(number))) for number, repeats in enumerate(runs)]
    assert np.mean([low <= 1 <= high for low, high in intervals]) > 0.91


@pytest.mark.slow
def test_the_spread_of_repeats_enters_every_interval(tmp_path):
    widths = []
    for name, medians in (("steady", (1, 1, 1)), ("unsteady", (0.9, 1, 1.1))):
        maker = RunMaker(tmp_path / name)
        for repeat, median in enumerate(medians):
            maker.timed("c", 8, samples(median), repeat=repeat)
            maker.timed("taichi_cpu", 8, samples(2), repeat=repeat)
        results, other = maker.results(), RunMaker(tmp_path / f"{name}-other")
        other.timed("c", 8, samples(1, seed=1))
        tables = (
            (results.cells, "_s"),
            (speedups(results), "_pct"),
            (summary(results), "_pct"),
            (compare(other.results(), results, 5, noise_pct=0).cells, ""),
        )
        widths.append([table[f"ci_high{unit}"][0] / table[f"ci_low{unit}"][0] for table, unit in tables])
    assert max(widths[0]) < 1.03 < 1.3 < min(widths[1])
