"""Real cells whose code is known beforehand. Each also passes its check, at a trip count with a remainder."""

import platform

import pytest
from support import machine, needs

from kernelsweep.analysis.results import Results
from kernelsweep.studies.divergence import tables as divergence
from kernelsweep.studies.unroll import tables as unroll

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="counts are read from x86-64 only")

QUICK = "sampling.budget_s=0.001 cores=[1]"


@pytest.fixture
def run(project):
    def measured(study, overrides, *only):
        shards = project.measure(f"studies=[{study}] {study}.exclude=[] {QUICK} {overrides}", *only)
        manifest = {"config": {}, "studies": [study], "shards": [shard["shard"] for shard in shards]}
        results = Results(manifest, project.folder / "results")
        return {"unroll": unroll, "divergence": divergence}[study].table(results)

    return measured


def loops(kernels, backend, **axes):
    axes = {"factors": [], "lanes": [], "fma": [], "tiles": []} | axes
    words = [f"unroll.{axis}={values}".replace(" ", "") for axis, values in axes.items()]
    for kernel in kernels:
        words += [f"unroll.trips.{kernel}=43", *(f"unroll.{on}_sizes.{kernel}=8192" for on in ("cpu", "gpu"))]
    return " ".join([f"backends=[{backend}] unroll.kernels=[{','.join(kernels)}]", *words])


@pytest.mark.slow
def test_c_unrolls_by_the_factor(run):
    needs("cc", "objdump")
    rows = run("unroll", loops(["dot"], "c", factors=["off", 4, 20, "full"]))
    assert set(rows["status"]) == {"ok"}
    assert list(rows["copies"]) == [1, 4, 20, 43]
    assert list(rows["unrolled"]) == [False, True, True, True]
    assert not rows["vectorised"].any()
    assert rows["code_bytes"].is_monotonic_increasing
    assert rows["integer_per_element"].iloc[0] > 4 * rows["integer_per_element"].iloc[2]


@pytest.mark.slow
def test_each_toolchain_gets_its_own_rows_and_listings(run):
    needs("cc", "objdump")
    toolchains = "toolchains.usual.cc=cc toolchains.unfused.flags=[-ffp-contract=off]"
    rows = run("unroll", f"{loops(['dot'], 'c', factors=['off', 4])} {toolchains} unroll.base.fma=true")
    assert list(rows["toolchain"]) == ["unfused", "unfused", "usual", "usual"]
    assert list(rows["copies"]) == [1, 4, 1, 4] and rows["listings"].is_unique
    assert not rows["fused"].iloc[:2].any()


@pytest.mark.slow
def test_c_vectors_fma_and_spills(run):
    needs("cc", "objdump")
    overrides = loops(["chain"], "c", lanes=[1, 2, 4], fma=[True, False], tiles=[1, 32])
    rows = run("unroll", f"{overrides} unroll.base.lanes=4")
    assert set(rows["status"]) == {"ok"} and set(rows["copies"]) == {8}
    assert list(rows["vector_lanes"]) == list(rows["lanes"])
    assert list(rows["fused"]) == list(rows["fma"])
    assert list(rows["spill_bytes"] > 0) == list(rows["tile"] == 32)


@pytest.mark.parametrize("backend", ["c", "taichi_cpu"])
@pytest.mark.slow
def test_every_loop_is_right_with_lanes_tiles_and_a_remainder(run, backend):
    needs("cc", "objdump")
    overrides = loops(["chain", "dot", "gemm", "convolution"], backend, factors=[4], lanes=[2], tiles=[2])
    rows = run("unroll", overrides)
    assert list(rows["status"]) == ["ok"] * 4, list(rows["reason"])
    assert (rows["copies"] >= 4).all()


@pytest.mark.slow
def test_a_dropped_remainder_is_wrong(run, project):
    needs("cc")
    project.edit("kernels/_unroll/loop.h", "k < TRIPS;", "k < TRIPS - 1;")
    rows = run("unroll", loops(["chain", "dot", "gemm", "convolution"], "c", factors=[2]))
    assert list(rows["status"]) == ["wrong"] * 4


