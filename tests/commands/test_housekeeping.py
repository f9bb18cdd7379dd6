"""`remeasure`, `prune`, `load` and `--version`."""

import json
import subprocess
import sys
import tomllib
from dataclasses import replace

import pandas as pd
import pytest
from support import ROOT, plan_for
from support.runs import samples

import kernelsweep
from kernelsweep.cli import main
from kernelsweep.commands.remeasure.remeasuring import jobs_of
from kernelsweep.core.cell import Cell, Outcome
from kernelsweep.core.errors import UserError
from kernelsweep.core.request import Sources
from kernelsweep.outputs import shard_claims
from kernelsweep.planning.dependencies import Tracer
from kernelsweep.planning.selection import select
from kernelsweep.shard import read_shard, write_shard

GRID = "studies=[speedup] algorithms=[fill] sizes.fill=[10,20] backends=[numpy]"
GRID += " repeats=2 sampling.budget_s=0.001"


@pytest.fixture
def measured(project, monkeypatch):
    """A run of two cells with two repeats and made-up times of a second. One repeat at size 20 is flagged."""
    monkeypatch.chdir(project.folder)
    plan = plan_for(GRID, home=project.folder)
    for job in plan.jobs:
        flags = ["busy_gpu"] * (job.cell.size == 20 and job.repeat == 1)
        outcome = Outcome(timer="host", samples_s=samples(1.0), flags=flags, flops=0, bytes=4)
        write_shard(project.folder / "results", job, outcome)
    shards = [job.shard for job in plan.jobs]
    manifest = {"config": plan.config, "studies": plan.studies, "imported": [], "shards": shards}
    project.write({"results/smoke/run.json": json.dumps(manifest)})
    return project


@pytest.mark.slow
def test_remeasure_takes_every_repeat_of_flagged_cells_and_keeps_the_old_shards(measured):
    before = {path: content for path, (_, content) in measured.shard_files().items()}
    assert "1 cell measured again" in measured.run("-m", "kernelsweep", "remeasure", "smoke", "--flagged")
    changed = {path for path, (_, content) in measured.shard_files().items() if content != before[path]}
    assert [read_shard(measured.folder / path)["size"] for path in changed] == [20, 20]
    aside = {path.read_bytes() for path in measured.folder.glob("results/set-aside/*")}
    assert aside == {before[path] for path in changed}
    assert list(measured.table()["median_s"] > 0.9) == [True, False]
    assert not (measured.folder / "results/smoke/INCOMPLETE.txt").exists()


