"""`kernelsweep history`, on made-up runs."""

import json
import subprocess

import pandas as pd
import pytest
from PIL import Image
from support import plan_for
from support.runs import RunMaker, samples

from kernelsweep.cli import main
from kernelsweep.commands.history.steps import history
from kernelsweep.core.cell import Outcome
from kernelsweep.outputs.listing import report_output
from kernelsweep.outputs.stamps import origin
from kernelsweep.shard import read_shard, write_shard

pytestmark = pytest.mark.slow


def run_at(root, day, times, dated=True):
    """`times` are milliseconds by algorithm; None is a wrong result."""
    maker = RunMaker(root / str(day), "Chip 9")
    for algorithm, time in times.items():
        if time:
            maker.timed("c", 8, samples(time * 1e-3, seed=day), algorithm=algorithm)
        else:
            maker.add("c", 8, Outcome(status="wrong", reason="off"), algorithm=algorithm)
    results = maker.results()
    if dated:
        results.manifest |= {
            "commit": f"c{day:02}0ffee1234",
            "commit_date": f"2026-03-{day:02}T12:00:00+01:00",
        }
    (folder := maker.root / f"run{day}").mkdir()
    (folder / "run.json").write_text(json.dumps(results.manifest))
    return folder, results


def test_steps_are_found_at_their_commits_whatever_the_order_of_the_runs(tmp_path, capsys):
    fill = [1, 1.01, 0.99, 1.3, 1.31, 1.29, 1.3, 0.6]
    runs = [
        run_at(tmp_path, day, {"fill": time, "scan": 2 + day % 2 / 50})[0] for day, time in enumerate(fill, 1)
    ]
    assert main(["history", *map(str, runs[::-1]), "--out", str(tmp_path / "out")]) == 0
    output = capsys.readouterr().out
    assert "c040ffe: fill is 1.3" in output and "c080ffe: fill is 2.1" in output
    assert "2 cells over 8 runs: 2 steps" in output
    table = pd.read_csv(tmp_path / "out/history.csv")
    assert list(table["median_s"][:8]) == pytest.approx([time * 1e-3 for time in fill], rel=0.02)
    assert list(table.query("verdict in ('slower', 'faster')")["run"]) == ["run4", "run8"]
    assert "Chip 9" in Image.open(tmp_path / "out/history.png").info["Title"]


def test_a_cell_that_was_broken_or_absent_is_held_against_its_last_time(tmp_path, capsys):
    times = [{"fill": 1, "scan": 1}, {"fill": None}, {"fill": 1, "scan": 5}]
    points = history(
        dict(run_at(tmp_path, 9 - day, each, dated=False) for day, each in enumerate(times)), 10, 2
    )
    assert list(points["verdict"]) == ["", "broken", "same", "", "slower"]
    assert "in the order given" in capsys.readouterr().err


def test_a_run_records_its_commit_but_a_new_commit_alone_outdates_nothing(project, monkeypatch):
    origins = set()
    git = ["git", "-C", project.folder, "-c", "user.name=t", "-c", "user.email=t@example.org"]
    subprocess.run([*git, "init"], check=True)
    for date in ("2026-03-01T12:00:00+01:00", "2026-03-02T12:00:00+01:00"):
        monkeypatch.setenv("GIT_COMMITTER_DATE", date)
        subprocess.run([*git, "commit", "--allow-empty", "-m", "change"], check=True)
        plan = plan_for("studies=[speedup] algorithms=[fill] backends=[numpy]", home=project.folder)
        report = report_output(plan, [])
        write_shard(project.folder / "results", plan.jobs[0], Outcome(status="skipped"))
        provenance = read_shard(project.folder / "results" / plan.jobs[0].shard)["provenance"]
        head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True)[:12]
        for record in (report.manifest, provenance):
            assert (record["commit"], record["commit_date"]) == (head, date)
        origins.add(origin(report, {}))
    assert len(origins) == 1


def test_bad_input_gets_a_plain_message(tmp_path, capsys):
    a, b = (str(run_at(tmp_path, day, {name: 1})[0]) for day, name in ((1, "fill"), (2, "scan")))
    (tmp_path / "history.csv").write_text("mine")
    for words, cause in (
        ([a], "two runs or more"),
        ([a, b, "--out", str(tmp_path / "out")], "no cell has a time in two"),
        ([a, b, "--out", str(tmp_path)], "would be overwritten"),
    ):
        assert (main(["history", *words]), cause in capsys.readouterr().err) == (2, True)
