"""Any subject against any baseline, from made-up shards whose right answers are known."""

from dataclasses import replace

import pandas as pd
import pytest
from support import configure
from support.runs import RunMaker

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.wording import interval_of
from kernelsweep.core.cell import Outcome
from kernelsweep.outputs.folder import write_tables
from kernelsweep.outputs.listing import study_outputs
from kernelsweep.planning.plan import recorded_plan
from kernelsweep.studies.speedup import bar_figures, findings, headline, method, tables
from kernelsweep.studies.speedup.study import STUDY

SECONDS = {"taichi_cpu/tuned": 8, "taichi_cpu/plain": 16, "c/tuned": 4, "c/mine": 2, "numpy/library": 1}


def timed(maker, name, seconds, size=1, dtype=None, **axes):
    built, _, toolchain = name.partition("@")
    backend, variant = built.split("/")
    outcome = Outcome(timer="host", samples_s=[seconds] * 9, details={"dtype": dtype} if dtype else {})
    maker.add(backend, size, outcome, variant=variant, toolchain=toolchain, **axes)


def asked(maker, hydra="", **recorded):
    manifest = maker.results().manifest | {"config": configure(hydra).model_dump()} | recorded
    return Results(manifest, maker.root)


def ratios(results):
    return {
        (row.subject, row.variant, f"{row.baseline}/{row.baseline_variant}"): round(row.speedup_pct, 3)
        for row in tables.speedups(results).itertuples()
    }


@pytest.fixture
def maker(tmp_path):
    return RunMaker(tmp_path, "Chip")


@pytest.fixture
def five(maker):
    for name, seconds in SECONDS.items():
        timed(maker, name, seconds)
    return maker


@pytest.mark.parametrize(
    ("hydra", "expected"),
    [
        (
            "",
            {("taichi_cpu", "plain", "numpy/library"): 6.25, ("taichi_cpu", "tuned", "numpy/library"): 12.5},
        ),
        ("subjects=[C/Mine] baselines=[c/tuned]", {("c/mine", "mine", "c/tuned"): 200}),
        ("subjects=[c/mine]", {("c/mine", "mine", "numpy/library"): 50}),
        ("subjects=[c] baselines=[c/mine]", {("c", "tuned", "c/mine"): 50}),
        ("baselines=[taichi/plain]", {("taichi_cpu", "tuned", "taichi_cpu/plain"): 200}),
        ("subjects=[library] baselines=[taichi]", {("numpy", "library", "taichi_cpu/tuned"): 800}),
        (
            "subjects=[taichi/tuned] baselines_apart=true",
            {
                ("taichi_cpu/tuned", "tuned", "c/mine"): 25,
                ("taichi_cpu/tuned", "tuned", "numpy/library"): 12.5,
            },
        ),
    ],
)
@pytest.mark.slow
def test_the_keys_choose_the_sides(five, hydra, expected):
    assert ratios(asked(five, hydra)) == expected


@pytest.mark.slow
def test_every_text_follows_the_question(five, tmp_path):
    results = asked(five, "subjects=[c/mine] baselines=[c/tuned]")
    write_tables(results, tmp_path / "out")
    table = pd.read_csv(tmp_path / "out/tables/speedup.csv")
    assert list(table["subject_s"]) == [2]
    assert findings.findings(results)[0].startswith("On Chip, C mine reaches 200% of the speed of C tuned")
    assert "the baseline was C tuned." in " ".join(method.sentences(results))
    drawing = bar_figures.speedup(results)
    texts = [path.read_text() for path in (tmp_path / "out/tables").glob("speedup*.tex")]
    for text in (drawing.title, drawing.caption, *texts):
        assert "C tuned" in text and "Taichi" not in text and "the fastest baseline" not in text


def test_an_empty_table_says_why(maker, tmp_path):
    timed(maker, "c/tuned", 1)
    timed(maker, "c/mine", 1)
    write_tables(maker.results(), tmp_path / "out")
    (finding,) = findings.findings(maker.results())
    assert (
        "no subject among c/mine and c/tuned" in finding
        and "subjects=[c/mine] baselines=[c/tuned]" in finding
    )
    assert "no subject" in (tmp_path / "out/tables/speedup_summary.md").read_text()


@pytest.mark.slow
def test_the_config_says_which_subject_leads(five):
    for algorithm in ("saxpy", "fill"):
        timed(five, "abacus/tuned", 1, algorithm=algorithm)
    timed(five, "c/tuned", 1, algorithm="fill")
    for hydra, order in (("", ["taichi_cpu", "abacus"]), ("headline=[]", ["abacus", "taichi_cpu"])):
        results = asked(five, hydra, roles={"abacus": "subject"})
        assert list(headline.headlines(results)["backend"]) == order


def test_the_hosts_clock_divides_equal_launchers_and_a_kernel_timer_any(maker):
    for timing in ("external", "kernel"):
        for name, seconds in {
            "shipped/tuned": 8,
            "taichi_cpu/tuned": 8,
            "c/tuned": 2,
            "bare/tuned": 4,
        }.items():
            timed(maker, name, seconds, timing=timing)
        timed(maker, "numpy/library", 3, timing=timing)
    traits = {
        "shipped": {"family": "shipped", "launcher": "native"},
        "bare": {"family": "c", "launcher": "native"},
    }
    rows = tables.speedups(asked(maker, roles={"shipped": "subject", "bare": "baseline"}, traits=traits))
    assert rows.set_index(["backend", "timing"])["baseline"].to_dict() == {
        ("shipped", "external"): "bare",
        ("shipped", "kernel"): "numpy",
        ("taichi_cpu", "external"): "c",
        ("taichi_cpu", "kernel"): "c",
    }


