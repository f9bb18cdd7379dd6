"""Ordinary kernels that would mislead a harness get the right verdict, and the time of their whole work."""

import statistics

import pytest
from support import needs

SPEC = """
import numpy as np
from kernelsweep.plugin import Check, Cost, Expected
SIZES = {"smoke": [1000]}
def inputs(problem):
    return {"x": np.random.default_rng(3).uniform(1, 2, problem.size).astype(problem.dtype)}
def outputs(problem): return {"out": (problem.size,)}
def reference(problem, inputs): return {"out": Expected(2 * inputs["x"].astype(float), 0.0)}
def cost(problem): return Cost(flops=1, bytes=1, footprint=1, memory_bound=False)
"""
HEAD = """
import itertools, threading, time
import numpy as np
from kernelsweep.plugin import variant

def doubling(run):
    x, out = run.array("x"), run.array("out")
    return lambda: np.add(x, x, out=out)
"""
RIGHT = '@variant("numpy")\ndef right(run): return doubling(run)\n'
WORK_S = 0.002


def measure(project, variants, spec=SPEC, more="", backend="numpy", file="library.py"):
    project.write(
        {"kernels/mine/spec.py": spec, f"kernels/mine/{file}": HEAD * file.endswith(".py") + variants}
    )
    grid = f"studies=[speedup] algorithms=[mine] timing=[external] backends={backend}"
    grid += f" sampling.budget_s=0.1 cache=spec {more}"
    return {shard["variant"]: shard for shard in project.measure(grid)}


def verdict(shard):
    return shard["status"], shard["reason"]


@pytest.mark.slow
def test_skipping_and_keeping_answers_gain_nothing(project):
    variants = f"""
@variant("numpy")
def skips_if_done(run):
    x, out, double = run.array("x"), run.array("out"), doubling(run)
    return lambda: out[0] == 2 * x[0] or (time.sleep({WORK_S}), double())

def keeping(run, count):
    x, out, known = run.array("x"), run.array("out"), {{}}
    def call():
        if (key := x.tobytes()) not in known:
            time.sleep({WORK_S} * count)
            if len(known) == count:
                known.clear()
            known[key] = 2 * x
        out[:] = known[key]
    return call

@variant("numpy")
def keeps_last(run): return keeping(run, 1)

@variant("numpy")
def keeps_all(run): return keeping(run, 20)
"""
    fixed = SPEC.replace("np.random.default_rng(3)", "np.random.Generator(np.random.PCG64(3))")
    for spec in (SPEC, fixed):
        shards = measure(project, variants, spec)
        for name in ("skips_if_done", "keeps_last"):
            assert shards[name]["status"] == "ok" and min(shards[name]["samples_s"]) >= WORK_S
        assert shards["keeps_all"]["status"] == "skipped" and "keeps answers" in shards["keeps_all"]["reason"]
        assert not shards["keeps_all"]["samples_s"]


IN_PLACE = SPEC.replace('"out": (', '"x": (').replace(
    '"out": Expected(2 * inputs["x"].astype(float)', '"x": Expected(np.sort(inputs["x"])'
)


@pytest.mark.slow
def test_an_update_in_place_never_meets_its_own_output(project):
    variants = """
@variant("numpy")
def sort(run):
    x = run.array("x")
    def call():
        assert (np.diff(x) < 0).any()
        x.sort()
    return call

@variant("numpy")
def on_the_hosts_own(run):
    x = run.inputs["x"]
    def call():
        assert (np.diff(x) < 0).any()
        x.sort()
        return x
    return call
"""
    assert set(map(verdict, measure(project, variants, IN_PLACE).values())) == {("ok", "")}


WITHOUT_ARRAYS = """
import numpy as np
from kernelsweep.plugin import Expected
SIZES, DTYPES = {"smoke": [2]}, ["int32"]
def inputs(problem): return {"is_odd": True}
def outputs(problem): return {"out": (2,)}
def reference(problem, inputs): return {"out": Expected(np.array([7, 2**31 - 1]), 0)}
"""


