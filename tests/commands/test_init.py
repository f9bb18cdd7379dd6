"""`kernelsweep init` and `kernelsweep run`."""

import json
import subprocess
import tarfile
from pathlib import Path

import pytest
from support import ROOT, Project, plan_for

from kernelsweep.cli import main
from kernelsweep.commands.init.layout import RECORD, template
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import file_digest, files_under

LAID_OUT_BY_THE_RELEASE = ["Snakefile", "workflow", "profiles", "config", "kernels", "requirements", "docs"]
GRID = ["sweep=smoke", "studies=speedup", "algorithms=[fill]", "backends=[numpy]"]
OWN_RULE = """
rule {name}:
    input:
        f"{{sweep.folder}}/tables/cells.csv",
    output:
        "{name}.txt",
    shell:
        "wc -l < {{input:q}} > {{output:q}}"
"""


def append(path, text):
    path.write_text(path.read_text() + text)


def contents(folder):
    return {name: path.read_bytes() for name, path in files_under(folder).items()}


def update(folder, capsys):
    assert main(["init", "--update", str(folder)]) == 0
    return capsys.readouterr().out


@pytest.fixture
def released(tmp_path):
    """The files that `init` of 0.1.0 copied."""
    command = [
        "git",
        "archive",
        "-o",
        tmp_path / "old.tar",
        "6f8581e",
        ".gitignore",
        *LAID_OUT_BY_THE_RELEASE,
    ]
    if subprocess.run(command, cwd=ROOT, capture_output=True).returncode:
        pytest.skip("this checkout lacks the history of the release")
    with tarfile.open(tmp_path / "old.tar") as tar:
        tar.extractall(tmp_path / "old", filter="data")
    return tmp_path / "old"


def test_an_unedited_copy_of_the_release_becomes_a_fresh_one(released, tmp_path, capsys):
    assert len(update(released, capsys).splitlines()) == 1
    assert main(["init", str(tmp_path / "fresh")]) == 0
    updated, fresh = contents(released), contents(tmp_path / "fresh")
    assert fresh.items() <= updated.items()
    assert all(name.startswith("kernels/_") for name in updated.keys() - fresh.keys())
    assert "0 files written, 0 removed" in update(released, capsys) and contents(released) == updated


@pytest.mark.slow
def test_an_edited_copy_of_the_release_keeps_the_users_kernels_config_and_rules(released, capsys):
    project = Project(released, lay_out=False)
    project.write({"workflow/rules/mine.smk": OWN_RULE.format(name="third"), "config/sweep/mine.yaml": "{}"})
    append(released / "Snakefile", OWN_RULE.format(name="first") + 'include: "workflow/rules/mine.smk"\n')
    append(released / "workflow/rules/speedup.smk", OWN_RULE.format(name="second"))
    append(released / "workflow/rules/common.smk", "\n\ndef helper():\n    return SCRIPTS\n\n\nhelper()\n")
    project.edit("workflow/rules/aot.smk", "localrule: True", "threads: 2")
    for name in ("config/config.yaml", "kernels/fill/library.py", "kernels/saxpy/spec.py"):
        append(released / name, "# mine\n")
    (released / "kernels/fill/cpu_plain.c").unlink()
    before = contents(released)

    refusal = project.run("-m", "snakemake", "--quiet", "all", status=2).splitlines()
    assert len(refusal) <= 2 and "`kernelsweep init --update`" in refusal[-1]

    told = update(released, capsys)
    assert "  kernels/saxpy/spec.py\n" in told and "`rule aot:` is now a comment" in told
    after = contents(released)
    for name in ("config/config.yaml", "config/sweep/mine.yaml", "kernels/saxpy/spec.py"):
        assert after[name] == before[name]
    assert after["Snakefile.orig"] == before["Snakefile"] and "kernels/fill/cpu_plain.c" not in after
    assert after["kernels/reduce/spec.py"] == (ROOT / "kernels/reduce/spec.py").read_bytes()
    assert {path.stem for path in released.glob("workflow/*/*.smk")} == {"mine", "speedup", "common", "aot"}
    project.run("-m", "kernelsweep", "run", "first", "second", "third", *GRID)
    assert {(released / f"{name}.txt").read_text() for name in ("first", "second", "third")} == {"2\n"}
    assert "  kernels/saxpy/spec.py\n" in update(released, capsys)


