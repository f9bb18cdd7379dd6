"""The compiler, the ceiling, tuning and switches, from made-up shards whose right answers are known."""

import pandas as pd
import pytest
from support import plan_for
from support.runs import RunMaker

from kernelsweep.core.cell import Outcome
from kernelsweep.outputs.folder import write_tables
from kernelsweep.studies.speedup import bar_figures, findings, method

SWITCHED = {"switches": {"real_matrix_scalarize": False}}
BARE = {"switches": {}, "storage": "field"}


def made(root, twin):
    """Like for like 50%, the ceiling 25%. Tuning gains 4 in the subject and 2 in C; the library is faster."""
    maker = RunMaker(root, "Chip")
    cells = [("c", "plain", 16, {}), ("c", "tuned", 8, {}), ("numpy", "library", 2, {})]
    cells += [("taichi_cpu", "plain", 32, BARE), ("taichi_cpu", "tuned", 8, SWITCHED)]
    for backend, variant, seconds, provenance in cells:
        maker.add(backend, 1, Outcome(samples_s=[seconds] * 9, provenance=provenance), variant=variant)
    if twin:
        maker.add("taichi_cpu", 1, twin, variant="tuned_no_switches")
    results = maker.results()
    write_tables(results, root / "out")
    return results, lambda name: pd.read_csv(root / f"out/tables/{name}.csv")


@pytest.mark.slow
def test_the_three_ratios_stand_apart_everywhere(tmp_path):
    results, table = made(tmp_path, Outcome(samples_s=[10] * 9, provenance=BARE))
    like = table("like_for_like")
    assert list(like.columns) == list(table("speedup").columns)
    assert like[["variant", "baseline", "baseline_variant", "speedup_pct"]].to_numpy().tolist() == [
        ["plain", "c", "plain", 50]
    ]
    assert table("tuning_gain").set_index("backend")["gain"].to_dict() == {"c": 2, "taichi_cpu": 4}
    names = [
        "like_for_like_pct",
        "headline_pct",
        "no_switches_pct",
        "subject_gain",
        "baseline_gain",
        "switches",
    ]
    assert list(table("speedup_headline").loc[0, names]) == [50, 25, 20, 4, 2, "real_matrix_scalarize"]
    ceiling, compiler, tuning, switches = findings.findings(results)
    assert "reaches 25%" in ceiling and "plain Taichi (CPU) reaches 50% of plain C's" in compiler
    assert "Taichi (CPU) 4.0 times as fast" in tuning and "C 2.0 times as fast" in tuning
    assert "real_matrix_scalarize. Without them the ceiling is 20%" in switches
    macros = (tmp_path / "out/tables/speedup_macros.tex").read_text()
    for value in (
        "LikeForLike{50}",
        "Headline{25}",
        "NoSwitches{20}",
        "SubjectGain{4.0}",
        "BaselineGain{2.0}",
    ):
        assert f"\\def\\ks{value}" in macros
    assert (
        "saxpy & 50.0 & 25.0 & 20.0 & 4.00 & 2.00" in (tmp_path / "out/tables/like_for_like.tex").read_text()
    )
    assert "real_matrix_scalarize=False" in " ".join(method.sentences(results))
    for draw, bars in (
        (bar_figures.like_for_like, {"50", "25", "20"}),
        (bar_figures.tuning_gain, {"4.0", "2.0"}),
    ):
        assert {text.get_text() for text in draw(results).figure.axes[0].texts} == bars