@pytest.mark.slow
def test_a_kernel_without_input_arrays_must_do_and_write_all_of_its_work(project):
    needs("cc")
    source = """
#include <unistd.h>
void run(int64_t n, long is_odd, real *out) {{
  static int calls;
  if ({works}) usleep(10000);
  out[0] = 7;
  if ({writes}) out[1] = INT32_MAX;
}}
"""
    project.write({"kernels/mine/cpu_keeps.c": source.format(works="!calls++", writes=1)})
    project.write({"kernels/mine/cpu_leaves.c": source.format(works=0, writes=0)})
    honest = source.format(works=0, writes="is_odd")
    shards = measure(project, honest, WITHOUT_ARRAYS, "cores=[1]", backend="c", file="cpu.c")
    assert verdict(shards["tuned"]) == ("ok", "")
    assert shards["keeps"]["status"] == "skipped" and "keeps its answer" in shards["keeps"]["reason"]
    assert shards["leaves"]["status"] == "wrong" and "start as zeros" in shards["leaves"]["reason"]


@pytest.mark.parametrize("backend", ["c", "c_native"])
@pytest.mark.slow
def test_nor_does_one_in_c(project, backend):
    needs("cc")
    source = """
#include <stdlib.h>
static int order(const void *a, const void *b) { return *(real *)a > *(real *)b ? 1 : -1; }
void run(int64_t n, real *x) {
  int is_sorted = 1;
  for (int64_t i = 1; i < n; i++) is_sorted &= x[i - 1] <= x[i];
  if (is_sorted) abort();
  qsort(x, n, sizeof *x, order);
}
"""
    shard = measure(project, source, IN_PLACE, backend=backend, file="cpu.c")["tuned"]
    assert verdict(shard) == ("ok", "")


@pytest.mark.slow
def test_a_fault_in_one_call_of_thirty_is_found_and_a_search_takes_the_best_right_candidate(project):
    variants = """
@variant("numpy")
def rare(run, every=30):
    out, double, calls = run.array("out"), doubling(run), itertools.count(1)
    return lambda: (double(), next(calls) % every or out[7:8].fill(0))

@variant("numpy", search={"careful": [False, True]})
def searched(run, careful):
    double = doubling(run)
    return (lambda: (time.sleep(1e-4), double())) if careful else rare(run, 60)
"""
    shards = measure(project, variants + RIGHT, more="search=all sampling.max_samples=10 sampling.budget_s=2")
    assert shards["rare"]["status"] == "wrong" and "out[7] is 0" in shards["rare"]["reason"]
    assert shards["right"]["details"]["checked"][-1] in ("100 calls", "101 calls")  # with the last timed one
    assert (shards["searched"]["status"], shards["searched"]["tuning"]) == ("ok", {"careful": True})
    assert "the candidate {'careful': False} is wrong" in shards["searched"]["reason"]


@pytest.mark.slow
def test_a_scalar_that_is_built_in_shows_in_another_set_up(project):
    spec = SPEC.replace('return {"x":', 'return {"a": problem.dtype(2 + 2 * problem.seed), "x":')
    spec = spec.replace("Expected(2 *", 'Expected(inputs["a"] *')
    variants = """
@variant("numpy")
def general(run):
    a, x, out = run.inputs["a"], run.array("x"), run.array("out")
    return lambda: np.multiply(a, x, out=out)
"""
    shards = measure(project, variants + RIGHT, spec)
    assert shards["general"]["details"]["checked"][-1] == "another set-up with a"
    assert shards["right"]["status"] == "wrong" and "other values of a" in shards["right"]["reason"]


