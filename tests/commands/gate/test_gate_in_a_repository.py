"""`kernelsweep gate` on a project whose benchmarks lie in bench/, beside a package and a C library."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT, needs

from kernelsweep.cli import main
from kernelsweep.commands.gate import rounds
from kernelsweep.commands.gate.checkout import Checkout, Repository
from kernelsweep.commands.gate.outside_reads import OutsideReads
from kernelsweep.commands.gate.redirect import Redirect
from kernelsweep.commands.gate.session import open_gate
from kernelsweep.core.errors import UserError
from kernelsweep.workers.job_file import log_path

GRID = ["sweep=smoke", "studies=speedup", "timing=external", "cores=1", "sampling.budget_s=0.001"]
GRID += ["spot_checks.algorithms=[]"]
IN_PYTHON, IN_C = [*GRID, "backends=numpy"], [*GRID, "backends=c"]
CMAKE = "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build"
FILES = {
    ".gitignore": "build\n.snakemake\n__pycache__\n",
    "README.md": "",
    "src/steps/__init__.py": "STEP = 1\n",
    "include/step.h": "float step_size(void);\n",
    "step.c": "float step_size(void) { return 1; }\n",
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.10)
project(step C)
add_library(step SHARED step.c)
""",
    "bench/kernels/add/spec.py": """import numpy as np
from kernelsweep.plugin import Cost, Expected

SIZES = {"smoke": [8]}
def inputs(problem): return {"x": np.arange(problem.size, dtype=problem.dtype) + problem.seed}
def outputs(problem): return {"y": (problem.size,)}
def reference(problem, inputs): return {"y": Expected(inputs["x"] + 1.0, tolerance=1e-3)}
def cost(problem): return Cost(flops=8, bytes=64, footprint=64, memory_bound=False)
""",
    "bench/kernels/add/library.py": """import numpy as np
from kernelsweep.plugin import variant

@variant("numpy")
def packaged(run):
    import steps
    return lambda: np.add(run.array("x"), steps.STEP, out=run.array("y"))

@variant("numpy")
def plain(run):
    return lambda: np.add(run.array("x"), 1, out=run.array("y"))
""",
    "bench/kernels/add/cpu.c": """#include <step.h>
void run(int64_t n, const real *x, real *y) { for (int i = 0; i < n; i++) y[i] = x[i] + step_size(); }
""",
}


