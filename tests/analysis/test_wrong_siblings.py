"""Code that was found wrong on a problem gives no number for it, whichever cell found it."""

import json

import pandas as pd
import pytest
from support import ROOT
from support.runs import SOURCE, RunMaker, samples

from kernelsweep.analysis.results import Results
from kernelsweep.cli import main
from kernelsweep.core.cell import Outcome
from kernelsweep.outputs.answer import answer
from kernelsweep.outputs.archive.pack import pack
from kernelsweep.outputs.folder import write_tables
from kernelsweep.outputs.listing import all_outputs
from kernelsweep.planning.plan import recorded_plan
from kernelsweep.planning.registry import all_studies
from kernelsweep.studies.speedup.findings import headlines
from kernelsweep.studies.speedup.tables import speedups


def racy_run(folder, backend="c", size=8, tuning=None, **where):
    """Under the kernel timer, the racy variant is the fastest baseline. `where` it is wrong is the test's."""
    maker = RunMaker(folder, "Chip")
    for own, variant, seconds in (("c", "racy", 1e-3), ("c", "tuned", 2e-3), ("taichi_cpu", "tuned", 4e-3)):
        maker.timed(own, 8, samples(seconds, spread=0), variant=variant, timing="kernel")
    outcome = Outcome(status="wrong", reason="y[3] is off", tuning=tuning or {})
    maker.add(backend, size, outcome, **{"variant": "racy", "timing": "kernel"} | where)
    return maker.results()


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ({"timing": "external"}, "with timing=external: "),
        ({"timing": "graph", "repeat": 2}, "with timing=graph: "),
        ({"repeat": 1}, ""),
        ({"cores": 2, "tuning": {"tile": 4}}, "with cores=2: "),
        ({"backend": "c_native", "study": "aot"}, "with backend=c_native study=aot: "),
    ],
)
def test_wrong_code_is_no_baseline_and_has_no_time(tmp_path, where, words):
    results = racy_run(tmp_path, **where)
    racy = results.cells.iloc[0]
    assert racy["status"] == "wrong" and racy["reason"].endswith(f"{words}y[3] is off")
    assert racy[["median_s", "gbps", "gflops", "roof_pct"]].isna().all()
    assert list(speedups(results)["baseline_variant"]) == ["tuned"]
    assert "reaches 50%" in headlines(results)[0]
    assert "y[3] is off" in answer(results) and "1 ms" not in answer(results)
    assert f"cells: 2 ok, 0 skipped, {2 if words else 1} wrong" in answer(results)


@pytest.mark.parametrize(
    "where",
    [
        {"size": 9},
        {"width": 64},
        {"case": "other"},
        {"params": {"k": 2}},
        {"toolchain": "clang"},
        {"backend": "numpy"},
        {"study": "aot", "tuning": {"tile": 4}},
    ],
)
def test_other_code_or_another_problem_spoils_nothing(tmp_path, where):
    assert list(speedups(racy_run(tmp_path, timing="external", **where))["speedup_pct"]) == [25]


def test_an_output_that_is_made_alone_knows_of_the_wrong_cell_that_it_does_not_show(tmp_path):
    run = racy_run(tmp_path, timing="external")
    outputs = all_outputs([all_studies()["speedup"]], recorded_plan(run.manifest, run.shards))
    (figure,) = (output for output in outputs if output.name == "speedup_chip_kernel_float32")
    cells = Results(figure.manifest, run.root).cells
    assert list(cells["status"]) == ["wrong", "ok", "ok"]


def test_show_knows_of_the_wrong_cell_that_its_words_leave_out(tmp_path, capsys):
    (tmp_path / "smoke").mkdir()
    (tmp_path / "smoke/run.json").write_text(json.dumps(racy_run(tmp_path, timing="external").manifest))
    assert main(["show", str(tmp_path / "smoke"), "kernel"]) == 0
    assert "the same code is wrong with timing=external" in capsys.readouterr().out


def test_a_released_archive_with_such_a_time_verifies_and_says_so(tmp_path, capsys):
    run, folder = racy_run(tmp_path / "results", timing="external"), tmp_path / "results/smoke"
    run.wrong = {}
    files = write_tables(run, folder)
    cells = pd.read_csv(folder / "tables/cells.csv", dtype=str)
    cells.drop(columns="error_ulp").to_csv(folder / "tables/cells.csv", index=False)
    (folder / "run.json").write_text(json.dumps(run.manifest | {"analysis": 2, "files": files}))
    members = {str(path.relative_to(tmp_path)): path for path in run.root.rglob("*.*")}
    pack(Results.load(folder), members | {SOURCE: ROOT / SOURCE}, tmp_path / "old.tar.gz")
    assert main(["verify", str(tmp_path / "old.tar.gz")]) == 0
    assert "gives times for code that was wrong" in capsys.readouterr().out