@pytest.mark.slow
def test_c_folds_parity_only_when_optimised(run):
    needs("cc", "objdump")
    overrides = "backends=[c] divergence.conditions=[random] divergence.builds=[optimised,debug]"
    rows = run("divergence", f"{overrides} divergence.kernels=[parity,branch_free]", "parity_random")
    rows = rows.set_index("build")
    assert set(rows["status"]) == {"ok"}
    assert rows.loc["debug", "asm_conditional_jumps"] == 2  # the loop and the if
    assert rows.loc["optimised", "asm_conditional_jumps"] <= 1
    assert rows.loc["optimised", "asm_selects"] > 0


@pytest.mark.parametrize("backend", ["c", "taichi_cpu"])
@pytest.mark.slow
def test_heavy_arms_keep_their_branch(run, backend):
    needs("cc", "objdump")
    overrides = f"backends=[{backend}] divergence.conditions=[random] divergence.kernels=[heavy,branch_free]"
    rows = run("divergence", overrides).set_index("case")
    assert set(rows["status"]) == {"ok"} and rows["slowdown"].notna().all()
    jumps = rows["asm_conditional_jumps"]
    assert jumps["heavy_random"] == jumps["heavy_predictable"] > jumps["branch_free_random"]


@pytest.mark.slow
def test_a_wrong_arm_is_wrong(run, project):
    needs("cc")
    project.edit("kernels/_divergence/cpu.c", "ARM(1, word)", "ARM(i == 1023 ? 0 : 1, word)")
    rows = run("divergence", "backends=[c] divergence.kernels=[heavy]", "heavy_random")
    assert list(rows["status"]) == ["wrong"]


@pytest.mark.slow
def test_cuda_folds_parity_only_when_optimised(run):
    """With or without a GPU."""
    needs("cuda_compiler")
    rows = run("divergence", "backends=[cuda] divergence.builds=[optimised,debug]", "parity_alternating")
    rows = rows.set_index("build")
    assert rows.loc["optimised", "ptx_branches"] == 0 < rows.loc["debug", "ptx_branches"]
    if missing := machine()["cuobjdump"].missing:
        assert set(rows["listings_note"]) == {missing}
    else:
        assert rows.loc["optimised", "sass_branches"] == 0 < rows.loc["debug", "sass_branches"]


@pytest.mark.slow
def test_cuda_follows_the_pragma(run):
    needs("cuda_compiler")
    axes = {"factors": ["off", 8, "full"], "lanes": [1, 4], "fma": [True, False]}
    rows = run("unroll", loops(["gemm"], "cuda", **axes))
    assert list(rows["copies"]) == [{"off": 1, "8": 8, "full": 43}[factor] for factor in rows["factor"]]
    assert list(rows["vector_lanes"]) == list(rows["lanes"])
    assert list(rows["fused"]) == list(rows["fma"])


@pytest.mark.gpu(alone=True)
@pytest.mark.parametrize("backend", ["cuda", "taichi_cuda"])
def test_divergence_halves_the_active_threads(run, backend):
    rows = run("divergence", f"backends=[{backend}] divergence.kernels=[heavy]").set_index("condition")
    assert set(rows["status"]) == {"ok"} and (rows["ptx_branches"] > 0).all()
    if rows["active_threads"].isna().any():
        pytest.skip(rows["counters_note"].iloc[0])
    assert rows.loc["by_warp", "divergent_branches"] == 0
    assert rows.loc["by_warp", "active_threads"] > 31
    assert 16 <= rows.loc["alternating", "active_threads"] < 18


@pytest.mark.gpu(alone=True)
@pytest.mark.parametrize("backend", ["cuda", "taichi_cuda"])
def test_every_loop_is_right_on_the_gpu(run, backend):
    overrides = loops(["chain", "dot", "gemm", "convolution"], backend, factors=[4], lanes=[4], tiles=[2])
    rows = run("unroll", overrides)
    assert list(rows["status"]) == ["ok"] * 4, list(rows["reason"])
    assert (rows["copies"] >= 4).all()