@pytest.mark.slow
def test_over_all_sizes_each_algorithm_counts_once_and_python_is_left_on_the_hosts_clock(tmp_path):
    maker = RunMaker(tmp_path, "Chip")

    def add(backend, size, seconds, details=(), **axes):
        maker.add(backend, size, Outcome(samples_s=[seconds] * 9, details=dict(details)), **axes)

    for algorithm, size, plain_s, tuned_s in (("saxpy", 1, 64, 16), ("saxpy", 2, 4, 1), ("fill", 1, 4, 1)):
        for variant, baseline_s, subject_s in (("plain", 2, plain_s), ("tuned", 1, tuned_s)):
            add("c", size, baseline_s, algorithm=algorithm, variant=variant)
            add("taichi_cpu", size, subject_s, algorithm=algorithm, variant=variant)
    native = dict.fromkeys(
        ("export_s", "module_bytes", "runtime_start_s", "module_load_s", "first_call_s"), 1
    )
    for python, twin, timing, size, gain in (
        ("taichi_cpu", "taichi_aot_cpu", "external", 1, 9),
        ("taichi_cpu", "taichi_aot_cpu", "external", 2, 1),
        ("taichi_cpu", "taichi_aot_cpu", "kernel", 2, 50),
        ("c", "c_native", "external", 1, 50),
    ):
        details = native | {"python_backend": python, "title": "SAXPY", "size_unit": "", "dtype": "float32"}
        add(twin, size, 1, details, study="aot", timing=timing)
        add(python, size, gain, {"dtype": "float32"}, study="aot", timing=timing)
    results = maker.results(["speedup", "aot"])
    write_tables(results, tmp_path / "out")
    row = pd.read_csv(tmp_path / "out/tables/speedup_headline.csv").iloc[0]
    assert [row.headline_pct, row.all_sizes_pct, row.like_for_like_all_sizes_pct] == [100, 50, 25]
    assert "\\ksAllSizes{50}" in (tmp_path / "out/tables/speedup_macros.tex").read_text()
    sentence = findings.findings(results)[-1]
    assert "best reaches 50% (2 algorithms, 3 points)" in sentence and "plain reaches 25%" in sentence
    assert "ceiling" not in sentence + bar_figures.all_sizes(results).caption  # that is the headline alone
    assert "3.0 times as fast (1 algorithm, 2 points" in sentence
    texts = [text.get_text() for text in bar_figures.all_sizes(results).figure.axes[0].texts]
    assert sorted(map(int, texts)) == [13, 25, 25, 50, 50, 100]


@pytest.mark.slow
def test_each_mean_of_the_headline_says_what_its_own_interval_is(tmp_path):
    _, table = made(tmp_path, Outcome(samples_s=[10] * 3, provenance=BARE))
    row = table("speedup_headline").iloc[0]
    assert "too few" in row["no_switches_interval"]
    assert row["like_for_like_interval"] == row["interval_text"] and "too few" not in row["interval_text"]
    macros = (tmp_path / "out/tables/speedup_macros.tex").read_text()
    assert "\\ksNoSwitchesInterval{one-process range" in macros


@pytest.mark.parametrize(
    ("twin", "without"),
    [
        (None, float("nan")),
        (Outcome(status="skipped"), 6.25),
        (Outcome(samples_s=[4] * 9, provenance=BARE), 50),
    ],
)
@pytest.mark.slow
def test_a_twin_never_moves_the_ceiling_and_plain_stands_in_only_for_one_that_was_tried(
    tmp_path, twin, without
):
    _, table = made(tmp_path, twin)
    row = table("speedup_headline").iloc[0]
    assert [row["headline_pct"], row["no_switches_pct"]] == pytest.approx([25, without], nan_ok=True)


def test_twins_are_planned_for_the_top_rung_and_searched_without_switches():
    grid = "studies=[speedup] algorithms=[nbody] backends=[taichi_cuda,taichi_cpu,c] sizes.nbody=[64,128] "
    plan = plan_for(grid + "timing=[kernel] search=all no_switches=large")
    twins = [job for job in plan.jobs if job.options.get("switches") is False]
    assert sorted((job.cell.backend, job.cell.variant, job.cell.size) for job in twins) == [
        ("taichi_cpu", "tuned_no_switches", 128),
        ("taichi_cuda", "tuned_no_switches", 128),
    ]
    (search,) = (job for job in plan.searches if job.shard == next(t for t in twins if t.cell.cores).search)
    assert search.options["switches"] is False
