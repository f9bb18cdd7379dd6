"""The Numba and Triton back ends, and their kernels."""

import json
import re
import struct
import subprocess
import sys
from importlib.util import find_spec

import pytest
from support import ROOT, needs

from kernelsweep.planning.algorithms import find_algorithms

SUITE = find_algorithms(ROOT / "kernels")
IN_NUMBA = ["saxpy", "reduce", "stencil", "nbody", "conv2d"]
IN_TRITON = ["fill", "saxpy", "reduce", "stencil", "conv2d", "gemm"]
GRID = "studies=[speedup] sampling.budget_s=0.001 "
# Starting Numba takes longer than compiling a kernel, so these cells share a process.
IN_ONE_PROCESS = """
import sys

from kernelsweep.planning.config import load_config
from kernelsweep.planning.plan import plan
from kernelsweep.workers.kernel_cell import Harness

for job in plan(load_config({"sweep": "smoke", "hydra": sys.argv[1]})).in_order:
    *_, outcome = Harness(job).prepare(job.options["candidates"][0])
    print("checked:", outcome.status, outcome.reason)
"""
CACHED = """
from numba import njit

from kernelsweep.plugin import variant


@njit(cache=True)
def write(out, value=0.0):
    for i in range(len(out)):
        out[i] = value


@variant("numba")
def cached(run):
    out, value = run.array("out"), run.inputs["value"]
    return lambda: write(out, value=value)


@variant("numba")
def no_njit(run):
    out, value = run.array("out"), run.inputs["value"]
    return lambda: out.fill(value)
"""


@pytest.mark.parametrize(("backend", "names"), [("numba", IN_NUMBA), ("triton", IN_TRITON)])
def test_each_kernel_has_a_search_in_both_widths(backend, names):
    for name in names:
        spec, variants = SUITE[name].spec, [each for each in SUITE[name].variants if each.backend == backend]
        for case in (*spec.cases, *spec.intensity_cases):
            for width in (32, 64):
                (variant,) = [each for each in variants if each.handles(case, f"float{width}")]
                assert len(variant.candidates) > 1


@pytest.mark.slow
def test_numba_at_sizes_that_fit_no_vector(project):
    needs("numba")
    sizes = " ".join(f"sizes.{name}={SUITE[name].spec.awkward_sizes[-1]}" for name in IN_NUMBA)
    grid = f"{GRID} algorithms=[{','.join(IN_NUMBA)}] cases.saxpy=['',nest16] cases.conv2d=[7x7] {sizes}"
    output = project.run("-c", IN_ONE_PROCESS, f"{grid} backends=[numba] timing=[external]")
    assert re.findall(r"^checked: (.*)", output, re.MULTILINE) == ["ok "] * 6, output


@pytest.mark.slow
def test_numbas_cache_is_not_used_and_its_timer_takes_only_compiled_functions(project):
    needs("numba")
    project.write({"kernels/fill/numba_mine.py": CACHED})
    grid = GRID + "algorithms=[fill] sizes.fill=100 backends=[numba] timing=[kernel] widths=[64]"
    cached, no_njit = project.measure(grid)
    assert (cached["status"], cached["timer"]) == ("ok", "cpu_kernel")
    assert no_njit["status"] == "skipped" and "no @njit function" in no_njit["reason"]
    assert not project.files("kernels/**/*.nb[ci]")


def without_gpu(mode, name):
    if not (find_spec("triton") and find_spec("torch")):
        pytest.skip("Triton and PyTorch are not installed")
    script = ROOT / "tests/support/triton_without_gpu.py"
    done = subprocess.run([sys.executable, script, mode, name], capture_output=True, text=True)
    if "only 0-dimensional arrays" in done.stderr:
        pytest.skip("this Triton's interpreter needs a NumPy before 2.4")
    assert done.returncode == 0 and done.stdout, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize("name", IN_TRITON)
def test_tritons_interpreter_gets_the_right_results(name):
    assert [trial for trial in without_gpu("interpret", name) if trial["reason"]] == []


def test_tritons_gemm_has_no_tf32():
    for kernel in without_gpu("compile", "gemm"):
        assert "tf32" not in kernel["ptx"]
        assert ("fma.rn.f32" if kernel["width"] == 32 else ".f64") in kernel["ptx"]


def test_tritons_fill_keeps_a_float64s_digits_and_stores_whole_vectors():
    kernels = [kernel["ptx"] for kernel in without_gpu("compile", "fill") if kernel["width"] == 64]
    (bits,) = struct.unpack("q", struct.pack("d", 0.7182818284590452))
    assert all(re.search(rf"\b{bits}\b|0d{bits:X}", ptx) for ptx in kernels)
    assert "st.global.v2" in kernels[-1]


@pytest.mark.gpu
def test_triton_at_the_awkward_sizes_with_every_candidate(project):
    needs("triton")
    sizes = [f"sizes.{name}={list(SUITE[name].spec.awkward_sizes)}".replace(" ", "") for name in IN_TRITON]
    grid = ["backends=[triton]", f"algorithms=[{','.join(IN_TRITON)}]", "cases.saxpy=['']", *sizes]
    output = project.run("-m", "kernelsweep", "check", *grid, "--all-candidates", "--jobs", "4")
    assert "28 cells: 28 ok" in output


@pytest.mark.gpu
def test_tritons_cache_is_not_used(project, tmp_path):
    needs("triton")
    project.environment["TRITON_CACHE_DIR"] = str(tmp_path / "cache")
    grid = GRID + "algorithms=[fill,reduce] backends=[triton] timing=[kernel,external]"
    shards = project.measure(grid)
    assert [(shard["status"], shard["reason"]) for shard in shards] == [("ok", "")] * 4
    assert {shard["timer"] for shard in shards} == {"cupti", "host"}
    assert not (tmp_path / "cache").exists()
    project.edit("kernels/fill/triton_impl.py", "at < n", "at < n - 1")
    assert [shard["status"] for shard in project.measure(grid, "fill", "kernel")] == ["wrong"]
