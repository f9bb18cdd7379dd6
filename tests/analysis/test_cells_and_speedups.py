"""Tables from made-up shards whose right answers are known."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from support import configure

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics.medians import interval, median_draws
from kernelsweep.core.cell import Cell, Job, Outcome
from kernelsweep.measure import sampling
from kernelsweep.outputs.folder import write_outputs
from kernelsweep.shard import write_shard
from kernelsweep.studies.speedup import tables as speedup


@pytest.fixture
def run(tmp_path):
    """`add` writes a shard; `results` opens them all."""

    class Run:
        def __init__(self):
            self.paths = []

        def add(self, backend, seconds, *, device="GPU", timer="cupti", outcome=None, **axes):
            axes = {
                "study": "speedup",
                "algorithm": "saxpy",
                "variant": "tuned",
                "timing": "kernel",
                "width": 32,
            } | axes
            self.paths.append(f"shards/{len(self.paths)}.parquet")
            fixed = {"repeat": 0, "runner": "", "device_kind": "", "code": "", "timeout_s": 1, "commit": ""}
            empty = {name: {} for name in ("options", "details", "environment", "sources", "sampling")}
            job = Job(
                cell=Cell(backend=backend, **axes), shard=self.paths[-1], device=device, **fixed, **empty
            )
            fields = {
                "timer": timer,
                "bytes": 1e9,
                "flops": 1e9,
                "in_cache": False,
                "details": {"title": "T"},
            }
            samples = seconds if isinstance(seconds, list) else [seconds] * 5
            write_shard(tmp_path, job, Outcome(samples_s=samples, **fields | (outcome or {})))

        def results(self):
            manifest = {
                "config": configure().model_dump(),
                "studies": ["speedup", "roofline"],
                "imported": [],
                "searches": [],
            }
            return Results(manifest | {"shards": self.paths}, tmp_path)

    return Run()


@pytest.mark.slow
def test_the_baseline_is_the_fastest_ok_cell_of_the_same_device_size_and_timer(run):
    run.add("taichi_cuda", 4.0)
    run.add("cuda", 3.0)
    run.add("cupy", 2.0)
    run.add("torch", 0.1, outcome={"status": "wrong"})
    run.add("cuda", 0.1, size=2)
    run.add("cuda", 0.1, width=64)
    run.add("c", 0.1, device="CPU", cores=2)
    run.add("taichi_vulkan", 0.1, timer="vulkan")
    table = speedup.speedups(run.results())
    assert table[["backend", "baseline", "speedup_pct"]].to_numpy().tolist() == [
        ["taichi_cuda", "cupy", 50.0]
    ]


def test_the_summary_has_both_means_and_the_best_variant(run):
    for size, plain, tuned in ((1, 4.0, 2.0), (2, 0.25, 2.0)):
        run.add("cuda", 1.0, size=size)
        run.add("taichi_cuda", plain, size=size, variant="plain")
        run.add("taichi_cuda", tuned, size=size)
    table = speedup.summary(run.results()).set_index("variant")
    assert table.loc["plain", ["geomean_pct", "mean_pct"]].tolist() == pytest.approx([100, 212.5])
    assert table.loc["best", "geomean_pct"] == pytest.approx(np.sqrt(50 * 400))


def test_doubtful_cells_are_flagged(run):
    for case, seconds in (("copy", 1.0), ("read", 2.0), ("fma", 0.001)):
        run.add("cuda", seconds, study="roofline", algorithm="roof", case=case)
    run.add("cuda", 2.0, variant="fine", outcome={"empty_s": 0.5})
    run.add("cuda", 0.5, variant="fast")
    run.add("cuda", [2.0, 3.0, 4.0, 5.0, 6.0], variant="wide")
    run.add("cuda", 2.0, variant="short", outcome={"empty_s": 0.7, "flags": ["throttled"]})
    cells = run.results().ok("speedup").set_index("variant")
    assert cells["flags"].to_dict() == {
        "fine": "",
        "fast": "above_roof",
        "wide": "noisy",
        "short": "near_empty_call;throttled",
    }
    assert cells.loc["fine", "roof_pct"] == 50


def test_repeats_merge_and_one_bad_repeat_spoils_the_cell(run):
    for seconds in (1.0, 1.1, 1.3):
        run.add("cuda", seconds)
    run.add("cupy", 1.0)
    run.add("cupy", 1.0, outcome={"status": "wrong"})
    merged, spoilt = run.results().cells.itertuples()
    assert (merged.median_s, merged.samples) == (1.1, 15) and merged.ci_low_s < 1.0 and merged.ci_high_s > 1.3
    assert spoilt.status == "wrong" and np.isnan(spoilt.median_s)


@pytest.mark.slow
def test_a_device_name_stays_text_everywhere(run, tmp_path):
    device = r"=cmd|$\frac{ <b>&_%"
    run.add("cuda", 1.0, device=device)
    run.add("taichi_cuda", 1.0, device=device)
    results = run.results()
    write_outputs(results, tmp_path)
    tables = tmp_path / "tables"
    assert set(pd.read_csv(tables / "speedup.csv")["device"]) == {"'" + device}
    assert r"=cmd\|\$\\frac{ \<b\>\&\_%" in (tables / "speedup_summary.md").read_text()
    assert r"\$\textbackslash{}frac\{ \textless{}b\textgreater{}\&\_\%" in (
        tables / "speedup_summary.tex"
    ).read_text().replace(r"\allowbreak{}", "")
    assert (tmp_path / "figures/speedup_cmd-frac-b-__kernel_float32.png").exists()


def test_one_process_interval_allows_for_autocorrelation():
    noise = lfilter([1], [1, -0.7], np.random.default_rng(1).normal(0, 0.01, (300, 100)))
    intervals = [interval(median_draws([samples], "seed")) for samples in np.exp(noise)]
    assert np.mean([low <= 1 <= high for low, high in intervals]) > 0.9


def test_each_interval_says_what_it_may_claim(run):
    run.add("cuda", [1.0] * 8)
    run.add("taichi_cuda", [1.0] * 8)
    run.add("taichi_cuda", [3.0, 1.0, 2.0], variant="plain")
    for _ in range(2):
        run.add("cupy", [5.0] * 3)
    results, few, one = run.results(), "range of too few samples", "95% within one process"
    assert list(results.cells["interval"]) == [one, one, few, "95% across processes"]
    assert list(results.cells.loc[2, ["ci_low_s", "ci_high_s"]]) == [1, 3]
    assert list(speedup.speedups(results)["interval"]) == [few, one]
    assert list(speedup.summary(results)["interval"]) == [one, few, one]


def test_drift_between_repeats_cancels_in_a_speedup(run):
    for drift in (1.0, 1.6, 0.7):
        run.add("cuda", drift)
        run.add("taichi_cuda", 2 * drift)
    row = speedup.speedups(run.results()).iloc[0]
    assert list(row[["ci_low_pct", "speedup_pct", "ci_high_pct"]]) == pytest.approx([50] * 3)


@pytest.mark.parametrize(("call_s", "count"), [(0.09, 12), (0.5, 8), (2, 5), (60, 3)])
def test_slow_calls_get_more_than_their_budget(monkeypatch, call_s, count):
    calls = []
    monkeypatch.setattr(sampling, "time", SimpleNamespace(perf_counter=lambda: call_s * len(calls)))
    assert len(sampling.collect(lambda: calls.append(0) or call_s, sampling.Sampling(budget_s=1))) == count


def test_intervals_over_three_processes_cover_the_truth():
    random, covered = np.random.default_rng(2), 0
    for trial in range(300):
        repeats = [random.lognormal(random.normal(0, 0.1), 0.01, 20) for _ in range(3)]
        low, high = interval(median_draws(repeats, str(trial)))
        covered += low <= 1 <= high
    assert covered >= 270


def test_energy_is_left_out_where_the_counter_cannot_resolve_a_call(run):
    for size, seconds in enumerate((1e-3, 0.1, 1.0), start=1):
        run.add("cuda", seconds, size=size, outcome={"energy_j": 300 * seconds})
    run.add("cuda", 0.1, size=4, outcome={"energy_j": 30, "details": {"energy_window": "long"}})
    assert list(run.results().cells["energy_j"]) == pytest.approx([0.3, np.nan, 300, 30], nan_ok=True)


@pytest.mark.slow
def test_only_a_back_end_that_says_so_is_a_baseline(run):
    run.add("taichi_cuda", 4.0)
    run.add("cuda", 2.0)
    run.add("stranger", 1.0)
    assert list(speedup.speedups(run.results())["baseline"]) == ["cuda"]
