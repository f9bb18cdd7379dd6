"""What commit 08c80db laid out and wrote keeps working.

08c80db.tar.gz is that commit's `snakemake archive`, in a working copy from its `init` and `new lengths`.
"""

import importlib
import shutil
from pathlib import Path

import pytest
from support import ROOT, Project, needs

from kernelsweep.cli import main
from kernelsweep.outputs.archive import open_run

ARCHIVE = Path(__file__).with_name("08c80db.tar.gz")
GRID = "studies=speedup algorithms=[lengths,mpm2d] backends=[taichi_cpu,c,numpy] timing=external"


@pytest.fixture
def old_copy(tmp_path):
    project = Project(tmp_path / "kernelsweep-released")
    for part in ("Snakefile", "workflow", "config", "profiles", "kernels"):
        path = project.folder / part
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    shutil.unpack_archive(ARCHIVE, tmp_path)
    return project


def test_its_working_copy_runs_archives_and_reruns(old_copy):
    needs("cc")
    assert "6 ok" in old_copy.snakemake(GRID, target="archive")
    assert set(old_copy.table("speedup")["algorithm"]) == {"lengths", "mpm2d"}
    assert main(["verify", str(old_copy.folder / "results/smoke.tar.gz")]) == 0
    before = old_copy.files("results/smoke/**/*")
    assert "0 cells to measure" in old_copy.snakemake(GRID)
    assert old_copy.files("results/smoke/**/*") == before

    old_copy.edit("kernels/lengths/cpu.c", "i < n", "i < n - 1")
    assert "wrong: speedup lengths c" in old_copy.snakemake(GRID, status=1)


def test_its_archive_verifies_redraws_and_compares(old_copy, tmp_path):
    assert main(["verify", str(ARCHIVE)]) == 0
    assert main(["redraw", str(ARCHIVE), "--out", str(tmp_path / "again")]) == 0
    folder = old_copy.folder / "results/released"
    for path in (path for path in folder.rglob("*") if path.is_file()):
        assert (tmp_path / "again" / path.relative_to(folder)).is_file()
    assert main(["compare", str(ARCHIVE), str(folder), "--out", str(tmp_path / "compared")]) == 0
    with open_run(ARCHIVE) as results:
        assert list(results.cells["status"]) == ["ok"] * 14


def test_an_added_column_or_table_fails_no_older_archive(project):
    project.own_package()
    tables = "src/kernelsweep/studies/speedup/tables.py"
    line = '    tables = folder / "tables"\n'
    project.edit(tables, line, f'{line}    write_csv(summary(results), tables / "added.csv")\n')
    project.edit(tables, '"cases", "shards"]]', '"cases", "shards"]].assign(added="x")')
    output = project.run("-m", "kernelsweep", "verify", ARCHIVE)
    assert (
        "added.csv is newer than the archive" in output
        and "speedup_summary.csv predates the columns" in output
    )


@pytest.mark.parametrize(
    "name",
    [
        *("plugin:variant", "plugin:Problem", "shard:read_shard", "importers:read_log", "archive:open_run"),
        *("backends.session:Session", "execution.sweep:Sweep", "errors:UserError", "algorithms:Algorithm"),
    ],
)
def test_its_names_can_be_imported(name):
    module, attribute = name.split(":")
    found = getattr(importlib.import_module(f"kernelsweep.{module}"), attribute)
    assert found is getattr(importlib.import_module(found.__module__), attribute)


def test_the_published_runs_are_small_and_open(tmp_path):
    published = ROOT / "results/published"
    assert sum(path.stat().st_size for path in published.rglob("*")) < 10 << 20
    assert {main(["verify", str(folder)]) for folder in published.iterdir()} == {0}
    assert main(["compare", str(published / "h100"), str(published / "h100"), "--out", str(tmp_path)]) == 0
