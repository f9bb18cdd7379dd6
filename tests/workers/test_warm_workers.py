"""Cells share processes and problems, and nothing else."""

import json

import pytest
from support import needs

pytestmark = pytest.mark.slow

GRID = "studies=[speedup] algorithms=[fill] timing=[external] sampling.budget_s=0.001 "
# Notes what it finds, and then changes all that it can.
NOSY = """
import ctypes, json, os, taichi as ti
from kernelsweep.plugin import variant
from .taichi_impl import plain
calls = []

@variant("taichi_cpu", "taichi_cuda")
def nosy(run):
    config = ti.lang.impl.current_cfg()
    cpus = os.sched_getaffinity(0)
    state = [config.advanced_optimization, os.environ.get("LEFT"), len(cpus), len(calls)]
    if not os.path.exists(f"seen{run.job.cell.size}-{run.job.repeat}"):  # a cell sets up more than once
        open(f"seen{run.job.cell.size}-{run.job.repeat}", "w").close()
        print(json.dumps([os.getpid(), state]), file=open("found", "a"))
    run.skip_own_optimiser(), os.environ.update(LEFT="1")
    os.sched_setaffinity(0, [min(cpus)]), calls.append(1)
    if run.size == 13:
        ctypes.string_at(0)
    return plain(run)
"""


def found(project, more):
    project.write({"kernels/fill/taichi_nosy.py": NOSY})
    shards = project.measure(GRID + more, "nosy")
    pids, states = zip(*map(json.loads, (project.folder / "found").read_text().splitlines()), strict=True)
    assert all(state == states[0] for state in states)
    return shards, [list(dict.fromkeys(pids)).index(pid) for pid in pids]


@pytest.mark.parametrize("backend", ["taichi_cpu", pytest.param("taichi_cuda", marks=pytest.mark.gpu)])
def test_a_worker_is_reused_without_its_state_until_a_cell_crashes(project, backend):
    shards, processes = found(project, f"backends={backend} sizes.fill=[11,12,13,14]")
    assert [shard["status"] for shard in shards] == ["ok", "ok", "failed", "ok"]
    assert processes == [0, 0, 0, 1]


LEAKY = """
import os, cupy
from kernelsweep.plugin import variant
from .cuda_plain import plain
calls = []

@variant("cuda")
def leaky(run):
    if not calls:  # a cell sets up more than once
        print(os.getpid(), file=open("found", "a"))
        calls.append(cupy.cuda.runtime.malloc(run.size << 20))
    return plain(run)
"""


@pytest.mark.gpu(alone=True)
def test_a_worker_ends_for_the_device_memory_that_it_holds_itself(project):
    """Each repeat has a worker of its own, and together the two pass the limit a cell earlier.

    What another process allocates during a cell counts as the cell's, so this needs the card to itself.
    """
    project.write({"kernels/fill/cuda_leaky.py": LEAKY})
    project.measure(GRID + "backends=cuda sizes.fill=[1,1200,1201,1202] repeats=2", "leaky")
    pids = (project.folder / "found").read_text().split()
    assert [list(dict.fromkeys(pids)).index(pid) for pid in pids] == [0, 1, 0, 1, 0, 1, 2, 3]


SWITCHING = """
import os, torch
from kernelsweep.plugin import variant
calls = []

@variant("torch")
def switching(run):
    if not calls:  # a cell sets up more than once
        print(os.getpid(), torch.backends.cudnn.enabled, file=open("found", "a"))
        calls.append(1)
    if run.size == 12:
        torch.backends.cudnn.enabled = False
    return fill_tensor(run)
"""


@pytest.mark.gpu
def test_pytorchs_worker_is_reused_until_a_cell_changes_its_settings(project):
    needs("torch")
    project.write({"kernels/fill/library_switching.py": f"from .library import fill_tensor\n{SWITCHING}"})
    project.measure(GRID + "backends=torch sizes.fill=[11,12,13]", "switching")
    pids, enabled = zip(*map(str.split, (project.folder / "found").read_text().splitlines()), strict=True)
    assert pids[0] == pids[1] != pids[2] and set(enabled) == {"True"}


def test_repeats_are_separate_processes(project):
    assert found(project, "backends=taichi_cpu sizes.fill=[11,12] repeats=2")[1] == [0, 1, 0, 1]


def test_isolation_gives_each_cell_a_process(project):
    assert found(project, "backends=taichi_cpu sizes.fill=[11,12] isolation=process")[1] == [0, 1]


