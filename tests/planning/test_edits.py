"""Each edit that can change a result makes its cells stale, and no others. Undoing it finds the old shards.

The cells are measured once. After that only the planner runs, so a further kind of edit costs little.
"""

import importlib
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import Project, configure, needs

from kernelsweep.core.files import RESULTS
from kernelsweep.machine.reads import files_read
from kernelsweep.planning import grid
from kernelsweep.planning.plan import plan
from kernelsweep.workers.job_file import Header
from kernelsweep.workers.pool import Pool

SPEC = """
from pathlib import Path
from kernelsweep.plugin import Cost, Expected
SIZES = {"smoke": [8]}
DEPENDS = ["declared/*"]
HERE = Path(__file__).parent
def never_called():
    return open("never.txt"), open("~/.ssh/id_rsa")
def inputs(problem):
    return {"value": problem.dtype(problem.seed + float((HERE / "input.txt").read_text()))}
def outputs(problem):
    return {"out": (problem.size,)}
def reference(problem, inputs):
    import truth
    return {"out": Expected(float(inputs["value"]), tolerance=0.0)}
def cost(problem):
    return Cost(flops=0, bytes=8, footprint=8, memory_bound=False)
"""
VARIANT = """
import ctypes, glob, importlib, os, subprocess, sys
from pathlib import Path
from kernelsweep.plugin import variant
HERE = Path(__file__).parent
@variant("numpy", name="{name}")
def build(run):
    {body}
    out = run.array("out")
    return lambda: out.fill(run.inputs["value"])
"""
BODIES = {
    "imports": """from . import helper
    importlib.import_module("bilym"[::-1] + ".sub")
    import installed, elsewhere
    try:
        import accelerator
    except ImportError:
        pass
    sys.path.insert(0, str(HERE / "private"))
    import hidden""",
    "data": """(HERE / "ataD"[::-1]).read_text(), (HERE / "link").read_text()
    (Path.home() / ".local/share/table").read_text(), Path("../beside.txt").read_text()
    (HERE / "override.txt").exists(), glob.glob(f"{HERE}/parts/*")
    os.environ.get("_YM"[::-1] + "BLOCK"), "MY_SWITCH" in os.environ, dict(os.environ).get("MY_COPIED")
    Path("sized.txt").lstat().st_size, os.readlink("named"), os.path.lexists("flag"), Path("broken").resolve()
    (Path("../../home/current").resolve() / "table").read_text()
    copied, password = os.environ.copy(), "HUNTER2"
    [copied.get(name) for name in ("MY_LISTED", f"TUNE_{run.size}")]
    Path("made.txt").write_text("1"), Path("made.txt").read_text()""",
    "native": """ctypes.CDLL("lib/libouter.so"), ctypes.CDLL("libonpath.so")
    subprocess.run(["env", "-i", "cat", "child.txt"], check=True)
    subprocess.run(["/bin/cat", "bare.txt"], env={}, check=True)
    subprocess.run(["env", "static_on_path"], check=True), ctypes.CDLL("lib/libstarter.so").start()
    subprocess.run(["stat", "stat.txt"], check=True), subprocess.run(["find", "find.txt"], check=True)
    subprocess.run([sys.executable, "-Sc", "import os; os.getenv('MY_CHILDS')"], check=True)""",
}
C = """
#include <stdio.h>
#include <stdlib.h>
#define TEXT(x) #x
#include TEXT(made up.h)
#include <found.h>
int shared(void), whole(void);
void run(int64_t n, real value, real *out) {
  static int once;
  if (!once++) fclose(fopen("fopen.txt", "r")), once += !getenv("MY_C_SETTING") + shared() + whole();
  for (int64_t i = 0; i < n; i++) out[i] = value;
}
"""
STARTER = """
#include <sys/wait.h>
#include <unistd.h>
void start(void) {
  int status;
  if (!fork()) execl("lib/static", "static", (char *)0), _exit(1);
  wait(&status);
  if (!fork()) execlp("cat", "cat", "bare.txt", "execlp.txt", (char *)0), _exit(1);
  wait(&status);
}
"""
GRID = "studies=speedup algorithms=mine backends=[c,numpy] timing=external cores=1 widths=32 search=all"
TOOLCHAIN = {
    "cc": "mycc",
    "flags": "@flags.txt -Ifirst -Isecond",
    "libs": "-Lfirst -Llib -l:libshared.so -Wl,--whole-archive lib/libwhole.a -Wl,--no-whole-archive",
}
MINE, SITE = "kernels/mine", "../../home/site"
ALL = "tuned search imports data native"
TEXTS = {
    # What is edited or added, and the variants that it makes stale.
    f"{MINE}/input.txt": ALL,
    "truth.py": ALL,
    f"{MINE}/declared/anything": ALL,
    f"{MINE}/helper.py": "imports",
    "mylib/sub.py": "imports",
    "mylib/__init__.py": "imports",
    f"{MINE}/private/hidden.py": "imports",
    "../../home/python/elsewhere.py": "imports",
    f"{SITE}/installed/__init__.py": "imports",
    f"{MINE}/Data": "data",
    "target.txt": "data",
    "../../home/.local/share/table": "data",
    "../beside.txt": "data",
    "sized.txt": "data",
    "child.txt": "native",
    "stat.txt": "native",
    "find.txt": "native",
    "execlp.txt": "native",
    "bare.txt": "native",
    "fopen.txt": "tuned search",
    f"{MINE}/made up.h": "tuned search",
    "second/found.h": "tuned search",
    "../../home/include/deep.h": "tuned search",
    "flags.txt": "tuned search",
    "../../home/bin/mycc": "tuned search",
    "lib/libwhole.a": "tuned search",
    "never.txt": "",
    "made.txt": "",
    f"{MINE}/scratch.py": "",
    "cpu.c": "",
}
LIBRARIES = {
    "lib/libshared.so": "tuned search",
    "lib/libouter.so": "native",
    "lib/libinner.so": "native",
    "path/libonpath.so": "native",
    "lib/static": "native",
    "../../home/bin/static_on_path": "native",
}
NEW_FILES = {
    "first/found.h": "tuned search",
    "first/libshared.so": "tuned search",
    "../../home/include/stdio.h": "tuned search",
    "../../home/bin/ld": "tuned search",
    "accelerator.py": "imports",
    "elsewhere.py": "imports",
    f"{MINE}/helper/__init__.py": "imports",
    f"{MINE}/override.txt": "data",
    f"{MINE}/parts/b": "data",
    "flag": "data",
    "nowhere": "data",
    "notes.txt": "",
    f"{MINE}/other.h": "",
}
VARIABLES = {
    "MY_BLOCK": "data",
    "MY_SWITCH": "data",
    "MY_COPIED": "data",
    "MY_LISTED": "data",
    "TUNE_8": "data",
    "MY_CHILDS": "native",
    "MY_C_SETTING": "tuned search",
    "MY_WRAPPERS_FLAG": "tuned search",
    "CPATH": "tuned search",
    "UNREAD": "",
    "TERM": "",
}


