"""Fields get every check that ndarrays get, and a shard tells a variant's storage and switches."""

import pytest
from support import machine, needs

pytestmark = pytest.mark.slow

SPEC = """
import numpy as np
from kernelsweep.plugin import Cost, Expected
SIZES = {"smoke": [101]}
def inputs(problem):
    random = np.random.default_rng(3)
    shapes = {"m": (problem.size, 2, 3), "v": (problem.size, 2), "w": (3,)}
    return {name: random.random(shape, problem.dtype) for name, shape in shapes.items()}
def outputs(problem): return {"v": (problem.size, 2), "rank": ((problem.size,), np.uint32)}
def reference(problem, inputs):
    moved = inputs["v"] + inputs["m"].astype(float) @ inputs["w"]
    return {"v": Expected(moved, 1e-5), "rank": Expected(np.arange(problem.size), 0)}
def cost(problem): return Cost(flops=1, bytes=1, footprint=1, memory_bound=False)
"""
VARIANTS = """
import itertools, os, taichi as ti
from kernelsweep.plugin import variant

def built(run, fault=""):
    print(os.getpid(), file=open("processes", "a"))
    m, w = run.field("m", matrix=True), run.field("w", vector=True)
    backwards = lambda values: values[::-1]
    v, rank = run.field("v", vector=True), run.field("rank", backwards, backwards)
    step, n, calls = run.scratch_field((run.size, 2), vector=True), run.size, itertools.count(1)

    @ti.kernel
    def move(m: run.type_of(m), w: run.type_of(w), v: run.type_of(v), rank: run.type_of(rank),
             step: run.type_of(step), call: int):
        for i in v:
            if ti.static(fault != "keeping") or call == 1:
                step[i] = m[i] @ w[None]
            v[i] = v[i] + step[i]
            if ti.static(fault != "lazy") or call == 1:
                rank[i] = ti.u32(n - 1 - i)
        if ti.static(fault == "spoiling") and call > 2:
            m[n - 1][1, 2] = 7
        if ti.static(fault == "overrun"):
            step[n + ti.min(call, 0)] = [1.0, 1.0]

    return lambda: move(m, w, v, rank, step, next(calls))
"""
GRID = "studies=[speedup] algorithms=[mine] timing=[external] sampling.budget_s=0.001 backends="
CUDA = pytest.param("taichi_cuda", "cuda", marks=pytest.mark.gpu)


def measure(project, backend, bodies, more=""):
    text = VARIANTS + "".join(
        f"\n@variant({backend!r})\ndef {name}(run):\n    {body}\n" for name, body in bodies.items()
    )
    project.write({"kernels/mine/spec.py": SPEC, "kernels/mine/taichi_impl.py": text})
    return {shard["variant"]: shard for shard in project.measure(f"{GRID}{backend} {more}")}


@pytest.mark.parametrize(("backend", "probe"), [("taichi_cpu", "taichi"), ("taichi_vulkan", "vulkan"), CUDA])
def test_every_check_reaches_a_field(project, backend, probe):
    needs(probe)
    causes = {"lazy": "rank[", "keeping": "on other inputs", "spoiling": "changed its input m"}
    if is_guarded := backend != "taichi_vulkan":
        causes["overrun"] = "past the end of a scratch field"
    bodies = {name: f"return built(run, {name!r})" for name in ("right", *causes)}
    bodies["stood_in"] = "run.has_fields = False; return built(run)"
    shards = measure(project, backend, bodies)
    for name, storage in (("right", "field"), ("stood_in", "ndarray")):
        assert (shards[name]["status"], shards[name]["reason"]) == ("ok", "")
        assert shards[name]["provenance"]["storage"] == storage
        checked = shards[name]["details"]["checked"]
        assert "unseen inputs m, v, w" in checked and ("guard bytes" in checked) == is_guarded
    for name, cause in causes.items():
        assert shards[name]["status"] == "wrong" and cause in shards[name]["reason"]


@pytest.mark.parametrize(("backend", "probe"), [("taichi_cpu", "taichi"), CUDA])
def test_a_worker_outlives_the_sessions_fields_and_not_a_variants_own(project, backend, probe):
    needs(probe)
    bodies = {
        "a_switched": "run.skip_own_optimiser(); run.scratch(4); return built(run)",
        "b_own_field": "call = built(run); ti.field(float, shape=8); return call",
        "c_both": "built(run), run.array('m')",
    }
    shards = measure(project, backend, bodies)
    first, second, third = (project.folder / "processes").read_text().split()
    assert first == second != third
    assert [(shard["status"], shard["provenance"].get("switches")) for shard in shards.values()] == [
        ("ok", {"advanced_optimization": False}),
        ("ok", {}),
        ("failed", None),
    ]
    assert shards["a_switched"]["provenance"]["storage"] == "field and ndarray"
    assert "'m' is a field already" in shards["c_both"]["reason"]


def test_a_field_too_long_for_one_vulkan_launch_becomes_an_ndarray(project):
    needs("vulkan")
    groups = machine()["vulkan"].details["most_groups"]
    (shard,) = project.measure(f"{GRID}taichi_vulkan algorithms=[fill] sizes.fill=2^23", "plain")
    storage = "field" if 128 * groups >= 2**23 else "ndarray"
    assert (shard["status"], shard["provenance"]["storage"]) == ("ok", storage)


def test_a_twin_runs_without_the_switches_that_its_variant_sets(project):
    direct = "ti.lang.impl.current_cfg().cfg_optimization = False"
    bodies = {"tuned": f"run.split_loops_as_written(); {direct}; return built(run)"}
    shards = measure(project, "taichi_cpu", bodies, "no_switches=all")
    assert {name: (shard["status"], shard["provenance"]["switches"]) for name, shard in shards.items()} == {
        "tuned": ("ok", {"make_cpu_multithreading_loop": False, "cfg_optimization": False}),
        "tuned_no_switches": ("ok", {}),
    }


SEARCHED = """
@variant("taichi_cpu", "taichi_cuda", search={"n": [1, 2]})
def searched(run, n):
    left = run.scratch_field(3)
    print(os.getpid(), left.snode._id, left[1], file=open("found", "a"))
    left[1] = 7
    return built(run)
"""


@pytest.mark.parametrize(
    ("backend", "probe", "timing"),
    [
        ("taichi_cpu", "taichi", "kernel"),
        pytest.param("taichi_cuda", "cuda", "[external,kernel]", marks=pytest.mark.gpu(alone=True)),
    ],
)
def test_a_later_build_gets_the_same_fields_cleared(project, backend, probe, timing):
    needs(probe)
    project.write({"kernels/mine/spec.py": SPEC, "kernels/mine/taichi_impl.py": VARIANTS + SEARCHED})
    shards = project.measure(f"{GRID}{backend} search=all timing={timing} sizes.mine=[101,102]")
    assert all(shard["status"] == "ok" and "guard bytes" in shard["details"]["checked"] for shard in shards)
    processes, fields, values = zip(*map(str.split, (project.folder / "found").open()), strict=True)
    assert len(set(processes)) == 1 and set(values) == {"0.0"}
    assert len(set(fields)) == 4 < len(fields)