COUNTS_MAPPED_VALUES = """
import os
def inputs(problem, made=inputs):
    mapped = open("/proc/self/maps").read().count("memfd:kernelsweep (deleted)")
    print(problem.size, os.getpid(), mapped, file=open("mapped", "a"))
    return made(problem)
"""


@pytest.mark.parametrize("backend", ["c_native", "taichi_cpu"])
def test_a_worker_lets_go_of_a_finished_cells_inputs(project, backend):
    needs("cc")
    with (project.folder / "kernels/reduce/spec.py").open("a") as spec:
        spec.write(COUNTS_MAPPED_VALUES)
    grid = f"{GRID} algorithms=reduce sizes.reduce=[998,999] spot_checks.backends=[] backends={backend}"
    project.measure(grid, "tuned")
    at_start = {}
    for size, *state in map(str.split, (project.folder / "mapped").read_text().splitlines()):
        at_start.setdefault(size, state)
    assert at_start["999"] == [at_start["998"][0], "0"]


def test_a_problem_is_made_once_and_a_variant_compiled_once_with_statics_of_its_own(project):
    needs("cc")
    project.environment["CELLS_AT_ONCE"] = "3"
    note = "\n".join(
        f"def {name}(*given, made={name}):\n"
        f"    print('{name}', given[0].seed, np.random.default_rng(0).random(), file=open('made', 'a'))\n"
        "    return made(*given)"
        for name in ("inputs", "reference")
    )
    with (project.folder / "kernels/reduce/spec.py").open("a") as spec:
        spec.write(f"\n{note}\n")
    project.write(
        {"counting-cc": '#!/bin/sh\ncase "$*" in *-DWIDTH*) echo cc >> made;; esac\nexec cc "$@"\n'}
    )
    (project.folder / "counting-cc").chmod(0o755)
    project.environment["CC"] = "./counting-cc"
    first_only = 'static int calls; if (!calls++) fputs("first\\n", fopen("made", "a")), fflush(0);\n'
    project.edit("kernels/reduce/cpu.c", "void run", "#include <stdio.h>\nvoid run")
    project.edit("kernels/reduce/cpu.c", "real sum = 0;", f"{first_only}real sum = 0;")
    shards = project.measure(
        f"{GRID} algorithms=reduce sizes.reduce=999 backends=[c,numpy] timing=[external,kernel] repeats=2"
    )
    assert {shard["status"] for shard in shards} == {"ok"}
    made = (project.folder / "made").read_text().splitlines()
    assert (made.count("cc"), made.count("first")) == (1, 4)
    sets = [line for line in made if line not in ("cc", "first")]  # the random number tells a set from others
    assert len(sets) == len(set(sets))
    assert {line.rpartition(" ")[0] for line in sets} == {
        "inputs 0",
        "inputs 1",
        "reference 0",
        "reference 1",
    }
    assert len({shard["compile_s"] for shard in shards if shard["backend"] == "c"}) == 1


def test_a_cell_depends_on_what_another_read_to_make_their_inputs(project):
    project.write({"kernels/fill/Data": "1"})
    reading = "def inputs(p, made=inputs):\n    open(__file__[:-7] + 'ataD'[::-1])\n    return made(p)\n"
    project.edit("kernels/fill/spec.py", "def cost", f"{reading}def cost")
    shards = project.measure(f"{GRID} backends=numpy sizes.fill=9 repeats=2")
    assert ["kernels/fill/Data" in str(shard["reads"]) for shard in shards] == [True, True]


@pytest.mark.parametrize("isolation", ["worker", "process"])
def test_blas_has_as_many_threads_as_the_cell_has_cores(project, isolation):
    counting = """
import os, threadpoolctl
from kernelsweep.plugin import variant

@variant("numpy")
def counting(run):
    threads = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
    assert threads == {run.cores} == {len(os.sched_getaffinity(0))}, threads
    a, b, c = map(run.array, "abc")
    return lambda: run.xp.matmul(a, b, out=c)
"""
    project.write({"kernels/gemm/library_counting.py": counting})
    project.environment["OPENBLAS_NUM_THREADS"] = "2" if isolation == "worker" else "1"
    grid = f"{GRID} algorithms=gemm sizes.gemm=64 backends=numpy cores=[1,all] isolation={isolation}"
    shards = project.measure(f"{grid} spot_checks.cores=[]", "counting")
    assert {(shard["status"], shard["reason"]) for shard in shards} == {("ok", "")}