def test_toolchains_are_cells_and_sides_of_their_own(maker):
    for name, seconds in {"c/tuned@gcc": 3, "c/tuned@clang": 2, "taichi_cpu/tuned": 4}.items():
        timed(maker, name, seconds)
    assert list(maker.results().cells["repeats"]) == [1, 1, 1]
    assert list(tables.speedups(maker.results())["baseline_toolchain"]) == ["clang"]
    results = asked(maker, "subjects=[c@clang] baselines=[c@gcc]")
    assert "C (clang) variant reaches 150% of the speed of C (gcc)" in findings.findings(results)[0]


def test_cases_and_axis_values_are_not_averaged_as_sizes(maker, tmp_path):
    for case, k, seconds in (("a", 8, 1), ("a", 16, 2), ("b", 8, 4)):
        timed(maker, "c/tuned", 1, case=case, params={"k": k})
        timed(maker, "taichi_cpu/tuned", seconds, case=case, params={"k": k})
    results = maker.results()
    write_tables(results, tmp_path / "out")
    by_case, summary = (
        pd.read_csv(tmp_path / f"out/tables/speedup_{name}.csv").query("variant == 'best'")
        for name in ("by_case", "summary")
    )
    assert by_case.set_index(["case", "axes"])["geomean_pct"].to_dict() == {
        ("a", "k=8"): 100,
        ("a", "k=16"): 50,
        ("b", "k=8"): 25,
    }
    assert dict(zip(summary["axes"], summary["cases"], strict=True)) == {"k=8": "a;b", "k=16": "a"}
    (axes,) = bar_figures.speedup(results).figure.axes
    assert [label.get_text() for label in axes.get_yticklabels()] == [
        "saxpy a k=8",
        "saxpy a k=16",
        "saxpy b k=8",
    ]


@pytest.mark.slow
def test_each_type_has_its_figures_and_an_added_one_leaves_the_headline(maker):
    for algorithm, dtype, width in (
        ("saxpy", "float32", 32),
        ("saxpy", "float64", 64),
        ("count", "uint8", 8),
    ):
        for size in (1, 2):
            for name, seconds in (("c/tuned", 1), ("taichi_cpu/tuned", width)):
                timed(maker, name, seconds, size, dtype, algorithm=algorithm, width=width)
    results = maker.results()
    assert list(headline.headlines(results)["dtype"]) == ["float32", "uint8"]
    assert "(uint8, external timer, 1 core, count at" in findings.findings(results)[2]
    plan = recorded_plan(results.manifest, results.shards)
    jobs = [
        replace(job, cell=replace(job.cell, dtype=shard["details"].get("dtype", "")))
        for job, shard in zip(plan.jobs, results.shards, strict=True)
    ]
    files = {output.files[0] for output in study_outputs(STUDY, replace(plan, in_order=jobs))}
    for kind in ("scaling_size", "speedup_size"):
        assert {f"figures/{kind}_chip{end}.png" for end in ("", "_float64", "_uint8")} <= files
    assert "figures/speedup_chip_external_uint8.png" in files


def test_a_range_of_few_samples_is_not_called_95_percent(maker):
    maker.timed("c", 1, [1.0, 2.0, 3.0])
    assert interval_of(maker.results().cells).startswith("one-process range of samples")
    timed(maker, "c/mine", 1)
    assert "or for 1 of 2 a one-process range" in interval_of(maker.results().cells)


@pytest.mark.slow
def test_narrow_vectors_and_kinds_of_core_stand_beside_the_ratio_but_cast_no_doubt(maker, tmp_path):
    cores, bits = {"core_kinds": {"performance": 8}}, {"vector_bits": 128, "cpu_vector_bits": 512}
    maker.add("c", 1, Outcome(samples_s=[1] * 9, details=cores))
    maker.add("taichi_cpu", 1, Outcome(samples_s=[2] * 9, details=cores | bits, flags=["narrow_vectors"]))
    results = maker.results()
    write_tables(results, tmp_path / "out")
    table = (tmp_path / "out/tables/speedup_headline.tex").read_text()
    for text in (findings.findings(results)[0], bar_figures.speedup(results).caption, table):
        assert (
            "Taichi (CPU) ran with 128-bit vectors on a 512-bit CPU" in text and "8 performance cores" in text
        )
    assert list(tables.speedups(results)["flags"]) == [""]
    reverse = asked(maker, "subjects=[c] baselines=[taichi]")
    assert "The baseline ran with 128-bit" in findings.findings(reverse)[0]


@pytest.mark.slow
def test_a_kernel_under_another_launcher_is_its_own_baseline_only_when_named(maker):
    for name, seconds in {"cuda/mine": 1, "cuda_native/mine": 1, "cuda/tuned": 3}.items():
        timed(maker, name, seconds, timing="kernel")
    assert ratios(asked(maker, "subjects=[cuda/mine]")) == {("cuda/mine", "mine", "cuda/tuned"): 300}
    named = asked(maker, "subjects=[cuda/mine] baselines=[cuda_native]")
    assert ratios(named) == {("cuda/mine", "mine", "cuda_native/mine"): 100}
