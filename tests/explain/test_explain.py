"""`kernelsweep explain`, as a user runs it."""

import os
import re
from pathlib import Path

import pytest
from support import machine, needs

GRID = ["sweep=smoke", "studies=[speedup]", "sampling.budget_s=0.001"]
ON_X86 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="reads x86 assembly")


def explain(project, *words, status=0):
    output = project.run("-m", "kernelsweep", "explain", *words, *GRID, status=status)
    assert "Traceback" not in output
    return output


def code(project, side, suffix):
    (path,) = project.folder.glob(f"results/explain/*-{side}-*/code.{suffix}")
    return path.read_text()


@ON_X86
def test_a_subject_is_shown_by_launch_and_with_its_code_beside_its_baseline(project):
    needs("taichi", "cc", "objdump")
    grid = "algorithms=[reduce] sizes.reduce=[1000,70001] backends=[taichi_cpu,c] baselines=[c/tuned]"
    output = explain(project, "taichi_cpu/plain", *grid.split(), "--no-roofs")
    assert "speedup reduce taichi_cpu plain n=70001 kernel 32-bit" in output
    assert re.search(r"taichi_cpu/plain +c/tuned \(baseline\)", output)
    assert re.search(r"taichi_cpu/plain has [\d.]+% of its baseline's speed", output)
    tasks = re.findall(r"^  (\w+_kernel_\d_(?:serial|range_for)) +1 +[\d.]+ .?s +\d+%$", output, re.MULTILINE)
    assert len(tasks) > 1 and all(f"==== {task}\n" in code(project, "taichi_cpu", "asm") for task in tasks)
    assert code(project, "taichi_cpu", "taichi-ir").count("offloaded") == len(tasks)
    bits = machine()["cpu_vectors"].details["lanes"] * 32
    assert re.search(rf"run\S*omp\S* +\d+ +\d+ +\d+ B +{bits} bits", output)
    assert "addps" in output and "kernelsweep_call" not in code(project, "c", "asm")
    assert not project.shard_files()


def test_a_shard_runs_with_its_own_parameters_and_a_wrong_kernel_gets_no_time(project):
    needs("cc", "objdump")
    grid = "studies=[speedup] algorithms=[fill] sizes.fill=1031 backends=[c] timing=[kernel] search=all"
    (shard,) = project.measure(f"{grid} sampling.budget_s=0.001", "tuned")
    output = explain(project, shard["shard"], "--no-roofs", "--code")
    assert f"STREAM={shard['tuning']['STREAM']}" in output and "==== run\n" in output
    project.edit("kernels/fill/cpu.c", "i < n; i++", "i < n - 1; i++")
    output = explain(project, f"results/{shard['shard']}", status=1)
    assert "wrong: out[1030]" in output and "have changed since this shard" in output
    assert "GB/s" not in output and "the whole call" not in output and "code.asm" in output


@ON_X86
def test_a_loop_leaves_perf_the_names_of_numbas_code(project):
    needs("numba", "objdump")
    output = explain(project, "saxpy", "numba", "backends=[numba]", "sizes.saxpy=64", "--loop", "0")
    symbols = Path(f"/tmp/perf-{re.search(r'process ([0-9]+) now loops', output)[1]}.map")
    text = symbols.read_text()
    symbols.unlink()
    assert re.search(r"^[1-9a-f][0-9a-f]+ [0-9a-f]+ saxpy\.prange$", text, re.MULTILINE)
    assert "1 call in" in output


def test_a_loop_of_c_runs_from_a_library_that_stays(project):
    needs("cc")
    explain(project, "fill", "c/tuned", "backends=[c]", "sizes.fill=64", "--loop", "0")
    (library,) = project.folder.glob("results/explain/*/kernel.so")
    assert b".debug_line" in library.read_bytes()


def test_a_library_says_that_it_has_no_code(project):
    output = explain(project, "fill", "numpy", "backends=[numpy]", "sizes.fill=64", "--no-roofs")
    assert "the whole call" in output and "no code: NumPy" in output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("saxpy", "'saxpy' fits 3 kernels; add a word:\n  speedup saxpy "),
        ("saxpi numpy", "unknown word 'saxpi'; did you mean 'saxpy'?"),
        ("saxpy numpy n=5", "among the cells of 'saxpy numpy', unknown size '5'; (valid: 1048576)"),
        ("gone.parquet", "gone.parquet"),
        ("saxpy numpy --loop -1", "--loop takes a number of seconds"),
    ],
)
def test_words_that_pick_no_one_cell_are_refused(project, words, message):
    grid = ["algorithms=[saxpy]", "backends=[numpy,c]"]
    assert message in project.run("-m", "kernelsweep", "explain", *GRID, *grid, *words.split(), status=2)


@pytest.mark.gpu
def test_triton_beside_cuda_with_roofs_sass_and_counters(project):
    needs("triton", "cuobjdump")
    output = explain(project, "reduce", "triton", "backends=[triton,cuda]", "baselines=[cuda/tuned]")
    print(output)
    assert re.search(r"triton/tuned +cuda/tuned \(baseline\)", output) and "memory: " in output
    assert len(re.findall(r"^  (?:add_up|reduce) +1 .* threads, \d+ registers", output, re.MULTILINE)) == 3
    assert re.search(r"^  reduce +\d+ +\d+ +0 B +128 bits", output, re.MULTILINE)
    assert "LDG" in code(project, "triton", "sass") and "tt.load" in code(project, "triton", "ttgir")
    assert ".entry reduce" in code(project, "cuda", "ptx")
    if not machine()["ncu"].missing and "ERR_NVGPUCTRPERM" not in output:
        assert output.count("DRAM throughput") == 2


@pytest.mark.gpu
def test_taichi_on_cuda_beside_a_library(project):
    needs("taichi", "cuobjdump")
    grid = ["backends=[taichi_cuda,cupy]", "--no-roofs", "--no-counters"]
    output = explain(project, "reduce", "taichi_cuda/plain", *grid)
    print(output)
    assert re.search(r"range_for +1 .* threads", output) and "no code: CuPy" in output
    assert "offloaded" in code(project, "taichi_cuda", "taichi-ir")
    assert ".entry" in code(project, "taichi_cuda", "ptx") and "EXIT" in code(project, "taichi_cuda", "sass")
