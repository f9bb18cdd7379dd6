"""The Numba and Triton back ends, and their kernels."""

import json
import re
import struct
import subprocess
import sys
from importlib.util import find_spec

import pytest
from support import ROOT, needs

from kernelsweep.suite.algorithms import find_algorithms

SUITE = find_algorithms(ROOT / "kernels")
IN_NUMBA = ["saxpy", "reduce", "stencil", "nbody", "conv2d"]
IN_TRITON = ["fill", "saxpy", "reduce", "stencil", "conv2d", "gemm"]
GRID = "studies=[speedup] sampling.budget_s=0.001 "
CACHED = """
from numba import njit

from kernelsweep.plugin import variant

from .helper import doubled


@njit(cache=True)
def write(out, value=0.0):
    out[0] = doubled(value)
    for i in range(1, len(out)):
        out[i] = out[0]


@variant("numba")
def cached(run):
    out, value = run.array("out"), run.inputs["value"]
    return lambda: write(out, value=value / 2)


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
                (variant,) = [each for each in variants if each.handles(case, width)]
                assert len(variant.candidates) > 1


@pytest.mark.parametrize(
    ("name", "case", "width", "timing"),
    [
        ("saxpy", "", 32, "kernel"),
        ("saxpy", "nest16", 64, "external"),
        ("reduce", "", 64, "external"),
        ("stencil", "", 32, "external"),
        ("nbody", "", 32, "external"),
        ("conv2d", "7x7", 64, "external"),
    ],
)
def test_numba_at_a_size_that_fits_no_vector(project, name, case, width, timing):
    needs("numba")
    grid = f"algorithms=[{name}] sizes.{name}={SUITE[name].spec.awkward_sizes[-1]} cases.{name}=['{case}']"
    (shard,) = project.measure(f"{GRID} {grid} backends=[numba] widths=[{width}] timing=[{timing}]")
    assert (shard["status"], shard["reason"]) == ("ok", "")
    assert shard["timer"] == {"kernel": "cpu_kernel", "external": "host"}[timing]


def test_numbas_cache_hides_no_edit_and_its_timer_takes_only_compiled_functions(project):
    needs("numba")
    helper = "from numba import njit\n\n\n@njit\ndef doubled(value):\n    return value + value\n"
    project.write({"kernels/fill/numba_mine.py": CACHED, "kernels/fill/helper.py": helper})
    grid = GRID + "algorithms=[fill] sizes.fill=100 backends=[numba] timing=[kernel]"
    cached, no_njit = project.measure(grid)
    assert (cached["status"], no_njit["status"]) == ("ok", "skipped")
    assert "no @njit function" in no_njit["reason"]
    project.edit("kernels/fill/helper.py", "value + value", "value - value")
    assert [shard["status"] for shard in project.measure(grid, "cached")] == ["wrong"]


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