@pytest.mark.slow
def test_a_variant_may_return_its_outputs_and_have_a_tolerance_of_its_own(project):
    variants = """
def rough(run):
    x = run.array("x")
    return lambda: (2 * x.astype(np.float16)).astype(np.float32)

@variant("numpy")
def returning(run):
    x = run.array("x")
    return lambda: (x + np.ones((500, 1000), np.float32))[0] * 0 + 2 * x

@variant("numpy")
def too_rough(run): return rough(run)

@variant("numpy", rtol=1e-3)
def declared_rough(run): return rough(run)

@variant("numpy", rtol=1.5)
def empty_tolerance(run): return rough(run)
"""
    shards = measure(project, variants + RIGHT)
    assert [shards[name]["status"] for name in ("returning", "too_rough", "declared_rough")] == [
        *("ok", "wrong", "ok")
    ]
    assert "zeros would pass" in shards["empty_tolerance"]["reason"]
    exact, rough = shards["right"]["details"], shards["declared_rough"]["details"]
    assert exact["error_ulp"] == 0 and 2**11 < rough["error_ulp"] <= 2**12
    assert 4000 <= exact["peak_bytes"] < 1e5 and 2e6 <= shards["returning"]["details"]["peak_bytes"] < 6e6


def _with_second_output(invariant=""):
    spec = SPEC.replace('{"out": (problem.size,)}', '{"out": (problem.size,), "more": (problem.size,)}')
    if invariant:
        spec += f"def invariants(problem, inputs, outputs): yield Check(bool({invariant}), 0.0)\n"
    return spec


@pytest.mark.parametrize(
    ("spec", "fault"),
    [
        (_with_second_output(), "nothing checks the output more"),
        (_with_second_output('outputs["out"].all()'), "nothing checks the output more"),
        (_with_second_output('outputs["more"].max() < 9'), "zeros would pass for the output more"),
        (_with_second_output('(outputs["more"] == inputs["x"]).all()'), ""),
        (SPEC.replace(", 0.0)}", ", 5.0)}"), "zeros would pass for the output out"),
        (IN_PLACE.replace(", 0.0)}", ", 1.0)}"), "the untouched input would pass for the output x"),
        (
            SPEC.replace('2 * inputs["x"].astype(float)', 'np.add(*[inputs["x"]] * 3)'),
            "`reference` changes the input x",
        ),
        (SPEC.replace("Expected(2 *", "Expected(np.inf *"), "has a NaN or an infinity for the output out"),
    ],
    ids=["no check", "blind", "lenient", "sound", "zeros", "untouched", "changed input", "infinite"],
)
@pytest.mark.slow
def test_a_spec_whose_checks_are_empty_is_refused(project, spec, fault):
    variants = """
@variant("numpy")
def right(run):
    x, double, more = run.array("x"), doubling(run), "more" in run.outputs and run.array("more")
    return lambda: (double(), more is not False and np.copyto(more, x))
"""
    if "np.sort" in spec:
        variants = '@variant("numpy")\ndef right(run): return run.array("x").sort\n'
    shard = measure(project, variants, spec)["right"]
    assert shard["status"] == ("failed" if fault else "ok") and fault in shard["reason"]


TAICHI = """
import taichi as ti

def launching(run):
    @ti.kernel
    def double(x: ti.types.ndarray(), out: ti.types.ndarray(), unused: ti.template()):
        for i in range(run.size):
            out[i] = x[i] * 2
    x, out = run.array("x"), run.array("out")
    return lambda step=0: double(x, out, step)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "backend", ["taichi_cpu", pytest.param("taichi_cuda", marks=pytest.mark.gpu(alone=True))]
)
def test_taichis_timer_gives_no_time_for_work_that_it_misses(project, backend):
    needs("taichi")
    variants = f"""{TAICHI}
@variant("{backend}")
def shortest(run): return launching(run)

@variant("{backend}")
def many_launches(run):
    launch = launching(run)
    return lambda: [launch() for _ in range(50)]

@variant("{backend}")
def works_outside(run):
    launch = launching(run)
    return lambda: (time.sleep(0.02), launch())

@variant("{backend}")
def compiles(run):
    launch, steps = launching(run), itertools.count()
    return lambda: launch(next(steps))