def build(name, source, *more):
    subprocess.run(
        ["cc", "-fPIC", "-x", "c", "-", "-x", "none", "-o", name, *more], input=source.encode(), check=True
    )


def lay_out(project):
    files = dict.fromkeys([*TEXTS, f"{MINE}/parts/a", "first/empty", "path/empty"], "1\n")
    files |= dict.fromkeys([f"{MINE}/made up.h", "../../home/include/deep.h"], "\n")
    files |= {
        f"{MINE}/spec.py": SPEC,
        f"{MINE}/cpu.c": "// search TILE: 1 2\n" + C,
        "cpu.c": "#error the working copy's own\n",
        "second/found.h": "#include <deep.h>\n",
        "flags.txt": "-O1\n",
        "../../home/bin/mycc": '#!/bin/sh\nexec cc $MY_WRAPPERS_FLAG "$@"\n',
        f"{SITE}/installed-1.0.dist-info/INSTALLER": "pip",
        "../.git": "",
    }
    files |= {f"{MINE}/library_{name}.py": VARIANT.format(name=name, body=BODIES[name]) for name in BODIES}
    project.write(files)
    Path("../../home/bin/mycc").chmod(0o755)
    Path(MINE, "link").symlink_to("../../target.txt")
    Path("named").symlink_to("first")
    Path("broken").symlink_to("nowhere")
    Path("../../home/current").symlink_to(".local/share")
    build("lib/static", "int main(void) { return 0; }", "-static")
    shutil.copy("lib/static", "../../home/bin/static_on_path")
    build("lib/libstarter.so", STARTER, "-shared")
    build("lib/libshared.so", "int shared(void) { return 1; }", "-shared")
    for copy in ("lib/libinner.so", "path/libonpath.so"):
        shutil.copy("lib/libshared.so", copy)
    build("lib/libouter.so", "", "-shared", "-Llib", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-linner")
    build("whole.o", "int whole(void) { return 1; }", "-c")
    Path("lib/libwhole.a").unlink()
    subprocess.run(["ar", "rc", "lib/libwhole.a", "whole.o"], check=True)


@contextmanager
def replaced(name, change):
    """The file keeps its time of modification, as after `cp -p`."""
    path = Path(name)
    content, facts = path.read_bytes(), path.stat()
    path.write_bytes(change(content))
    os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns))
    yield
    path.write_bytes(content)