def forget(folder, start):
    """As if the files whose names start so had been added to kernelsweep after `init`."""
    record = json.loads((folder / RECORD).read_text())
    for name in [name for name in record["files"] if name.startswith(start)]:
        del record["files"][name]
        (folder / name).unlink()
    (folder / start).rmdir()
    (folder / RECORD).write_text(json.dumps(record))


def test_an_update_adds_new_algorithms_but_not_over_the_users_or_after_a_deletion(tmp_path, capsys):
    assert main(["init", str(tmp_path)]) == 0
    for name in ("fill", "scan", "gemm"):
        forget(tmp_path, f"kernels/{name}/")
    Project(tmp_path, lay_out=False).write({"kernels/scan/spec.py": "# mine", "kernels/gemm.py": "# mine"})
    (tmp_path / "kernels/svd3").rename(tmp_path / "elsewhere")
    assert update(tmp_path, capsys).endswith("same name:\n  kernels/gemm\n  kernels/scan\n")
    assert (tmp_path / "kernels/fill/spec.py").is_file() and not (tmp_path / "kernels/svd3").exists()
    assert contents(tmp_path / "kernels/scan") == {"spec.py": b"# mine"}


def test_an_update_refuses_what_is_no_working_copy(tmp_path, capsys):
    assert main(["init", "--update", str(tmp_path)]) == 2 and "no working copy" in capsys.readouterr().err
    assert main(["init", "--update", str(ROOT)]) == 2 and "own checkout" in capsys.readouterr().err


@pytest.fixture
def bare(tmp_path, monkeypatch):
    assert main(["init", "--bare", str(tmp_path / "bench")]) == 0
    monkeypatch.chdir(tmp_path / "bench")
    return tmp_path / "bench"


def test_a_bare_copy_is_small_and_stays_so(bare, capsys):
    before = contents(bare)
    assert len(before) <= 8 and not list(bare.glob("kernels/*/"))
    update(bare, capsys)
    assert contents(bare) == before
    assert json.loads(before[RECORD])["files"] == {
        name: file_digest(path) for name, path in template(is_bare=True).items()
    }
    with pytest.raises(UserError, match="kernels/ has no algorithm"):
        plan_for(home=bare)


@pytest.mark.slow
def test_in_a_bare_copy_studies_that_need_our_kernels_stay_out(bare, capsys):
    assert main(["new", "lengths"]) == 0
    plan = plan_for("studies=all", home=bare)
    assert {"speedup", "rma", "device", "render"} <= {job.cell.study for job in plan.jobs}
    said = capsys.readouterr().err
    for study, kernels in (("roofline", "_roof"), ("divergence", "_divergence"), ("unroll", "_unroll")):
        assert study not in plan.studies and f"the study {study} needs kernels/{kernels}" in said
    with pytest.raises(UserError, match="roofline needs kernels/_roof"):
        plan_for("studies=[speedup,roofline]", home=bare)


@pytest.mark.slow
def test_run_takes_keys_targets_options_and_a_file_as_windows_saves_it(bare):
    assert main(["new", "lengths"]) == 0
    project = Project(bare, lay_out=False)
    Path("mine.yaml").write_bytes("backends: [numpy]\r\nrepeats: 2\r\n".encode("utf-16"))
    words = ["sizes.lengths=[10,", "2^5]", "--cores", "1", "run=1.10 b", "--configfile", "mine.yaml", "cells"]
    assert "4 cells to measure" in project.run("-m", "kernelsweep", "run", *words, "sweep=smoke")
    assert list(project.table(run="1.10 b")["size"]) == [10, 32]


def test_run_names_the_cause_of_bad_input(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("tab.yaml").write_text("sizes:\n\tfill: 1\n")
    for words, cause in {
        "--configfile tab.yaml": "tab.yaml, line 2",
        "sweep=smoke": "no Snakefile here",
    }.items():
        assert main(["run", *words.split()]) == 2 and cause in capsys.readouterr().err
