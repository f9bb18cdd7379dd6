"""Both studies' grids, tables, findings and figures, from made-up shards."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kernelsweep.analysis.results import Results
from kernelsweep.core.cell import Outcome
from kernelsweep.core.errors import UserError
from kernelsweep.outputs.folder import write_outputs, write_tables
from kernelsweep.outputs.report.page import write_report
from kernelsweep.shard import write_shard
from kernelsweep.studies.divergence import tables as divergence
from kernelsweep.studies.unroll import tables as unroll

FORMS = "studies=[divergence] backends=[cuda] divergence.exclude=[] divergence.paths=[32]"
FORMS += " divergence.kernels=[parity,heavy,paths]"
FACTORS = "studies=[unroll] backends=[cuda] unroll.factors=[off,8,20,full]"
SECONDS = {"heavy_alternating": 2.0, "paths32": 32.0}
COUNTS = {"parity_alternating": (0, 0, 32), "heavy_alternating": (160576, 32, 16.05), "paths32": (160, 32, 1)}
PTX = b"fma.rn.f32 %f1, %f1, %f1, %f1;\nret;\n"


def timed(median_s, spread=0.0):
    samples = median_s * np.exp(np.linspace(-spread, spread, 21))
    return Outcome(samples_s=list(samples), flops=1e9, artifacts={"ptx": PTX})


def form_outcome(job):
    if job.cell.case != "counters":
        return timed(SECONDS.get(job.cell.case, 1.0))
    names = ("branches", "divergent_branches", "active_threads")
    cases = [kernel["cell"]["case"] for kernel in job.options["kernels"]]
    counts = {case: dict(zip(names, COUNTS.get(case, (64, 0, 32)), strict=True)) for case in cases}
    return Outcome(details={"counters": {"optimised": counts, "debug": counts}})


@pytest.fixture
def made_up(gpu_plan, tmp_path):
    def results(hydra, outcome, missing=()):
        plan = gpu_plan(hydra, missing)
        for job in plan.jobs:
            write_shard(
                tmp_path, job, Outcome(status="skipped", reason=job.skip) if job.skip else outcome(job)
            )
        manifest = {"config": plan.config, "studies": plan.studies, "imported": [], "searches": []}
        return Results(manifest | {"shards": [job.shard for job in plan.jobs]}, tmp_path)

    return results


@pytest.mark.slow
def test_slowdown_efficiency_and_active_threads(made_up, tmp_path):
    results = made_up(FORMS, form_outcome)
    write_outputs(results, tmp_path / "run")
    rows = pd.read_csv(tmp_path / "run/tables/divergence.csv").set_index("case")
    assert list(rows["slowdown"]) == [1, 1, 1, 2, 1, 32]
    assert rows.loc["paths32", "branch_efficiency_pct"] == 80
    assert list(rows.loc["parity_alternating", ["branch_efficiency_pct", "counters_note"]]) == [
        100,
        "no branches",
    ]
    assert (tmp_path / "run" / rows.loc["paths32", "listings"]).read_bytes() == PTX
    assert (tmp_path / "run/figures/divergence_test-gpu_paths.pdf").exists()
    assert "(2.00x, branch efficiency 99.9%, 16.1 of 32 threads active)" in " ".join(
        divergence.findings(results)
    )


@pytest.mark.slow
def test_without_ncu_the_timing_stands(made_up):
    results = made_up(FORMS, form_outcome, missing=["ncu"])
    rows = divergence.table(results)
    assert rows["slowdown"].notna().all() and rows["branch_efficiency_pct"].isna().all()
    assert set(rows["counters_note"]) == {"ncu is not installed"}
    assert "Branch counters are missing: ncu is not installed." in divergence.findings(results)


def test_a_wrong_uniform_form_gives_no_slowdown(made_up):
    def outcome(job):
        return Outcome(status="wrong") if job.cell.case == "heavy_by_warp" else form_outcome(job)

    rows = divergence.table(made_up(FORMS, outcome)).set_index("case")
    assert list(rows.index[rows["slowdown"].isna()]) == ["heavy_by_warp", "heavy_alternating"]
    assert pd.isna(rows.loc["heavy_by_warp", "active_threads"])


@pytest.mark.parametrize(
    ("runner_up_s", "spread", "best", "tied"),
    [(1.1, 0.0, "20", ""), (1.1, 0.3, "", "8 20"), (1.01, 0.0, "", "8 20")],
)
def test_the_best_factor_is_named_only_when_it_is_clear(made_up, runner_up_s, spread, best, tied):
    seconds = {"off": 3.0, 8: runner_up_s, 20: 1.0, "full": 2.0}
    results = made_up(FACTORS, lambda job: timed(seconds[job.cell.params["factor"]], spread))
    (row,) = unroll.summary(results).itertuples()
    assert (row.best_factor, row.tied_factors, row.speedup_over_off) == (best, tied, 3)
    assert ("factor 20 is fastest" in unroll.findings(results)[0]) == bool(best)


@pytest.mark.slow
def test_code_that_ignores_the_factor_is_reported(made_up, tmp_path):
    results = made_up(FACTORS, lambda job: timed(1.0))
    write_outputs(results, tmp_path / "run")
    assert "The compiler left the loop rolled despite a factor in 3 cells of cuda." in unroll.findings(
        results
    )
    assert (tmp_path / "run/figures/unroll_test-gpu.png").exists()


@pytest.mark.parametrize("studies", ["[divergence,unroll]", "[divergence,unroll,speedup] backends=[cupy]"])
@pytest.mark.slow
def test_a_run_with_no_timed_cell_of_theirs_has_tables_and_no_figures(made_up, tmp_path, studies):
    results = made_up(f"algorithms=[fill] studies={studies}", lambda job: Outcome(status="failed"))
    write_outputs(results, tmp_path / "run")
    assert "copies" in pd.read_csv(tmp_path / "run/tables/unroll.csv")
    assert not list(tmp_path.glob("run/figures/*"))


def test_an_excluded_uniform_form_still_runs(gpu_plan):
    jobs = gpu_plan(f"{FORMS} divergence.kernels=[branch_free] divergence.counters=false").jobs
    assert [job.cell.case for job in jobs] == ["heavy_by_warp", "branch_free_alternating"]


def test_taichi_is_not_given_a_kernel_too_long_to_compile(gpu_plan):
    jobs = gpu_plan(f"{FACTORS} backends=[taichi_cuda] unroll.tiles=[16]").jobs
    assert [job.cell.params["factor"] for job in jobs if "taichi_statements" in job.skip] == ["full"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("unroll.factors=[0]", "'0' is no unroll factor"),
        ("unroll.kernels=[gem]", "did you mean 'gemm'"),
        ("unroll.lanes=[3]", "unknown number of lanes"),
        ("unroll.kernels=[dot] unroll.gpu_sizes.dot=2^26", "overflows 32-bit indices"),
        ("divergence.paths=[33]", "divergence.paths"),
    ],
)
@pytest.mark.slow
def test_bad_settings_are_refused(gpu_plan, override, message):
    with pytest.raises(UserError, match=re.escape(message)):
        gpu_plan(f"studies=[divergence,unroll] {override}")


def open_report(browser, results, folder):
    write_report(results, write_tables(results, folder), folder / "report.html")
    browser.open(folder / "report.html")


@pytest.mark.slow
def test_an_unroll_summary_row_lists_its_own_lanes_alone(made_up, browser, tmp_path):
    results = made_up(f"{FACTORS} unroll.lanes=[1,4] unroll.product=true", lambda job: timed(1.0))
    open_report(browser, results, tmp_path / "run")
    assert browser.read("#table-unroll_summary td[data-column=lanes]") == ["1", "4"]
    browser.click("#table-unroll_summary tbody tr:last-child td")
    assert browser.read("#table-unroll td[data-column=lanes]") == ["4"] * 4


@pytest.mark.slow
def test_a_search_finds_a_build_by_its_flag(made_up, browser, tmp_path):
    open_report(
        browser, made_up(f"{FORMS} divergence.builds=[optimised,debug]", form_outcome), tmp_path / "run"
    )
    browser.type("#table-divergence input[type=search]", "-G")
    assert set(browser.read("#table-divergence td[data-column=build]")) == {"debug"}


@pytest.mark.parametrize("reorders", [False, True])
@pytest.mark.slow
def test_back_ends_with_unlike_arithmetic_are_named(made_up, reorders):
    def outcome(job):
        return replace(timed(1.0), provenance={"fast_math": reorders and job.cell.backend != "cuda"})

    results = made_up(f"{FACTORS} backends=[cuda,taichi_cuda] unroll.exclude=[]", outcome)
    assert unroll.table(results)["may_reorder"].any() == reorders
    for sentences in (unroll.findings(results), unroll.method(results)):
        assert ("taichi_cuda has fused multiply-adds which it may reorder" in " ".join(sentences)) == reorders
