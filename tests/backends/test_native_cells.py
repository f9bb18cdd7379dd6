"""Cells whose calls a program with no Python in it replays."""

import pytest
from support import ROOT, needs, plan_for

from kernelsweep.core.request import Sources
from kernelsweep.planning.dependencies import Tracer

GRID = "studies=speedup timing=external algorithms=saxpy sizes.saxpy=1003 sampling.budget_s=0.02"

_TAICHI = """
import itertools
import numpy as np
import taichi as ti
from kernelsweep.plugin import variant

Array = ti.types.ndarray()

def parts(run, stop=0):
    n = run.size + stop

    @ti.kernel
    def saxpy(a: float, x: Array, y: Array):
        for i in range(n):
            y[i] += a * x[i]

    return saxpy, float(run.inputs["a"]), run.array("x"), run.array("y")

@variant("taichi_cpu")
def counts_and_sets_up(run):
    saxpy, a, x, y = parts(run)
    calls, numbers = run.scratch(1, np.int64), itertools.count(2**40 + 3, 3)

    @ti.kernel
    def begin(calls: Array):
        calls[0] = ti.i64(2**40)

    @ti.kernel
    def count(number: ti.i64, calls: Array, y: Array):
        calls[0] += 3
        if calls[0] != number:
            y[0] = 1e9

    begin(calls)
    return lambda: (saxpy(a, x, y), count(next(numbers), calls, y))

@variant("taichi_cpu")
def stops_early(run):
    saxpy, a, x, y = parts(run, -1)
    return lambda: saxpy(a, x, y)

@variant("taichi_cpu")
def works_in_python(run):
    saxpy, a, x, y = parts(run)
    return lambda: (saxpy(0, x, y), np.add(y, a * x, out=y))

@variant("taichi_cpu")
def brings_an_array(run):
    saxpy, a, x, y = parts(run)
    return lambda: saxpy(a, run.inputs["x"], y)

@variant("taichi_cpu")
def has_a_field(run):
    saxpy, a, x, y = parts(run)
    own = ti.field(float, 4)
    return lambda: (own.fill(1), saxpy(a, x, y))

@variant("taichi_cpu")
def returns(run):
    @ti.kernel
    def one() -> int:
        return 1

    return one
"""
_C = """
#include <stdint.h>
#include <stdlib.h>
void run(int64_t n, real a, real *x, real *y) {{
  static int calls;
  calls++;
  for (int64_t i = 0; i < n; i++) y[i] += a * x[i];
  {}
}}
"""
_FAULTS = {
    "crashes": ("if (calls > 3) abort();", "failed", "the native program ended at `time`: aborted"),
    "overruns": ("y[n] = 0;", "wrong", "past the end of y"),
    "underruns": ("y[-1] = 0;", "wrong", "before the start of y"),
    "scribbles": ("x[5] = 7;", "wrong", "changed its input x"),
    "tires": ('if (calls > 3) y[0] = __builtin_nan("");', "wrong", "y[0] is nan"),
    "remembers": ("static real kept; if (calls == 1) kept = y[0]; y[0] = kept;", "wrong", "on other inputs"),
}


def outcomes(shards):
    return {shard["variant"]: (shard["status"], shard["reason"]) for shard in shards}


@pytest.mark.parametrize(
    "backend",
    [
        "taichi_aot_cpu",
        "taichi_aot_vulkan",
        "c_native",
        pytest.param("taichi_aot_cuda", marks=pytest.mark.gpu),
        pytest.param("cuda_native", marks=pytest.mark.gpu),
    ],
)
@pytest.mark.slow
def test_a_shipped_variant_passes_every_check_in_float64(project, backend):
    needs("cc", *["vulkan"] * ("vulkan" in backend))
    shards = project.measure(f"{GRID} backends={backend} widths=64 timing=[external,kernel]", "tuned")
    assert [shard["timer"] for shard in shards] == ["host", "cupti"][: 1 + ("cuda" in backend)]
    for shard in shards:
        details = shard["details"]
        assert shard["status"] == "ok", shard["reason"]
        assert shard["error"] < 1e-14 and shard["samples_s"] and shard["empty_s"] > 0
        assert {"guard bytes", "inputs unchanged", "unseen inputs x, y"} < set(details["checked"])
        start_up = ("export_s", "module_bytes", "runtime_start_s", "module_load_s", "first_call_s")
        assert all(details[name] > 0 for name in start_up)


