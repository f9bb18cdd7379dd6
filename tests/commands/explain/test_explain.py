"""`kernelsweep explain`, as a user runs it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import ROOT, machine, needs, plan_for

from kernelsweep.backends.inspector import Listing
from kernelsweep.cli import main
from kernelsweep.commands.explain.counters import COUNTERS, count
from kernelsweep.commands.explain.reading import read
from kernelsweep.core.cell import Outcome
from kernelsweep.core.errors import Skip
from kernelsweep.shard import write_shard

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
@pytest.mark.slow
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
    (library,) = project.folder.glob("results/explain/*/kernel.so")
    assert b".debug_line" in library.read_bytes()


@pytest.mark.slow
def test_a_shard_runs_with_its_own_parameters_and_a_wrong_kernel_gets_no_time(project):
    needs("cc", "objdump")
    jobs = plan_for("studies=[speedup] algorithms=[fill] sizes.fill=1031 backends=[c] timing=[kernel]").jobs
    (job,) = [job for job in jobs if job.cell.variant == "tuned"]
    write_shard(project.folder / "results", job, Outcome(tuning={"STREAM": 0, "SERIAL": 0}, samples_s=[1.0]))
    output = explain(project, job.shard, "--no-roofs", "--code")
    assert "STREAM=0" in output and "==== run\n" in output and "movnt" not in output
    project.edit("kernels/fill/cpu.c", "i < n; i++", "i < n - 1; i++")
    output = explain(project, f"results/{job.shard}", status=1)
    assert "wrong: out[1030]" in output and "have changed since this shard" in output
    assert "GB/s" not in output and "the whole call" not in output and "code.asm" in output


@ON_X86
@pytest.mark.slow
def test_a_loop_leaves_perf_the_names_of_numbas_code(project):
    needs("numba", "objdump")
    output = explain(
        project, "numba", "algorithms=[saxpy]", "backends=[numba]", "sizes.saxpy=64", "--loop", "0"
    )
    symbols = Path(f"/tmp/perf-{re.search(r'process ([0-9]+) now loops', output)[1]}.map")
    text = symbols.read_text()
    symbols.unlink()
    assert re.search(r"^[1-9a-f][0-9a-f]+ [0-9a-f]+ saxpy\.prange$", text, re.MULTILINE)
    assert "1 call in" in output


TWO_LOOPS = """#include <stdio.h>
void run(int64_t n, real value, real *out) {
  for (int64_t i = 0; i < n; i++) out[i] = value;
  for (int64_t i = 0; i < n; i++) if (out[i] == 7) puts("seven");
}
"""


@ON_X86
@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_compiler_says_which_loops_it_vectorised(project, compiler):
    needs("objdump")
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    project.write({"kernels/fill/cpu.c": TWO_LOOPS})
    grid = ["algorithms=[fill]", "backends=[c]", "sizes.fill=64", f"toolchains.own.cc={compiler}"]
    output = explain(project, "tuned", *grid, "--no-roofs")
    assert re.search(r"cpu.c:3: (loop vectorized using \d+ byte|vectorized loop .*width: \d+)", output)
    assert re.search(r"cpu.c:4: not vectorized: \w+", output) and "no reason" not in output


@pytest.mark.slow
def test_a_library_says_that_it_has_no_code_and_without_a_cost_has_no_rate(project):
    project.edit("kernels/fill/spec.py", "def cost(", "def unused(")
    output = explain(project, "numpy", "algorithms=[fill]", "backends=[numpy]", "sizes.fill=64", "--no-roofs")
    assert "the whole call" in output and "no code: NumPy" in output and "GB/s" not in output


ONE_FILL = ["numpy", "algorithms=[fill]", "backends=[numpy]", "sizes.fill=64", "--no-roofs"]


@pytest.mark.slow
def test_a_kernel_that_hangs_is_ended(project):
    project.edit("kernels/fill/library.py", "lambda: out.fill(value)", "lambda: __import__('time').sleep(99)")
    assert "failed: timed out" in explain(project, *ONE_FILL, "timeout_s=1", status=1)


@pytest.mark.slow
def test_a_breakpoint_in_a_variant_opens_the_debugger(project):
    project.edit(
        "kernels/fill/library.py", "    return lambda: out.fill(value)", "    breakpoint()\n    1 / 0"
    )
    process = project.start("-m", "kernelsweep", "explain", *ONE_FILL, *GRID, stdin=subprocess.PIPE)
    output, _ = process.communicate("p out.size * 1000\ncontinue\n", timeout=60)
    assert "(Pdb) 64000" in output and "failed: ZeroDivisionError" in output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("saxpy", " kernels; add a word:\n  speedup saxpy "),
        ("gone.parquet", "gone.parquet"),
        ("saxpy numpy --loop -1", "--loop takes a number of seconds"),
    ],
)
def test_words_that_pick_no_one_cell_are_refused(project, words, message, monkeypatch, capsys):
    monkeypatch.chdir(project.folder)
    grid = ["algorithms=[saxpy]", "backends=[numpy,c]"]
    assert main(["explain", *GRID, *grid, *words.split()]) == 2
    assert message in capsys.readouterr().err


def test_a_vector_that_is_only_copied_or_spilled_leaves_a_loop_scalar():
    def reading(work):
        body = ["vmovaps %ymm1,%ymm0", "vmovaps %ymm2,0x20(%rsp)", work, "dec %rax", "jne 1"]
        lines = [f"{at:x}:  {text}" for at, text in enumerate(["vmovups %zmm3,(%rdi)", *body, "ret"])]
        return read(Listing("run", "asm", "\n".join(["# x86_64, 7 bytes", *lines])))

    scalar, packed = reading("vaddss (%rsi),%xmm0,%xmm0"), reading("vpaddd (%rsi),%ymm0,%ymm0")
    assert (scalar.vector_bits, packed.vector_bits) == (0, 256)
    assert (scalar.registers, scalar.spill_bytes, len(scalar.loop)) == (4, 32, 5)


def test_counters_are_read_by_kernel_and_a_refusal_is_passed_on(tmp_path, monkeypatch):
    """A script stands in for ncu."""
    ncu, job = tmp_path / "ncu", plan_for("studies=[speedup] algorithms=[fill] backends=[numpy]").jobs[0]
    ncu.write_text(f'#!/bin/sh\nwhile [ "$1" != --log-file ]; do shift; done\ncp {tmp_path}/log "$2"\n')
    ncu.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    rows = ['"ID","Kernel Name","Metric Name","Metric Unit","Metric Value"']
    for launch, (kernel, value) in enumerate([("scatter", 10), ("gather", 5), ("scatter", 30)]):
        rows += [f'"{launch}","{kernel}","{metric}","%","{value}"' for metric in COUNTERS.values()]
    (tmp_path / "log").write_text("\n".join(["==PROF== Connected to process 7", *rows, ""]))
    assert count(job).details["counters"] == {
        "scatter": dict.fromkeys(COUNTERS, 20),
        "gather": dict.fromkeys(COUNTERS, 5),
    }
    (tmp_path / "log").write_text("==ERROR== ERR_NVGPUCTRPERM - The user does not have permission\n")
    with pytest.raises(Skip, match=r"no permission.*ERR_NVGPUCTRPERM"):
        count(job)


@pytest.mark.gpu(alone=True)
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


@pytest.mark.gpu(alone=True)
def test_taichi_on_cuda_beside_a_library(project):
    needs("taichi", "cuobjdump")
    grid = ["backends=[taichi_cuda,cupy]", "--no-roofs", "--no-counters"]
    output = explain(project, "reduce", "taichi_cuda/plain", *grid)
    print(output)
    assert re.search(r"range_for +1 .* threads", output) and "no code: CuPy" in output
    assert "offloaded" in code(project, "taichi_cuda", "taichi-ir")
    assert ".entry" in code(project, "taichi_cuda", "ptx") and "EXIT" in code(project, "taichi_cuda", "sass")


@pytest.mark.slow
def test_an_added_back_end_shows_its_code_through_the_docs_inspector(project):
    (inspector,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/explain.md").read_text(), re.DOTALL)
    description = """from kernelsweep.core.backend import Backend