def git(folder, *arguments):
    settings = ["-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "protocol.file.allow=always"]
    subprocess.run(["git", *settings, *arguments], cwd=folder, check=True, capture_output=True)


def commit(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "change")


@pytest.fixture
def top(tmp_path, monkeypatch):
    top = tmp_path.resolve() / "project"
    shutil.copytree(ROOT / "config", top / "bench/config")
    commit(top, FILES)
    monkeypatch.chdir(top / "bench")
    monkeypatch.setenv("PYTHONPATH", str(top / "src"), prepend=os.pathsep)
    return top


@pytest.fixture
def gate(capsys):
    def gate(*words):
        status = main(["gate", "HEAD~1", "HEAD", *map(str, words)])
        return status, "".join(capsys.readouterr())

    return gate


@pytest.mark.slow
def test_a_package_beside_the_working_copy_is_each_revisions_own(top, gate):
    commit(top, {"src/steps/__init__.py": "STEP = 2\n"})
    (top / "src/steps/__init__.py").write_text("STEP = 1\n")
    before = {path: path.stat().st_ctime_ns for path in top.rglob("*")}
    status, output = gate(*IN_PYTHON)
    assert status == 1, output
    assert "1 cell to measure" in output and "1 with the same key" in output
    assert "broken: add numpy: wrong in B" in output and "uncommitted changes" in output
    assert {path: path.stat().st_ctime_ns for path in top.rglob("*")} == before


@pytest.mark.slow
def test_a_change_that_no_cell_reads_passes_and_is_named(top, gate, tmp_path):
    commit(top, {"README.md": "words"})
    status, output = gate(*IN_PYTHON, "--out", tmp_path / "out")
    assert (status, "reads what changed: README.md." in output) == (0, True), output
    assert "README.md" in (tmp_path / "out/compare.md").read_text()
    assert json.loads((tmp_path / "out/bencher.json").read_text()) == {}
    assert "would be overwritten" in gate(*IN_PYTHON, "--out", tmp_path / "out")[1]


@pytest.mark.slow
def test_it_gates_the_searchs_choice_and_fails_when_time_leaves_no_verdict(top, gate, tmp_path):
    library = """import time
import numpy as np
from kernelsweep.plugin import variant

@variant("numpy", search={"nap": [0.02, 0]})
def napping(run, nap):
    return lambda: (time.sleep(nap), np.add(run.array("x"), 1, out=run.array("y")))[1]
"""
    for addition in ("", "UNUSED = 1\n"):
        commit(top, {"bench/kernels/add/library.py": library + addition})
    Path("config/config.yaml").write_text(
        Path("config/config.yaml").read_text().replace("search: none", "search: all")
    )
    status, output = gate(*IN_PYTHON, "--time-limit", "0.001", "--out", tmp_path)
    assert (status, "--fail-slower 5 FAILS" in output, "too few pairs" in output) == (1, True, True), output
    (cell,) = pd.read_csv(tmp_path / "compare.csv").itertuples()
    assert (cell.verdict, cell.note) == ("inconclusive", "1 pair, until time was up")
    for shard in (tmp_path / "a" / cell.shard_a, tmp_path / "b" / cell.shard_b):
        assert json.loads(pd.read_parquet(shard)["tuning"][0]) == {"nap": 0}


@pytest.mark.slow
def test_both_revisions_fork_from_one_parent_unless_it_would_load_the_others_code(top, monkeypatch):
    needs("cc")
    library = """import ctypes
import numpy as np
from kernelsweep.measure import sharing
from kernelsweep.plugin import variant

@variant("numpy")
def packaged(run):
    import steps
    print(sharing.once("build", lambda: steps.SIDE, is_build=True), hash("differs between Pythons"))
    return lambda: np.add(run.array("x"), 1, out=run.array("y"))

@variant("numpy")
def linked(run):
    print(ctypes.CDLL("libside.so").side(), hash("differs between Pythons"))
    return lambda: np.add(run.array("x"), 1, out=run.array("y"))
"""
    for side in (1, 2):
        files = {"src/steps/__init__.py": f"SIDE = {side}", "side.c": f"int side(void) {{ return {side}; }}"}
        commit(top, files | {"bench/kernels/add/library.py": library})
    monkeypatch.setenv("LD_LIBRARY_PATH", str(top / "src"), prepend=os.pathsep)
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    monkeypatch.setattr(rounds, "_MOST_ROUNDS", 2)
    build = "cc -shared -fPIC side.c -o src/libside.so"
    has_one_parent = {}
    with open_gate(top / "bench", ("HEAD~1", "HEAD"), IN_PYTHON, build) as gate:
        for duel in gate.measure(gate.cells, 5, 5, seconds=600):
            a, b = (
                log_path(duel.shards[label][1]["shard"], side.checkout.working_copy / "results/logs")
                .read_text()
                .split()
                for label, side in (("a", gate.a), ("b", gate.b))
            )
            assert (len(duel.logs), a[0], b[0]) == (2, "1", "2")
            has_one_parent[duel.shards["a"][0]["variant"]] = a[1] == b[1]
    assert has_one_parent == {"packaged": True, "linked": False}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not installed")
def test_a_cmake_library_is_built_in_each_checkout_and_refused_if_not(top, gate, monkeypatch):
    needs("cc")
    subprocess.run(CMAKE, shell=True, cwd=top, check=True, capture_output=True)
    commit(top, {"step.c": "float step_size(void) { return 2; }\n"})
    monkeypatch.setenv("CPATH", str(top / "include"))
    linked = f"toolchains.own.libs=[-L{top}/build,'-Wl,-rpath,{top}/build',step]"
    status, output = gate(*IN_C, linked)
    assert (status, "libstep.so, which was not built from it, although step.c" in output) == (2, True), output
    status, output = gate(*IN_C, linked, "--build", CMAKE)
    assert (status, "wrong in B" in output) == (1, True), output


@pytest.mark.slow
def test_a_failed_build_shows_its_output(top, gate):
    commit(top, {"README.md": "words"})
    status, output = gate(*IN_C, "--build", "cat step.c; exit 3")
    assert status == 2 and "--build ended with status 3" in output and "return 1;" in output


@pytest.mark.slow
def test_a_commit_that_changes_only_the_flags_is_gated(top):
    needs("cc")
    config = Path("config/config.yaml").read_text()
    for level in "20":
        commit(
            top,
            {
                "bench/config/config.yaml": config.replace(
                    "toolchains: {}", f"toolchains: {{own: {{flags: -O{level}}}}}"
                )
            },
        )
    with open_gate(Path(), ("HEAD~1", "HEAD"), IN_C) as opened:
        assert len(opened.changed_cells()) == 1


@pytest.mark.slow
def test_a_checkout_has_each_submodule_at_its_commit_also_one_that_is_gone(top, tmp_path):
    commit(tmp_path / "inner", {"deep.h": "deep"})
    commit(tmp_path / "vendor", {"lib.h": "old"})
    git(tmp_path / "vendor", "submodule", "add", str(tmp_path / "inner"))
    commit(tmp_path / "vendor", {})
    git(top, "submodule", "add", str(tmp_path / "vendor"), "third party/lib")
    git(top, "submodule", "update", "--init", "--recursive")
    commit(top, {})
    git(top, "tag", "v1")
    commit(top / "third party/lib", {"lib.h": "new"})
    commit(top, {})
    git(top, "rm", "third party/lib")
    commit(top, {})
    repository = Repository(Path())
    for revision, text in {"v1": "old", "HEAD~1": "new"}.items():
        checkout = repository.check_out(repository.commit_of(revision), tmp_path / text)
        assert (checkout.top / "third party/lib/lib.h").read_text() == text
        assert "third party/lib/inner/deep.h" in checkout.files
    assert subprocess.check_output(["git", "describe", "--tags", "--dirty"], cwd=tmp_path / "old") == b"v1\n"
    shutil.rmtree(top / ".git/modules")
    with pytest.raises(UserError, match="git submodule update --init"):
        repository.check_out(repository.commit_of("v1"), tmp_path / "none")


def test_paths_into_the_repository_lead_to_the_checkout(top, tmp_path, monkeypatch):
    side = shutil.copytree(top, tmp_path / "side")
    (top / ".venv/bin").mkdir(parents=True)
    (tmp_path / "link").symlink_to(top)
    redirect = Redirect(top, side)
    assert (
        redirect.text(f"-I{tmp_path}/link/include:{top}/.venv/bin:{top}2")
        == f"-I{side}/include:{top}/.venv/bin:{top}2"
    )
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setattr(sys, "path", [*sys.path, str(top / "src")])  # as an editable install leaves it
    assert redirect.environment()["PYTHONPATH"].split(os.pathsep)[-1] == str(side / "src")


@pytest.mark.parametrize(
    ("read", "build_ns", "cause"),
    [
        ("project/README.md", None, "a tracked file outside its checkout"),
        ("b/README.md", None, "the other revision"),
        ("site-packages/steps", None, "a copy of src/steps/__init__.py"),
        ("prefix/libstep.so", None, "may be built from step.c"),
        ("prefix/libstep.so", (0, 2**63), "--build wrote outside the checkout"),
        ("prefix/libstep.so", (0, 1), None),
        ("project/ignored.mtx", None, None),
    ],
)
def test_what_a_revision_may_read_outside_its_checkout(tmp_path, read, build_ns, cause):
    file = tmp_path / read / "__init__.py" if "." not in read else tmp_path / read
    file.parent.mkdir(parents=True)
    file.touch()
    a, b = (
        Checkout(
            tmp_path / side,
            tmp_path / side,
            side,
            {"README.md": "1", "step.c": side, "src/steps/__init__.py": side},
        )
        for side in "ab"
    )
    outside = OutsideReads(tmp_path / "project", a, b, build_ns)
    if cause:
        with pytest.raises(UserError, match=cause):
            outside.refuse(a, {tmp_path / read})
    else:
        assert outside.refuse(a, {tmp_path / read}) is None


@pytest.mark.parametrize("changed", ["tools/generate.py", "config.h.in", "README.md", "config/config.yaml"])
@pytest.mark.parametrize("built", ["build/solver", "build/table.h", "build/libstep.so", "build/gen_pb2.py"])
def test_code_that_was_built_in_the_users_folder_may_come_from_any_file(tmp_path, built, changed):
    file = tmp_path / "project" / built
    file.parent.mkdir(parents=True)
    file.write_bytes(b"" if file.suffix else b"\x7fELF")
    a, b = (Checkout(tmp_path / side, tmp_path / side, side, {changed: side}) for side in "ab")
    is_harmless = changed in ("README.md", "config/config.yaml")
    with nullcontext() if is_harmless else pytest.raises(UserError, match=f"{changed}.*--build"):
        assert OutsideReads(tmp_path / "project", a, b, (0, 1)).refuse(a, {file}) is None


def test_bad_input_gets_a_plain_message(top, gate, monkeypatch, capsys):
    assert gate() == (2, "kernelsweep: git knows no commit 'HEAD~1' here\n")
    monkeypatch.chdir(top)
    assert "run the gate in a working copy" in gate()[1]
    with pytest.raises(SystemExit):
        gate("--time-limit", "nan")
    assert "not a number of seconds" in capsys.readouterr().err
