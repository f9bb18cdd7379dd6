"""A user's axes, types, toolchains and selectors: planned, refused and measured."""

import shutil

import pytest
from support import BRIEF, needs, plan_for

from kernelsweep.core.errors import UserError

GRID = f"{BRIEF} studies=[speedup] algorithms=[add] backends=[c,numpy] timing=[external] cores=[1] "
SPEC = """
from pathlib import Path
import numpy as np
from kernelsweep.plugin import Cost, Expected, uniform

SIZES = {"smoke": [100]}
DTYPES = ["uint8", np.int16]
AXES = {"K": [1], "scale": [0.5], "shape": [(2, 3)], "table": ["a.txt"]}

def inputs(problem):
    step = problem.params["K"] + int(Path(__file__).with_name(problem.params["table"]).read_text())
    return {"x": uniform(problem.size, 0, 100, problem.dtype, seed=0), "step": problem.dtype(step)}

def outputs(problem):
    return {"y": (problem.size,)}

def reference(problem, inputs):
    return {"y": Expected(inputs["x"] + inputs["step"], problem.eps)}

def cost(problem):
    return Cost(flops=problem.size, bytes=2 * problem.size, footprint=2 * problem.size, memory_bound=False)
"""
C = """// variant: naive
void run(int64_t n, const real *x, real step, real *y) { for (int64_t i = 0; i < n; i++) y[i] = x[i] + step; }
"""
CPP = """#include <algorithm>
#include <complex>
#include <vector>
extern "C" int nought(void);
void run(int64_t n, const real *x, real step, real *y) {
  std::vector<real> copy(x, x + n);
  std::transform(copy.begin(), copy.end(), y, [=](real value) { return value + step + nought() + ZERO; });
}
"""


@pytest.fixture
def plan(project, monkeypatch):
    files = {"spec.py": SPEC, "cpu.c": C, "a.txt": "1", "b.txt": "2"}
    project.write({f"kernels/add/{name}": text for name, text in files.items()})
    monkeypatch.chdir(project.folder)
    return lambda hydra="": plan_for(GRID + hydra, home=project.folder)


def shards(plan):
    return {job.shard for job in plan.jobs}


@pytest.mark.slow
def test_a_new_value_or_an_edited_file_measures_only_its_cells(plan, project):
    usual = shards(plan())
    assert usual == shards(plan("axes.add.k=[1,1e0] axes.add.scale=0.50 axes.add.shape=[[2,3]]"))
    both = plan("axes.add.table=[a.txt,b.txt]")
    assert len(shards(both) - usual) == len(usual) == 2
    project.write({"kernels/add/b.txt": "3"})
    assert shards(plan("axes.add.table=[a.txt,b.txt]")) & shards(both) == usual
    (job,) = plan("widths=[8] axes.add.K=2^4 axes.add.scale=2").jobs
    assert repr(job.cell.params) == repr({"K": 16, "scale": 2.0, "shape": [2, 3], "table": "a.txt"})


def test_an_axis_with_a_list_for_each_preset_stands_in_for_the_size(plan, project):
    project.edit("kernels/add/spec.py", 'SIZES = {"smoke": [100]}', "")
    project.edit("kernels/add/spec.py", "[(2, 3)]", '{"smoke": [(2, 3)], "default": [(4, 5), (6, 7)]}')

    def points(hydra):
        return sorted((job.cell.size, job.cell.params["shape"]) for job in plan(f"widths=[8] {hydra}").jobs)

    assert points("") == [(1, [2, 3])]
    assert points("preset=default") == [(1, [4, 5]), (1, [6, 7])]
    assert points("preset=paper axes.add.shape=[[8,9]]") == [(1, [8, 9])]
    with pytest.raises(UserError, match="the axis shape has no 'paper'"):
        points("preset=paper")
    with pytest.raises(UserError, match=r"sizes\.add: add has no size; set axes\.add\.shape"):
        points("sizes.add=7")
    with pytest.raises(UserError, match="each number of a shape must be 1 or more"):
        plan("algorithms=[softmax] axes.softmax.shape=[[0,8]]")


@pytest.mark.slow
def test_the_question_changes_no_cell(plan):
    grid = "algorithms=[fill] backends=[taichi_cpu,c,numpy] "
    assert shards(plan(grid)) == shards(
        plan(grid + "subjects=[c/tuned] baselines=[numpy] baselines_apart=true")
    )