OWN = Backend(name="own", family="own", label="Own", files=(), variants_of="numpy",
    session="kernelsweep.backends.session:HostSession", inspector="own_listings:BytecodeInspector")
"""
    files = {
        "own_listings.py": inspector,
        "own_description.py": description,
        "own-1.dist-info/METADATA": "Name: own\nVersion: 1\n",
        "own-1.dist-info/entry_points.txt": "[kernelsweep.backends]\nown = own_description:OWN\n",
    }
    project.write({f"site/{name}": text for name, text in files.items()})
    paths = [str(project.folder / "site"), os.environ.get("PYTHONPATH", "")]
    project.environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    explain(project, "own", "algorithms=[fill]", "backends=[own]", "sizes.fill=64", "--no-roofs")
    assert "(out)" in code(project, "own", "bytecode")


@pytest.mark.gpu(alone=True)
@pytest.mark.parametrize(("name", "size"), [("fill", 2**24), ("stencil", 203)])
def test_plain_cuda_is_launched_as_plain_taichi_is(project, name, size):
    needs("taichi")
    grid = [f"algorithms=[{name}]", f"sizes.{name}={size}", "backends=[taichi_cuda,cuda]"]
    output = explain(
        project, "taichi_cuda/plain", *grid, "baselines=[cuda/plain]", "--no-roofs", "--no-counters"
    )
    of_taichi, of_cuda = re.findall(r"([\d,]+ x \d+) threads", output)
    assert of_taichi == of_cuda
