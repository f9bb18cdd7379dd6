"""The checks of fill, SAXPY, reduce and N-body catch plausible bugs."""

import platform
import re

import pytest
from support import ROOT, needs

from kernelsweep.backends import INCLUDE
from kernelsweep.toolchain import c_compiler


@pytest.mark.parametrize(
    ("name", "size", "case", "right", "buggy"),
    [
        ("fill", 1031, "", "i < n; i++", "i < n - 1; i++"),
        ("saxpy", 5003, "nest256", "step < DEPTH; step++) UNROLLED", "step < DEPTH - 2; step++) UNROLLED"),
        ("reduce", 2**24 + 1, "", "i < n; i++", "i < n - 1; i++"),
        ("nbody", 16001, "", "j < n; j++", "j < n - 1; j++"),
        ("nbody", 16001, "", "j < n; j++)", "j < n; j++) if (j != 7001)"),
    ],
)
@pytest.mark.slow
def test_a_lost_element_or_step_is_wrong(project, name, size, case, right, buggy):
    needs("cc")
    grid = f"studies=[speedup] algorithms=[{name}] sizes.{name}={size} cases.{name}=['{case}']"
    grid += " backends=[c] timing=[kernel]"
    assert [shard["status"] for shard in project.measure(grid)] == ["ok"]
    project.edit(f"kernels/{name}/cpu.c", right, buggy)
    assert [shard["status"] for shard in project.measure(grid)] == ["wrong"]


@pytest.mark.slow
def test_a_kernel_that_is_right_only_once_is_wrong(project):
    needs("cc")
    project.edit("kernels/reduce/cpu.c", "real sum = 0;", "static real sum = 0;")
    (shard,) = project.measure(
        "studies=[speedup] algorithms=[reduce] sizes.reduce=1001 backends=[c] timing=[kernel]"
    )
    assert shard["status"] == "wrong"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86 assembly")
@pytest.mark.parametrize(("target", "register"), [("haswell", "ymm"), ("skylake-avx512", "zmm")])
def test_nbody_in_c_is_vectorised(target, register):
    needs("cc")
    flags = [
        "-O3",
        f"-march={target}",
        "-fopenmp",
        "-ffast-math",
        "-Dreal=float",
        "-DWIDTH=32",
        "-DTARGETS=2",
    ]
    assembly = c_compiler.run_compiler(
        [*flags, f"-I{INCLUDE}", "-S", "-o", "-", str(ROOT / "kernels/nbody/cpu.c")]
    )
    assert re.search(rf"vrsqrt\w*ps\s+%{register}", assembly)
    assert len(re.findall(rf"vfn?m(?:add|sub)\d+ps\s.*%{register}", assembly)) >= 12
    assert not re.search(r"vfn?m(?:add|sub)\d+ss", assembly)


@pytest.mark.parametrize(
    ("backends", "probe"), [("c", "cc"), pytest.param("cuda,taichi_cuda", "cuda", marks=pytest.mark.gpu)]
)
@pytest.mark.slow
def test_every_streaming_candidate_is_right(project, backends, probe):
    needs(probe)
    grid = f"studies=[speedup] algorithms=[fill,saxpy,reduce] backends=[{backends}] timing=[external] "
    grid += "sizes.fill=10007 sizes.saxpy=10007 sizes.reduce=10007 search=all sampling.budget_s=0.001"
    shards = project.measure(grid, "tuned")
    trials = [trial for shard in shards for trial in shard["details"]["search"]]
    assert {(each["status"], each["reason"]) for each in [*shards, *trials]} == {("ok", "")}
