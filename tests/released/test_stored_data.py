"""What released versions stored still opens, whole and unchanged.

Each archive is from `snakemake archive` at the commit of its name, and the .tar.xz from its `slim`.
"""

import importlib
import json
import re
import shutil
from pathlib import Path

import pytest
from support import ROOT

import kernelsweep
from kernelsweep.cli import main
from kernelsweep.core.errors import UserError
from kernelsweep.core.manifest import ANALYSIS_VERSION, Manifest
from kernelsweep.core.upgrade import table_changes, upgrade
from kernelsweep.outputs.archive import open_run, verify
from kernelsweep.outputs.folder import write_tables
from kernelsweep.shard import Shard

HERE = Path(__file__).parent
CELLS = {"08c80db.tar.gz": 14, "6f8581e.tar.gz": 5, "6f8581e.tar.xz": 5}


def unpacked_run(name, folder):
    shutil.unpack_archive(HERE / name, folder)
    (manifest,) = folder.glob("*/results/*/run.json")
    return manifest.parent


@pytest.mark.parametrize("name", CELLS)
def test_an_archive_verifies_and_opens_in_todays_form(name):
    assert main(["verify", str(HERE / name)]) == 0
    with open_run(HERE / name) as results:
        assert list(results.cells["status"]) == ["ok"] * CELLS[name]
        assert results.manifest.keys() >= Manifest.__annotations__.keys() - {"files", "siblings", "variants"}
        for shard in results.shards:
            assert shard.keys() == Shard.__annotations__.keys() and upgrade(shard) == shard
        assert upgrade(results.manifest) == results.manifest


@pytest.mark.slow
@pytest.mark.parametrize("name", ["08c80db.tar.gz", "6f8581e.tar.gz"])
def test_an_archive_redraws_and_compares_with_its_folder(name, tmp_path):
    folder = unpacked_run(name, tmp_path / "unpacked")
    stored = {path: path.read_bytes() for path in (tmp_path / "unpacked").rglob("*") if path.is_file()}
    assert main(["redraw", str(HERE / name), "--out", str(tmp_path / "again")]) == 0
    for path in (path for path in stored if path.is_relative_to(folder)):
        assert (tmp_path / "again" / path.relative_to(folder)).is_file()
    assert main(["compare", str(HERE / name), str(folder), "--out", str(tmp_path / "compared")]) == 0
    assert {path: path.read_bytes() for path in stored} == stored


def test_a_published_folder_of_the_first_release_opens(tmp_path):
    """It has a run.json and the archive, but no shards beside it."""
    published = shutil.copytree(unpacked_run("08c80db.tar.gz", tmp_path), tmp_path / "results/published/h100")
    shutil.copy(HERE / "08c80db.tar.gz", published / "released.tar.gz")
    (tmp_path / "results/shards").mkdir()
    assert len(kernelsweep.load(published).cells) == 14
    assert main(["verify", str(published)]) == 0


def test_a_runs_own_shards_come_before_an_archive_in_its_folder(tmp_path):
    folder = unpacked_run("6f8581e.tar.gz", tmp_path)
    shutil.copy(HERE / "08c80db.tar.gz", folder)
    assert len(kernelsweep.load(folder).cells) == 5


def test_a_renamed_column_is_still_checked(tmp_path, capsys):
    main(["verify", str(HERE / "6f8581e.tar.gz")])
    assert "has the column subject_s as taichi_s" in capsys.readouterr().out
    manifest = json.loads((unpacked_run("6f8581e.tar.gz", tmp_path) / "run.json").read_text())
    assert table_changes(manifest["analysis"], [], has_repeats=True).columns_of("tables/speedup.csv") == ()
    with pytest.raises(UserError, match="upgrade kernelsweep"):
        table_changes(ANALYSIS_VERSION + 1, [], has_repeats=False)


def test_an_added_column_or_table_fails_no_older_archive(monkeypatch, capsys):
    def write_more(results, folder):
        write_tables(results, folder)
        summary = folder / "tables/speedup_summary.csv"
        shutil.copy(summary, folder / "tables/added.csv")
        summary.write_text(summary.read_text().replace("\n", ",added\n"))

    monkeypatch.setattr(verify, "write_tables", write_more)
    assert main(["verify", str(HERE / "08c80db.tar.gz")]) == 0
    output = capsys.readouterr().out
    assert "added.csv is newer than the archive" in output
    assert re.search("speedup_summary.csv predates the columns .*added", output)


@pytest.mark.parametrize(
    "name",
    [
        "plugin:variant",
        "plugin:Problem",
        "shard:read_shard",
        "importers:read_log",
        "backends.session:Session",
    ],
)
def test_documented_names_can_be_imported(name):
    module, attribute = name.split(":")
    assert callable(getattr(importlib.import_module(f"kernelsweep.{module}"), attribute))


@pytest.mark.slow
def test_the_published_runs_are_small_and_open(tmp_path):
    published = ROOT / "results/published"
    assert sum(path.stat().st_size for path in published.rglob("*")) < 10 << 20
    assert {main(["verify", str(folder)]) for folder in published.iterdir()} == {0}
    assert main(["compare", str(published / "h100"), str(published / "h100"), "--out", str(tmp_path)]) == 0