_START_UP = """
import pkgutil, sys
from kernelsweep.backends.native.program import Program
from kernelsweep.measure import turns
from kernelsweep.planning.config import load_config
from kernelsweep.planning.plan import plan

def watched(program, command, ask=Program.ask):
    was_alone.setdefault(command.split()[0], pool.is_alone)
    return ask(program, command)

was_alone, pool, Program.ask = {}, turns.Turns(), watched
job = plan(load_config({"sweep": "smoke", "hydra": sys.argv[1]})).running("speedup")[0]
with turns.taken_from(pool):
    assert pkgutil.resolve_name(job.runner)(job).status == "ok"
print([was_alone[command] for command in ("start", "module", "call", "write")])
"""


@pytest.mark.slow
def test_start_up_is_timed_with_the_machine_to_itself(project):
    needs("cc")
    output = project.run("-c", _START_UP, f"{GRID} backends=c_native")
    assert output.splitlines()[-1] == "[True, True, True, False]"


_START_BESIDE_OTHERS = """
import pkgutil, sys
from kernelsweep.core.cell import Job
from kernelsweep.measure import turns
from kernelsweep.planning.config import load_config
from kernelsweep.planning.plan import plan

job, is_timed = plan(load_config({"sweep": "smoke", "hydra": sys.argv[1]})).running("speedup")[0], []
for is_on_cpu, has_company in ((True, True), (False, False), (False, True)):
    Job.computes_on_cpu = is_on_cpu  # the C program stands in for one on a GPU
    with turns.taken_from(turns.Turns(has_company=has_company)):
        is_timed.append("runtime_start_s" in pkgutil.resolve_name(job.runner)(job).details)
print(is_timed)
"""


@pytest.mark.slow
def test_a_start_on_a_gpu_that_other_cells_share_gets_no_time(project):
    needs("cc")
    output = project.run("-c", _START_BESIDE_OTHERS, f"{GRID} backends=c_native")
    assert output.splitlines()[-1] == "[True, True, False]"


@pytest.mark.gpu
def test_scratch_state_memsets_and_parts_of_arrays_are_replayed_on_the_gpu(project):
    grid = "studies=speedup timing=kernel algorithms=[scan,p2g] backends=[taichi_aot_cuda,cuda_native]"
    assert [shard["reason"] or shard["status"] for shard in project.measure(grid, "tuned")] == ["ok"] * 4


@pytest.mark.slow
def test_a_taichi_variant_is_replayed_whole_or_skipped_with_the_reason(project):
    needs("cc")
    project.write({"kernels/saxpy/taichi_impl.py": _TAICHI})
    found = outcomes(project.measure(f"{GRID} backends=taichi_aot_cpu"))
    assert found.pop("counts_and_sets_up") == ("ok", "")
    for variant, (status, words) in {
        "stops_early": ("wrong", "y[1002]"),
        "works_in_python": ("skipped", "outside its kernels"),
        "brings_an_array": ("skipped", "the array `x`"),
        "has_a_field": ("skipped", "it has fields"),
        "returns": ("skipped", "`one` returns a value"),
    }.items():
        assert found[variant][0] == status and words in found[variant][1], found[variant]


@pytest.mark.slow
def test_a_fault_in_the_program_spoils_its_own_cell_only(project):
    needs("cc")
    project.write({f"kernels/saxpy/cpu_{name}.c": _C.format(fault[0]) for name, fault in _FAULTS.items()})
    found = outcomes(project.measure(f"{GRID} backends=c_native sampling.max_samples=10"))
    assert found["tuned"] == ("ok", "")
    for variant, (_, status, words) in _FAULTS.items():
        assert found[variant][0] == status and words in found[variant][1], found[variant]


@pytest.mark.slow
def test_a_program_that_hangs_times_out(project):
    needs("cc")
    project.write({"kernels/saxpy/cpu.c": "#include <unistd.h>" + _C.format("pause();")})
    (shard,) = project.measure(f"{GRID} backends=c_native timeout_s=3", "tuned")
    assert shard["status"] == "failed" and "timed out" in shard["reason"]


@pytest.mark.slow
def test_the_programs_sources_are_in_its_cells_keys():
    tracer, folder = Tracer(ROOT), ROOT / "src/kernelsweep/backends/native"
    jobs = plan_for(f"{GRID} backends=[taichi_aot_cpu,c_native,cuda_native]").jobs
    keyed = set()
    for job in jobs:
        keyed |= tracer.code[tracer.trace(Sources(), (job.options["session"].partition(":")[0],)).code].keys()
    native = [*folder.glob("host/*"), folder.with_name("cupy") / "empty.cu"]
    assert {str(path.relative_to(folder.parents[1])) for path in native} <= keyed