@pytest.mark.parametrize(
    ("hydra", "message"),
    [
        ("subjects=[taichy]", "subjects: unknown family or back end 'taichy'; did you mean 'taichi'"),
        ("subjects=[c/niave]", "subjects: 'c/niave' .* did you mean 'naive'"),
        ("baselines=[c@gcc]", "baselines: 'c@gcc' .* set toolchains.gcc.cc"),
        ("baselines=[/c]", "baselines: '/c' is none of"),
        ("baselines=[c/a/b]", "baselines: 'c/a/b' has an unknown variant"),
        ("subjects=[c] baselines=[C]", "'c' is in both"),
        ("subjects=[taichi]", r"subjects: no cell .*valid: c/naive"),
        ("axes.ad.k=[1]", "axes: unknown algorithm 'ad'"),
        ("axes.add.scael=[1]", "axes.add: unknown axis 'scael'; did you mean 'scale'"),
        ("axes.fill.k=[1]", "declares no AXES"),
        ("axes.add=[1]", "the form is axes"),
        ("axes.add.k=[1.5]", "axes.add.K: '1.5' is not a whole number"),
        ("axes.add.k=[]", "axes.add.K: it needs a value"),
        ("axes.add.scale=[nan]", "'nan' is not a number"),
        ("axes.add.shape=[2,3]", r"axes.add.shape: each value must be a list like \[2, 3\]"),
        ("axes.add.table=[c.txt]", "axes.add.table: there is no file .*kernels/add/c.txt"),
        ("toolchains.x=gcc", "the form is toolchains"),
        ("toolchains.x.flag=-O2", "toolchains.x: unknown key 'flag'"),
        ("toolchains.x.cc=nonesuch", "toolchains.x.cc: 'nonesuch' cannot be run"),
        ("toolchains.x.flags=-fnonesuch", "toolchains.x.flags: .*nonesuch"),
        ("toolchains.x.libs=[nonesuch]", "toolchains.x.libs: .*nonesuch"),
        ("toolchains.x.flags=-O2 subjects=[c@y]", r"unknown toolchain 'y'.*valid: x"),
    ],
)
@pytest.mark.slow
def test_a_mistake_is_refused_by_its_key(plan, hydra, message):
    needs("cc")
    with pytest.raises(UserError, match=message):
        plan(hydra)


@pytest.mark.parametrize("line", ["AXES = {'k': []}", "AXES = {'k': 'abc'}", "DTYPES = ['bool']"])
def test_a_mistake_in_the_spec_is_named(plan, project, line):
    project.write({"kernels/add/spec.py": f"{SPEC}\n{line}"})
    with pytest.raises(UserError, match=f"spec.py: {line.split()[0]} must be"):
        plan()


def test_what_is_ignored_gets_a_line(plan, project, monkeypatch, capsys):
    project.write(
        {"kernels/add/fast.c": "", "kernels/add/part.c": "", "kernels/add/cpu.c": '#include "part.c"'}
    )
    monkeypatch.setenv("CFLAGS", "-O1")
    plan()
    said = capsys.readouterr().err
    assert "add/fast.c is not measured" in said and "part.c" not in said
    assert "CFLAGS is ignored; set toolchains.<name>.flags" in said


def test_a_sweep_with_no_ratio_says_why_before_it_runs(plan, project):
    needs("cc")
    assert "speedup.csv will be empty: there is no subject" in project.snakemake(GRID, "--dry-run")


@pytest.mark.slow
def test_a_glob_or_the_home_folder_may_name_files_and_an_override_may_drop_toolchains(
    plan, project, monkeypatch
):
    monkeypatch.setenv("HOME", str(project.folder))
    jobs = plan("widths=[8] axes.add.table=['*.txt',~/kernels/add/a.txt]").jobs
    assert [job.cell.params["table"] for job in jobs] == [
        "a.txt",
        "b.txt",
        "<project>/kernels/add/a.txt",
    ]
    project.edit("config/config.yaml", "toolchains: {}", "toolchains: {gone: {cc: nonesuch}}")
    for dropped in ("toolchains={}", "toolchains=null", "toolchains.gone=null"):
        assert {job.cell.toolchain for job in plan(dropped).jobs} == {""}


def test_the_suite_has_no_file_that_nothing_uses(capsys):
    plan_for("studies=[speedup]")
    assert "is not measured" not in capsys.readouterr().err


@pytest.mark.slow
def test_two_toolchains_build_c_and_cpp_with_their_flags_and_libraries(plan, project):
    needs("cc")
    if not shutil.which("g++"):
        pytest.skip("g++ is not installed")
    from kernelsweep.toolchain import c_compiler

    def library(value):
        c_compiler.build_library(
            f"int nought(void) {{ return {value}; }}", project.folder / "libzero.so", ["-fPIC"]
        )

    library(0)
    project.write({"kernels/add/cpu_stl.cpp": CPP})
    toolchains = "widths=[8] " + " ".join(
        f"toolchains.{name}={{flags: -DZERO={zero}, libs: [-L., zero]}}"
        for name, zero in (("good", 0), ("bad", 1))
    )
    found = project.measure(GRID + toolchains)
    assert {(each["variant"], each["toolchain"]): each["status"] for each in found} == {
        ("naive", "good"): "ok",
        ("naive", "bad"): "ok",
        ("stl", "good"): "ok",
        ("stl", "bad"): "wrong",
    }
    assert {each["details"]["dtype"] for each in found} == {"uint8"}
    before = shards(plan(toolchains))
    library(1)
    assert not before & shards(plan(toolchains))


@pytest.mark.slow
def test_a_spec_that_ignores_its_problems_type_is_labelled_by_its_inputs(plan, project):
    needs("cc")
    spec = (
        SPEC.replace("DTYPES", "_")
        .replace("problem.dtype", "np.uint8")
        .replace("(problem.size,)", "((100,), np.uint8)")
    )
    project.write({"kernels/add/spec.py": spec, "kernels/add/cpu.c": C.replace("real", "uint8_t")})
    (shard,) = project.measure(GRID)
    assert (shard["status"], shard["width"], shard["details"]["dtype"]) == ("ok", 32, "uint8")