def test_remeasure_takes_a_search_again_only_if_it_found_no_right_candidate(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    plan = plan_for(f"{GRID} backends=[c] timing=[external] search=all repeats=1", home=project.folder)
    wrong, right = plan.searches
    write_shard(project.folder / "results", wrong, Outcome(status="wrong"))
    write_shard(project.folder / "results", right, Outcome())
    first, second = plan.jobs
    assert jobs_of([{"shard": first.shard}, {"shard": second.shard}], plan) == [wrong, first, second]


@pytest.mark.slow
def test_remeasure_lists_cells_by_selection_and_refuses_what_it_cannot_do(measured, capsys):
    before = measured.shard_files()
    assert main(["remeasure", "results/smoke", "-n", "fill", "n=10"]) == 0
    assert capsys.readouterr().out.count("speedup fill numpy") == 1
    measured.edit("kernels/fill/library.py", "out.fill(value)", "out.fill(+value)")
    for words, message in {
        "smoke": "say which cells",
        "smoke --flag nosy": "did you mean 'noisy'?",
        "smok --flagged": "there is no run 'smok' (here are: results/smoke)",
        "smoke -n --flagged": "have changed since the run",
    }.items():
        assert main(["remeasure", *words.split()]) == 2
        assert message in capsys.readouterr().err
    assert measured.shard_files() == before


@pytest.fixture
def orphan(project, monkeypatch):
    """Beside the shard and the search of a run."""
    monkeypatch.chdir(project.folder)
    named = {
        "shards": ["shards/speedup/fill/kept-0123.parquet"],
        "searches": ["searches/fill/kept-0123.parquet"],
    }
    project.write({f"results/{paths[0]}": "" for paths in named.values()})
    project.write({"results/smoke/run.json": json.dumps(named), "results/searches/old/gone-0123.parquet": ""})
    shard_claims.claim(["searches/old/gone-0123.parquet"])
    return project.folder / "results/searches/old/gone-0123.parquet"


def test_prune_deletes_only_when_told_and_only_what_no_run_names(project, orphan, capsys):
    named = project.shard_files().keys() - {str(orphan.relative_to(project.folder))}
    assert main(["prune"]) == 0
    assert capsys.readouterr().out == "results/searches/old/gone-0123.parquet\n" and orphan.exists()
    assert main(["prune", "--delete"]) == 0
    assert project.shard_files().keys() == named and len(named) == 2


@pytest.mark.parametrize(
    "files",
    [
        {"results/other/INCOMPLETE.txt": ""},
        {"results/other/run.json": "{"},
        {"results/other/figures/a.png": "", "results/.cache/stamps/other/a.json": "{}"},
        {"results/smoke/tables/speedup.csv": "shard\nshards/speedup/fill/later-0123.parquet\n"},
    ],
)
def test_prune_deletes_nothing_while_a_runs_shards_are_unknown(project, orphan, files, capsys):
    project.write(files)
    assert main(["prune", "--delete"]) == 2
    assert orphan.exists() and "/".join(next(iter(files)).split("/")[:2]) in capsys.readouterr().err


@pytest.mark.slow
def test_load_gives_the_tables_cells_and_every_repeats_samples(run):
    loaded, table = (
        kernelsweep.load(str(run.root / "smoke")),
        pd.read_csv(run.root / "smoke/tables/cells.csv"),
    )
    assert list(loaded.cells.columns) == list(table.columns)
    assert list(loaded.cells["median_s"]) == pytest.approx(list(table["median_s"]), rel=1e-5, nan_ok=True)
    assert len(loaded.samples) == table["samples"].sum()
    twice = loaded.samples.query("backend == 'c' and size == 3")
    assert list(twice["seconds"]) == samples(3e-6, 15, seed=1) + samples(3e-6, 15, seed=2)
    assert list(twice["repeat"]) == [0] * 15 + [1] * 15 and list(twice["sample"]) == [*range(15)] * 2
    assert set(loaded.cells.loc[twice["cell"], "repeats"]) == {2}


def test_load_opens_an_archive_of_the_first_release():
    loaded = kernelsweep.load(min((ROOT / "tests/released").rglob("*.tar.gz")))
    assert len(loaded.samples) == loaded.cells["samples"].sum() > 0


def test_load_burdens_neither_a_job_nor_a_cells_key():
    script = "import sys, kernelsweep; print(sorted({'numpy', 'pandas'} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
    tracer = Tracer(ROOT)
    files = tracer.code[tracer.trace(Sources(), ("kernelsweep.measure.runner",)).code]
    assert "__init__.py" in files and not [name for name in files if name.startswith(("archive", "analysis"))]


def test_the_version_is_the_projects(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert capsys.readouterr().out == f"kernelsweep {version}\n"


CELL = Cell(study="speedup", algorithm="spmv", backend="c", variant="mine", size=2**20, width=32)
CELLS = [
    replace(CELL, toolchain="gcc", params={"shape": [4, 8]}),
    replace(CELL, toolchain="clang", params={"shape": [8, 8]}),
    replace(CELL, backend="taichi_cpu", size=1000, width=64),
]


def test_words_pick_cells():
    gcc, clang, taichi = CELLS
    assert select(CELLS, ["SpMV"]) == CELLS
    assert select(CELLS, ["taichi"]) == select(CELLS, ["size=[1e3,5]", "64-bit"]) == [taichi]
    assert select(CELLS, ["c/mine@clang"]) == [clang]
    assert select(CELLS, ["n=2^20", "gcc"]) == select(CELLS, gcc.label().split()) == [gcc]
    assert select(CELLS, ["shape=*x8"]) == [gcc, clang]


def test_a_word_that_fits_no_cell_names_the_choices():
    with pytest.raises(UserError, match="unknown word 'spvm'; did you mean 'spmv'"):
        select(CELLS, ["spvm"])
    with pytest.raises(UserError, match=r"among the cells of 'c', unknown size '1000'.*valid: 1048576"):
        select(CELLS, ["c", "n=1000"])
    with pytest.raises(UserError, match="unknown axis 'shap'; did you mean 'shape'"):
        select(CELLS, ["shap=1"])
