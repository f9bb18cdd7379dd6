"""A researcher's first steps outside the checkout: install, init, new, doctor, run."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pandas as pd
import pytest
from support import BRIEF, ROOT, needs

from kernelsweep.cli import main

SMALL = ["--config", "sweep=smoke"]


def run(*command, cwd, env=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository of its own, so that uncommitted edits are tested too."""
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    folder = tmp_path_factory.mktemp("install") / "repository"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "results", "__pycache__"))
    shutil.copy(ROOT / ".gitignore", folder)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        run("git", *step, cwd=folder)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.slow
def test_install_init_new_and_run(repository, tmp_path, source):
    needs("cc")
    pip, requirement = [sys.executable, "-m", "pip"], f"git+{repository.as_uri()}"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--no-build-isolation", repository, cwd=tmp_path)
        (requirement,) = tmp_path.glob("kernelsweep-*.whl")
    # A fresh environment that borrows this one's dependencies, but not its editable kernelsweep.
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=tmp_path)
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python, kernelsweep = tmp_path / "venv/bin/python", tmp_path / "venv/bin/kernelsweep"
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env["KERNELSWEEP_LOCK"] = str(tmp_path / "lock")
    install = ["-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    run(python, *install, requirement, cwd=tmp_path, env=env)
    assert str(site) in run(python, "-c", "import kernelsweep; print(kernelsweep)", cwd=tmp_path, env=env)

    work = tmp_path / "my päper"
    run(kernelsweep, "init", work, cwd=tmp_path, env=env)
    run(kernelsweep, "new", "lengths", cwd=work, env=env)
    snakemake = [python, "-m", "snakemake", "--cores", "1", "all"]
    if source == "git":  # the same files as the wheel's, so a plan is enough
        assert "cells to measure" in run(*snakemake, "--dry-run", cwd=work, env=env)
        return
    grid = "hydra=studies=[speedup] algorithms=[lengths] backends=[taichi_cpu,c,numpy] timing=[external]"
    run(*snakemake, *SMALL, f"{grid} {BRIEF}", cwd=work, env=env)
    cells = pd.read_csv(work / "results/smoke/tables/cells.csv")
    assert dict(zip(cells["backend"], cells["status"], strict=True)) == dict.fromkeys(
        ("taichi_cpu", "c", "numpy"), "ok"
    )
    assert (work / "results/smoke/report.html").exists()


def test_init_and_new_overwrite_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["new", "mine"]) == 2 and "kernelsweep init" in capsys.readouterr().err
    (tmp_path / "Snakefile").write_text("mine")
    assert main(["init", "."]) == 2 and "already has Snakefile" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["Snakefile"]

    (tmp_path / "kernels/saxpy").mkdir(parents=True)
    for name, cause in (("SAXPY", "exists already"), ("../out", "cannot name"), ("all", "cannot name")):
        assert main(["new", name]) == 2 and cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.glob("**/*") if path.is_file()] == ["Snakefile"]


@pytest.mark.slow
def test_one_added_file_is_a_stronger_baseline(project):
    slow = "import time\nfrom kernelsweep.plugin import variant\n@variant('numpy')\ndef {name}(run):\n"
    slow += (
        "    out = run.array('out')\n    return lambda: (time.sleep({wait}), out.fill(run.inputs['value']))\n"
    )
    (project.folder / "kernels/fill/library.py").write_text(slow.format(name="library", wait=0.05))
    (project.folder / "kernels/fill/library_mine.py").write_text(slow.format(name="mine", wait=0))
    project.snakemake(
        "studies=[speedup] algorithms=[fill] sizes.fill=9 backends=[numpy,taichi_cpu] timing=external",
        target="results/smoke/tables/speedup.csv",
    )
    assert set(project.table("speedup")["baseline_variant"]) == {"mine"}


@pytest.mark.slow
def test_doctor_names_what_is_missing_and_the_fix(monkeypatch, capsys):
    monkeypatch.setenv("CC", "no-such-cc")
    assert main(["doctor"]) == 0
    output = capsys.readouterr().out
    assert (
        "missing  c: no C compiler: 'no-such-cc' cannot be run\n           fix: apt-get install gcc" in output
    )
    assert "found    numpy: numpy" in output and "kernel, on CUDA" in output and "glmark2" in output
