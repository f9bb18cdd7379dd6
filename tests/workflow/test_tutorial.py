"""The tutorials, as a reader would follow them: each listing saved, each command run, in order."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pandas as pd
import pytest
from support import ROOT, needs

from kernelsweep.toolchain import c_compiler

pytestmark = pytest.mark.slow

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
AUTHOR = {f"GIT_{who}_{what}": "reader" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def require_compilers():
    needs("cc", "objdump")
    for program in ("gcc", "clang"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    try:
        c_compiler.run_compiler(["-fopenmp", "-E", "-x", "c", "-"], "#include <omp.h>", ["clang"])
    except RuntimeError:
        pytest.skip("clang has no OpenMP")


def follow(page, folder):
    """Each block of commands with what it printed."""
    programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, text in BLOCK.findall((ROOT / "docs" / page).read_text()):
        if language == "sh":
            done = subprocess.run(
                ["bash", "-ec", text],
                cwd=folder,
                env=os.environ | AUTHOR | {"PATH": programs},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            assert done.returncode == (1 if "kernelsweep gate" in text else 0), done.stdout
            folder /= "".join(re.findall(r"^cd (\S+)$", text, re.MULTILINE))
            yield done.stdout
        elif name := re.match(r"(?:#|//) (\S+/\S+)\n", text):
            (folder / name[1]).parent.mkdir(parents=True, exist_ok=True)
            (folder / name[1]).write_text(text)


def test_the_tutorial_goes_from_bench_to_a_sweep_a_figure_and_a_gate(tmp_path):
    benched, _, sweep, shown, gate = follow("tutorial.md", tmp_path)
    assert re.search(r"softmax +.* baseline .* ULP", benched) and "softmax_in_place " in benched
    assert re.search(r"softmax_unshifted: wrong: .*\(activations/softmax.py, line \d+\)", benched)
    assert "4 cells to measure" in sweep and "baseline" in sweep
    assert "columns=1024" in shown and "columns=256" not in shown
    assert list(tmp_path.glob("bench/results/default/figures/time_*.png"))
    assert "FAILS: 1 cell slower" in gate


def test_its_notebook_shows_a_table_and_a_figure_and_saves_a_run(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    notebook = nbformat.read(ROOT / "docs/tutorial.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=str(tmp_path), kernel_name="python3")
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("baseline" in each.get("text/html", "") for each in shown)
    assert sum("image/png" in each for each in shown) == 2
    assert (tmp_path / "softmax-run/report.html").exists()


def test_kernels_in_c_go_from_init_to_a_figure_and_an_explanation(tmp_path):
    require_compilers()
    _, sweep, asked_again, loaded, explained = follow("kernels-in-c.md", tmp_path)
    results = tmp_path / "lab/results"

    assert "10 cells to measure" in sweep
    speedups = pd.read_csv(results / "spmv/tables/speedup.csv")
    assert set(zip(speedups["variant"], speedups["toolchain"], speedups["axes"], strict=True)) == {
        (variant, toolchain, f"matrix=matrices/{matrix}.mtx")
        for variant in ("rows", "simd")
        for toolchain in ("gcc", "clang")
        for matrix in ("grid", "scattered")
    }
    assert set(speedups["baseline_variant"]) == {"scipy"}
    (figure,) = results.glob("spmv/figures/speedup_*.png")
    assert "Speed against SciPy" in figure.with_suffix(".txt").read_text()

    assert "0 cells to measure" in asked_again
    compilers = pd.read_csv(results / "compilers/tables/speedup.csv")
    assert list(compilers["toolchain"] + "/" + compilers["baseline_toolchain"]) == ["clang/gcc"] * 2

    assert all(word in loaded for word in ("scattered", "scipy", "clang"))
    assert re.search(r"c/simd@gcc +c/rows@gcc \(baseline\)", explained)
    assert re.search(r"limiting roof +memory: ", explained)