@contextmanager
def added(name):
    path, is_new_folder = Path(name), not Path(name).parent.exists()
    path.parent.mkdir(exist_ok=True)
    if name.endswith(".so"):
        shutil.copy("lib/libshared.so", path)
    else:
        path.write_text("\n")
    yield
    shutil.rmtree(path.parent) if is_new_folder else path.unlink()


@contextmanager
def variable(name, value):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(name, value)
        yield


@contextmanager
def link_moved(name, target):
    link = Path(name)
    link.rename("link.old")
    link.symlink_to(target)
    yield
    Path("link.old").replace(link)


def one_more_line(content):
    return content + (b"x = 2\n" if content == b"1\n" else b"\n")


def edits(home):
    for name, stale in TEXTS.items():
        yield name, replaced(name, one_more_line), stale
    for name, stale in LIBRARIES.items():
        yield f"{name}, at the same size", replaced(name, lambda content: content[:-1] + b"\1"), stale
    for name, stale in NEW_FILES.items():
        yield f"a new {name}", added(name), stale
    for name, stale in VARIABLES.items():
        yield name, variable(name, "-DOTHER"), stale
    yield "a comment", replaced(f"{MINE}/helper.py", lambda content: b"# Why.\n" + content), ""
    yield "a link", link_moved(f"{MINE}/link", "../../child.txt"), "data"
    yield "a link that is only read", link_moved("named", "second"), "data"
    yield "a link that is resolved", link_moved(home / "current", "include"), "data"
    shutil.copytree(home / "bin", home / "other")
    others_first = variable("PATH", f"{home}/other:{os.environ['PATH']}")
    yield "another compiler and static program on PATH", others_first, "tuned search native"
    yield "a longer PATH", variable("PATH", f"{home}/none:{os.environ['PATH']}"), ""
    shutil.copytree("path", "other")
    yield "another library of that name", variable("LD_LIBRARY_PATH", f"{Path.cwd()}/other"), "native"


def shard_names(config):
    importlib.invalidate_caches()
    jobs = plan(config).in_order
    return {"search" if job.cell.study == "search" else job.cell.variant: job.shard for job in jobs}


@pytest.mark.slow
def test_every_kind_of_edit(tmp_path, monkeypatch):
    needs("cc")
    project, home = Project(tmp_path / "repository/bench"), tmp_path / "home"
    monkeypatch.chdir(project.folder)
    for name, folder in (("PATH", "bin"), ("PYTHONPATH", "python"), ("PYTHONPATH", "site")):
        monkeypatch.setenv(name, str(home / folder), prepend=":")
    for name, value in (
        ("HOME", home),
        ("CPATH", home / "include"),
        ("LD_LIBRARY_PATH", Path.cwd() / "path"),
    ):
        monkeypatch.setenv(name, str(value))
    lay_out(project)
    Path("child.txt").write_text("2\n")

    config = configure(GRID, home=Path(), toolchains={"own": TOOLCHAIN})
    toolchain = grid.find_toolchain("own", config.toolchains["own"])
    monkeypatch.setattr(grid, "find_toolchain", lambda *_: toolchain)  # each plan would try the compiler
    planned = plan(config)
    with Pool() as pool:
        shards = [shard for _, shard in pool.run_all(planned.in_order, Header.of(planned))]
    assert [(shard["status"], shard["reason"]) for shard in shards] == [("ok", "")] * 5
    measured = shard_names(config)
    assert {*measured.values()} == {shard["shard"] for shard in shards}
    assert str(tmp_path) not in repr(shards)
    links = {name for shard in shards for name in shard["reads"].get("links", ())}
    assert links == {"named", "broken", "~/current"}
    assert "HUNTER2" not in repr(shards)
    read = {path for shard in shards for path in files_read(shard, project.folder)}
    assert {home / "include/deep.h", tmp_path / "repository/beside.txt", home / "site/installed"} < read

    expected, found = {}, {}
    for label, edit, stale in edits(home):
        with edit:
            now = shard_names(config)
        expected[label] = set(stale.split())
        found[label] = {name for name in now if not (RESULTS / now[name]).exists()}
    assert found == expected
    assert shard_names(config) == measured
