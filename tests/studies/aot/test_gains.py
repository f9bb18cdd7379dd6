"""Which pairs the ahead-of-time study plans, and what it makes of them."""

import pandas as pd
import pytest
from support import plan_for
from support.runs import RunMaker, samples

from kernelsweep.core.cell import Outcome
from kernelsweep.studies.aot import figures, tables


def paired(hydra, sweep="smoke"):
    return {(job.cell.algorithm, job.cell.backend) for job in plan_for(f"studies=aot {hydra}", sweep).jobs}


@pytest.mark.slow
def test_a_listed_algorithm_is_paired_from_the_python_side():
    assert paired("backends=[taichi_cpu,numpy]") == {("saxpy", "taichi_cpu"), ("saxpy", "taichi_aot_cpu")}


def test_a_selected_native_back_end_pairs_every_algorithm():
    found = paired("backends=c_native algorithms=[fill,gemm]")
    assert found == {(name, backend) for name in ("fill", "gemm") for backend in ("c", "c_native")}


def test_a_spot_check_pairs_only_the_listed_algorithms():
    assert {algorithm for algorithm, _ in paired("", "default")} == {"saxpy", "nbody"}


def test_a_size_count_spreads_the_pairs_over_the_sizes():
    jobs = plan_for("studies=aot backends=c sizes.saxpy=[10,20,30,40,50] aot.size_count=3").jobs
    assert {job.cell.size for job in jobs} == {10, 30, 50}


def test_native_back_ends_run_no_kernel_that_belongs_to_a_study():
    jobs = plan_for("algorithms=fill backends=[c,c_native] studies=[speedup,roofline,divergence,unroll]").jobs
    assert {job.cell.algorithm for job in jobs if job.cell.backend == "c_native"} == {"fill"}


@pytest.fixture
def results(tmp_path):
    maker = RunMaker(tmp_path)

    def add(backend, size, seconds, storage="ndarray", variant="tuned"):
        details = {"title": "SAXPY", "size_unit": "elements"}
        if backend == "taichi_aot_cpu":
            details |= dict.fromkeys(("export_s", "runtime_start_s", "module_load_s", "first_call_s"), 0.25)
            details |= {"python_backend": "taichi_cpu", "module_bytes": 5000}
        outcome = Outcome(
            timer="host", samples_s=samples(seconds), details=details, provenance={"storage": storage}
        )
        maker.add(backend, size, outcome, study="aot", variant=variant)

    for size, native_s, python_s in ((64, 1e-5, 4e-5), (4096, 1e-3, 1e-3)):
        add("taichi_aot_cpu", size, native_s)
        add("taichi_cpu", size, python_s)
    add("taichi_aot_cpu", 64, 1e-6, variant="plain")
    add("taichi_cpu", 64, 9e-5, "field", "plain")
    add("taichi_aot_cpu", 128, 2e-5)
    maker.add("taichi_cpu", 128, Outcome(status="failed", reason="a crash"), study="aot")
    return maker.results(["aot"])


def test_the_table_divides_each_pair_and_keeps_a_lone_native_cell(results, tmp_path):
    tables.write_tables(results, tmp_path)
    table = pd.read_csv(tmp_path / "tables/aot.csv").set_index(["variant", "size"])
    assert list(table["gain"]) == pytest.approx([90, 4, float("nan"), 1], nan_ok=True)
    assert table.loc[("tuned", 64), "saved_s"] == pytest.approx(3e-5, rel=0.02)
    assert set(table["module_bytes"]) == {5000} and not table.loc[("plain", 64), "same_code"]


def test_a_start_that_was_not_timed_is_empty_and_the_finding_says_why(tmp_path):
    maker, details = RunMaker(tmp_path), {"title": "SAXPY", "size_unit": "elements"}
    native = dict.fromkeys(("export_s", "module_bytes", "module_load_s", "first_call_s"), 1)
    for backend, own in (("cuda_native", native | {"python_backend": "cuda"}), ("cuda", {})):
        outcome = Outcome(timer="host", samples_s=samples(1e-5), details=details | own)
        maker.add(backend, 64, outcome, study="aot")
    results = maker.results(["aot"])
    tables.write_tables(results, tmp_path)
    assert list(pd.read_csv(tmp_path / "tables/aot.csv")["runtime_start_s"].isna()) == [True]
    (finding,) = tables.findings(results)
    assert finding.endswith("Its start was not timed, because other cells shared the GPU.")


def test_findings_and_figure_leave_out_pairs_whose_code_differs(results):
    (finding,) = tables.findings(results)
    assert "at 64; gain 4.00x" in finding and "at 4,096; gain 1.00x" in finding and "500 ms" in finding
    (axes,) = figures.draw(results).figure.axes
    assert list(axes.lines[0].get_ydata()) == pytest.approx([4, 1])
