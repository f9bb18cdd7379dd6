"""The rule `archive`, through the real Snakemake."""

import json
import os
import shutil
import tarfile
from pathlib import Path
from urllib.parse import unquote

import pytest
from importers.logs import CLPEAK_1
from support import ROOT, Project, configure

from kernelsweep.cli import main
from kernelsweep.outputs.archive import open_run
from kernelsweep.outputs.archive.contents import BASE_CONFIG, resolved_sweep
from kernelsweep.outputs.archive.pack import pack

pytestmark = pytest.mark.slow

GRID = "studies=[speedup] algorithms=[fill] backends=[c,numpy] timing=[external] cores=[1] search=all"
TOP = "kernelsweep-my-run"


def files_of(archive):
    with tarfile.open(archive) as tar:
        return {member.name.removeprefix(f"{TOP}/"): tar.extractfile(member).read() for member in tar}


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    """A working copy with an edit, a stale shard and an import, and its archive's path and overrides."""
    project = Project(tmp_path_factory.mktemp("archive") / "project")
    for name in ("bootstrap", "pyproject.toml"):
        shutil.copy(ROOT / name, project.folder)
    for name in ("requirements", "src"):
        shutil.copytree(ROOT / name, project.folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    log = project.folder.parent / "clpeak.txt"
    log.write_text(f"alice@lab-7:~$ clpeak\n{CLPEAK_1}")
    project.edit("config/config.yaml", "imports: []", f"imports: [{log}]")
    with (project.folder / "kernels/fill/spec.py").open("a") as spec:
        spec.write("# not committed\n")
    for name in (
        "results/shards/speedup/fill/old.parquet",
        "results/my run/notes.txt",
        "kernels/fill/.x.swp",
    ):
        (project.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (project.folder / name).write_text("not this run's")
    hydra = f"run='my run' {GRID} sizes.fill=[1000]"
    output = project.snakemake(hydra, target="archive")
    assert "not packed" not in output
    return project, project.folder / "results" / "my run.tar.gz", hydra


def test_it_holds_this_run_and_the_working_copy_and_verifies(packed):
    _, archive, _ = packed
    files = files_of(archive)
    with open_run(archive) as results:
        shards = {f"results/{path}" for path in results.manifest["shards"] + results.manifest["searches"]}
        assert list(results.cells["size"].unique()) == [1000]
    assert {name for name in files if name.endswith(".parquet")} == shards
    assert files["kernels/fill/spec.py"].endswith(b"# not committed\n")
    assert {"Snakefile", "bootstrap", "requirements/base.txt", "profiles/default/config.yaml"} < files.keys()
    assert {
        "results/my run/report.html",
        "src/kernelsweep/outputs/report/page.js",
        "pyproject.toml",
    } < files.keys()
    assert {"kernels/fill/cpu.c", "kernels/_lanes/team.h"} < files.keys()
    assert not [
        name for name in files if name.startswith(("kernels/saxpy", "kernels/fill/cuda", "config/rma"))
    ]
    assert [name for name in files if name.endswith((".pyc", ".swp", "notes.txt"))] == []
    assert main(["verify", str(archive)]) == 0


def test_verify_sees_other_measuring_code_but_forgives_a_comment(packed, tmp_path, capsys):
    files, name = files_of(packed[1]), "src/kernelsweep/measure/sampling.py"
    del files["ro-crate-metadata.json"]
    with open_run(packed[1]) as results:
        for addition, status in ((b"# why\n", 0), (b"EDITED = 1\n", 1)):
            pack(results, files | {name: files[name] + addition}, tmp_path / "edited.tar.gz")
            assert main(["verify", str(tmp_path / "edited.tar.gz")]) == status
    assert f"{name} is not the code that measured" in capsys.readouterr().err


def test_the_manifest_is_an_ro_crate_of_every_file(packed):
    files = files_of(packed[1])
    graph = {entity["@id"]: entity for entity in json.loads(files.pop("ro-crate-metadata.json"))["@graph"]}
    dataset = graph[graph["ro-crate-metadata.json"]["about"]["@id"]]
    assert dataset.keys() >= {"name", "description", "datePublished", "license"}
    assert graph[graph["Snakefile"]["programmingLanguage"]["@id"]].keys() >= {"name", "url", "version"}
    parts = {unquote(part["@id"]): int(graph[part["@id"]]["contentSize"]) for part in dataset["hasPart"]}
    assert parts == {name: len(content) for name, content in files.items()}


def test_it_names_no_user_host_or_folder(packed):
    project, archive, _ = packed
    with tarfile.open(archive) as tar:
        assert {(member.uid, member.gid, member.uname, member.gname) for member in tar} == {(0, 0, "", "")}
    with open_run(archive) as results:
        texts = files_of(archive) | {"shards": repr(results.shards).encode()}
    for private in (project.folder.parent, f"{ROOT}/src", "alice@lab-7"):
        assert [name for name, text in texts.items() if str(private).encode() in text] == []


def test_the_same_results_give_the_same_bytes_elsewhere(packed, tmp_path):
    project, archive, hydra = packed
    other = Project(tmp_path / "other")
    shutil.rmtree(other.folder)
    skipped = shutil.ignore_patterns(".*", "my run*")
    shutil.copytree(
        project.folder, other.folder, symlinks=True, ignore=skipped, copy_function=shutil.copyfile
    )
    other.environment |= {"PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo"}
    other.snakemake(hydra, target="archive")
    assert (other.folder / "results" / archive.name).read_bytes() == archive.read_bytes()


def test_unpacked_it_measures_nothing_and_redraws_in_place(packed, tmp_path):
    copy = Project(tmp_path / TOP)
    shutil.rmtree(copy.folder)
    shutil.unpack_archive(packed[1], tmp_path)
    assert os.access(copy.folder / "bootstrap", os.X_OK)
    folder, files, before = copy.folder / "results" / "my run", files_of(packed[1]), copy.shard_files()

    (folder / "report.html").write_text("lost")
    assert main(["redraw", str(copy.folder)]) == 0
    assert (folder / "report.html").read_bytes() == files["results/my run/report.html"]

    assert "`./bootstrap snakemake --cores 1 all`" in (copy.folder / "ARCHIVE.md").read_text()
    assert ": 0 cells to measure" in copy.run("-m", "snakemake", "--cores", "1", "all")
    assert copy.shard_files() == before
    assert copy.table(run="my run-again").equals(copy.table(run="my run"))
    assert "Board X1" in (folder / "tables" / "imported.csv").read_text()


def test_a_run_with_a_failed_cell_is_archived_and_exits_non_zero(project):
    with (project.folder / "kernels/fill/cpu.c").open("a") as source:
        source.write("#error broken\n")
    project.environment["PATH"] = "/usr/local/bin:/usr/bin:/bin"  # a shard names where `cc` was looked for
    project.snakemake(f"{GRID} backends=[c] search=none", target="archive", status=None)
    archive = project.folder / "results" / "smoke.tar.gz"
    with open_run(archive) as results:
        assert set(results.cells["status"]) == {"failed"}
        assert "/tmp" not in repr(results.shards)
    assert main(["verify", str(archive)]) == 0


@pytest.mark.parametrize("sweep", ["smoke", "default", "paper", "reference_gpu"])
def test_the_archived_sweep_resolves_to_the_same_config(project, monkeypatch, sweep):
    monkeypatch.chdir(project.folder)
    config = configure("run=1e3 sizes.fill=[2^20] widths=[64]", sweep).model_dump()
    Path("config/config.yaml").write_text(BASE_CONFIG)
    Path("config/sweep/archived.yaml").write_bytes(resolved_sweep(json.loads(json.dumps(config))))
    assert configure("", "archived", project.folder).model_dump() == config
