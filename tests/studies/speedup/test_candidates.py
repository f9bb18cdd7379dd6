"""A `Benchmark`'s candidates have whatever names their author likes."""

import pytest
from support.runs import RunMaker, samples

from kernelsweep.analysis.results import Results
from kernelsweep.core.sides import sides_of_libraries
from kernelsweep.outputs.report.methods import methods_text
from kernelsweep.planning.plan import recorded_plan
from kernelsweep.studies.speedup.findings import headlines
from kernelsweep.studies.speedup.tables import summary


def candidates(folder, seconds):
    maker = RunMaker(folder, "Chip")
    for name, each in seconds.items():
        maker.timed("function", 1, samples(each, spread=0), variant=name)
    run = maker.results()
    sides = sides_of_libraries(recorded_plan(run.manifest, run.shards).jobs, run.traits)
    return Results(run.manifest | {"config": run.config | sides}, folder)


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