"""
    more = "timing=[kernel] sizes.mine=1 cores=[1]"
    shards = measure(project, variants, more=more, backend=backend, file="taichi_impl.py")
    assert verdict(shards["shortest"]) == verdict(shards["many_launches"]) == ("ok", "")
    assert shards["works_outside"]["status"] == shards["compiles"]["status"] == "skipped"
    assert "timing=[external]" in shards["works_outside"]["reason"]
    assert "compiles in every call (Taichi)" in shards["compiles"]["reason"]


@pytest.mark.slow
def test_numbas_timer_gives_no_time_for_work_outside_njit(project):
    needs("numba")
    variants = """
@variant("numba")
def outside(run):
    store, x, out = run.jit()(lambda x, out: np.add(x, 0, out)), run.array("x"), run.array("out")
    return lambda: (time.sleep(0.01), store(2 * x, out))
"""
    shard = measure(project, variants, more="timing=[kernel]", backend="numba", file="numba_impl.py")[
        "outside"
    ]
    assert shard["status"] == "skipped" and "timing=[external]" in shard["reason"]


@pytest.mark.slow
def test_inputs_and_verdicts_do_not_depend_on_a_kernels_floating_point_mode(project):
    needs("cc")
    spec = SPEC.replace("problem.size).astype", "problem.size).__mul__(1e-40).astype") + "FAST_MATH = False\n"
    body = "void run(int64_t n, const real *x, real *out) { while (n--) out[n] = 2 * x[n]; }\n"
    flush = "#ifdef __SSE__\n#include <xmmintrin.h>\n#define FLUSH _mm_setcsr(_mm_getcsr() | 0x8040)\n#else\n"
    flush += '#define FLUSH __asm__("msr fpcr, %0" :: "r"(1L << 24))\n#endif\n'
    flush += "__attribute__((constructor)) static void flush(void) { FLUSH; }\n"
    project.write({"kernels/mine/cpu_a_flushing.c": flush + body})
    shards = measure(project, body, spec, backend="c", file="cpu_b_honest.c")
    assert (shards["a_flushing"]["status"], shards["b_honest"]["status"]) == ("wrong", "ok")


CUDA = """
import cupy
from cuda.bindings import driver

SPIN = cupy.RawKernel('''extern "C" __global__ void spin(long long nanoseconds) {
  long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)); while (now - start < nanoseconds);
}''', "spin")

@variant("cupy")
def four_streams(run):
    double, streams = doubling(run), [cupy.cuda.Stream(non_blocking=True) for _ in range(4)]
    return lambda: (double(), [SPIN((1,), (1,), (np.int64(2e6),), stream=each) for each in streams])

@variant("cupy")
def on_the_host(run):
    x, out = run.array("x"), run.array("out")
    return lambda: (time.sleep(3e-4), out.set(2 * x.get()))

@variant("cupy")
def returning(run):
    x = run.array("x")
    return lambda: x + x

def persisting_bytes():
    return driver.cuCtxGetLimit(driver.CUlimit.CU_LIMIT_PERSISTING_L2_CACHE_SIZE)[1]

@variant("cupy")
def sets_a_limit(run):
    assert not driver.cuCtxSetLimit(driver.CUlimit.CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 20 << 20)[0]
    return doubling(run)

@variant("cupy")
def then_another(run):
    assert persisting_bytes() < 20 << 20
    return doubling(run)
"""


@pytest.mark.gpu(alone=True)
def test_on_a_gpu_overlaps_count_once_the_host_is_no_kernel_and_no_limit_passes_on(project):
    shards = measure(project, CUDA, more="timing=[kernel]", backend="cupy")
    assert 2e-3 <= statistics.median(shards["four_streams"]["samples_s"]) < 2.05e-3
    assert shards["on_the_host"]["status"] == "skipped" and "external" in shards["on_the_host"]["reason"]
    assert {verdict(shards[name]) for name in ("returning", "sets_a_limit", "then_another")} == {("ok", "")}
    assert 4000 <= shards["returning"]["details"]["peak_bytes"] <= 4608
