"""A `Benchmark`'s candidates have whatever names their author likes."""

import pytest
from support.runs import RunMaker, samples

from kernelsweep.analysis.results import Results
from kernelsweep.core.sides import first_implementations
from kernelsweep.outputs.report.methods import methods_text
from kernelsweep.planning.plan import recorded_plan
from kernelsweep.studies.speedup.findings import headlines
from kernelsweep.studies.speedup.tables import speedups, summary


def candidates(folder, seconds):
    maker = RunMaker(folder, "Chip")
    for name, each in seconds.items():
        maker.timed("function", 1, samples(each, spread=0), variant=name)
    return with_firsts(maker.results())


def with_firsts(run):
    firsts = first_implementations(recorded_plan(run.manifest, run.shards).jobs, run.traits)
    return Results(run.manifest | {"firsts": firsts}, run.root)


@pytest.mark.parametrize("first", ["A @ B", "a@b", "in/out", "<b>$x_1 & 5%"])
def test_the_first_is_the_baseline_under_its_own_name(tmp_path, first):
    run = candidates(tmp_path, {first: 2e-3, "new": 1e-3})
    assert headlines(run) == [
        f"On Chip, the best other candidate reaches 200% of the speed of {first} "
        "(float32, external timer, 1 core, saxpy)."
    ]
    assert f"The subject was new, and the baseline was {first}." in methods_text(run)


def test_one_that_is_called_best_is_not_averaged_with_the_fastest(tmp_path):
    rows = summary(candidates(tmp_path, {"old": 4e-3, "best": 2e-3, "better": 1e-3}))
    found = dict(zip(rows["variant"], rows["geomean_pct"], strict=True))
    assert found == pytest.approx({"best": 200, "better": 400, "best of all": 400})


@pytest.mark.parametrize("is_beside_taichi", [False, True])
def test_each_benchmark_has_its_own_first_as_the_baseline(tmp_path, is_beside_taichi):
    maker, pairs = (
        RunMaker(tmp_path, "Chip"),
        {"a": ("loop", "blas"), "b": ("blas", "jit"), "c": ("jit", "loop")},
    )
    for algorithm, names in pairs.items():
        for name, seconds in zip(names, (2e-3, 1e-3), strict=True):
            maker.timed("function", 1, samples(seconds, spread=0), variant=name, algorithm=algorithm)
    if is_beside_taichi:
        maker.timed("taichi_cpu", 1, samples(2e-3, spread=0))
        maker.timed("c", 1, samples(1e-3, spread=0))
    run = with_firsts(maker.results())
    rows = speedups(run).set_index("algorithm")
    assert {name: (rows["baseline_variant"][name], rows["variant"][name]) for name in pairs} == pairs
    assert list(rows["speedup_pct"]) == pytest.approx([200] * 3 + [50] * is_beside_taichi)
    assert any(
        "200% of the speed of each algorithm's first implementation" in each for each in headlines(run)
    )
    assert "algorithm's first implementation was the baseline of its others" in methods_text(run)
    assert ("The subject was Taichi" in methods_text(run)) == is_beside_taichi
