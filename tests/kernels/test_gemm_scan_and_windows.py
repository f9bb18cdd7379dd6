"""GEMM, scan, stencil and convolution: their references, their checks, and every searched candidate."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, needs

from kernelsweep.measure.check import combine
from kernelsweep.planning.algorithms import find_algorithms
from kernelsweep.planning.folder import KernelFolder
from kernelsweep.plugin import Problem, compare

SUITE = find_algorithms(ROOT / "kernels")
GEMM_TILING = KernelFolder(ROOT / "kernels/gemm").load("tiling.py")
WINDOWS = [("stencil", ""), ("conv2d", "3x3"), ("conv2d", "7x7")]


def check(name, problem, inputs, result):
    spec = SUITE[name].spec
    ((output, expected),) = spec.reference(problem, inputs).items()
    checks = [compare(output, result, expected)]
    return combine(checks)


def grid(name, size, backends, more=""):
    return (
        f"studies=[speedup] algorithms=[{name}] sizes.{name}={size} backends=[{backends}] "
        f"timing=[external] sampling.budget_s=0.001 {more}"
    )


def correlate(image, weights, border="constant"):
    padded = np.pad(image, len(weights) // 2, border)
    windows = np.lib.stride_tricks.sliding_window_view(padded, weights.shape)
    return np.einsum("yxij,ij->yx", windows, weights.astype(image.dtype))


def window_problem(name, case, size, width=32):
    problem, spec = Problem(size, width, case), SUITE[name].spec
    inputs = spec.inputs(problem)
    return problem, inputs, inputs["weights"] if case else spec.WEIGHTS


@given(size=st.integers(1, 70), width=st.sampled_from([32, 64]))
def test_a_product_summed_term_by_term_passes(size, width):
    problem = Problem(size, width)
    inputs = SUITE["gemm"].spec.inputs(problem)
    product = sum(np.outer(column, row) for column, row in zip(inputs["a"].T, inputs["b"], strict=True))
    assert check("gemm", problem, inputs, product).reason == ""


@given(
    side=st.integers(1, 9000),
    rows=st.sampled_from([32, 128]),
    depth=st.sampled_from([8, 128]),
    places=st.integers(1, 800),
)
def test_a_gpus_tiles_cover_the_product_within_its_padding(side, rows, depth, places):
    tiling = GEMM_TILING.divide(side, rows, 64, depth, places)
    down, rest = divmod(tiling.whole + tiling.shared, tiling.across)
    reached = (down * rows, tiling.across * 64, tiling.slices * depth)
    assert rest == 0 and all(side <= each <= tiling.pitch for each in reached)
    assert tiling.parts <= tiling.slices and tiling.shared < places


def test_a_short_last_wave_is_split_and_a_full_one_is_not():
    short, full = (GEMM_TILING.divide(1024, 128, 128, 8, places) for places in (60, 32))
    assert (short.whole, short.shared, short.parts > 8) == (60, 4, True)
    assert (full.whole, full.shared, full.blocks) == (64, 0, 64)


def test_one_lost_term_shows():
    problem = Problem(1024)
    inputs = SUITE["gemm"].spec.inputs(problem)
    product = inputs["a"] @ inputs["b"]
    assert check("gemm", problem, inputs, product).passed
    terms = inputs["a"][333] * inputs["b"][:, 500]
    product[333, 500] -= terms[np.abs(terms).argmin()]
    assert "c[333, 500]" in check("gemm", problem, inputs, product).reason


def test_a_product_in_tf32_is_wrong():
    problem = Problem(1024)
    inputs = SUITE["gemm"].spec.inputs(problem)
    a, b = (((inputs[name].view(np.uint32) + 0x1000) >> 13 << 13).view(np.float32) for name in "ab")
    assert not check("gemm", problem, inputs, a @ b).passed


def test_a_long_scan_is_exact_in_float32_and_one_lost_element_shows():
    problem = Problem(2**22 + 3)
    inputs = SUITE["scan"].spec.inputs(problem)
    assert check("scan", problem, inputs, inputs["x"].cumsum()).error == 0
    shortened = inputs["x"].copy()
    shortened[np.flatnonzero(np.abs(shortened) == 1)[-1]] = 0
    assert not check("scan", problem, inputs, shortened.cumsum()).passed


@given(window=st.sampled_from(WINDOWS), size=st.integers(7, 40), width=st.sampled_from([32, 64]))
def test_a_window_sum_in_another_order_passes(window, size, width):
    problem, inputs, weights = window_problem(*window, size, width)
    assert check(window[0], problem, inputs, correlate(inputs["grid"], weights)).reason == ""


@pytest.mark.parametrize(("name", "case"), WINDOWS)
def test_a_wrong_border_or_a_lost_neighbour_shows(name, case):
    # The reference makes this grid in two bands, which meet inside a row.
    problem, inputs, weights = window_problem(name, case, 601)
    result = correlate(inputs["grid"], weights)
    assert check(name, problem, inputs, result).passed
    assert not check(name, problem, inputs, correlate(inputs["grid"], weights, "wrap")).passed
    result[500, 300] -= np.abs(weights[weights != 0]).min() * inputs["grid"].min()
    assert "[500, 300]" in check(name, problem, inputs, result).reason


@pytest.mark.parametrize(
    ("name", "size", "file", "right", "buggy"),
    [
        ("gemm", 401, "gemm/cpu.c", "n, start > 0, least", "n, 0, least"),
        ("scan", 150_001, "scan/cpu.c", "carry + through[LANES - 1]", "carry + through[LANES - 2]"),
        ("stencil", 203, "_window/flat.h", "all_but(n - 1 - column, n)", "all_but(n - column, n)"),
        ("conv2d", 203, "conv2d/cpu.c", "dy * TAPS + dx", "dx * TAPS + dy"),
    ],
)
@pytest.mark.slow
def test_a_plausible_bug_in_c_is_wrong(project, name, size, file, right, buggy):
    needs("cc")
    project.edit(f"kernels/{file}", right, buggy)
    assert {shard["status"] for shard in project.measure(grid(name, size, "c"))} == {"wrong"}


@pytest.mark.slow
def test_a_short_halo_in_a_tile_of_c_is_wrong(project):
    needs("cc")
    project.edit("kernels/_window/tiled.h", "smaller(top + ROWS + RADIUS, n)", "smaller(top + ROWS + 1, n)")
    shards = project.measure(grid("conv2d", 203, "c"))
    assert {shard["status"] for shard in shards if shard["case"] == "7x7"} == {"wrong"}


@pytest.mark.parametrize("size", [3, 15, 16, 17])
@pytest.mark.slow
def test_a_vector_of_the_flat_window_may_span_rows(project, size):
    needs("cc")
    shards = project.measure(grid("stencil", size, "c", "widths=[32,64]"), "tuned")
    assert [shard["status"] for shard in shards] == ["ok", "ok"]


# Whole vectors but no whole tiles, and more than one slice, round or look-back window.
# A GPU needs the larger sizes to keep its largest tiles.
@pytest.mark.parametrize(
    ("name", "cpu_size", "gpu_size"),
    [("gemm", 400, 1412), ("scan", 300_016, 3_000_016), ("stencil", 208, 1412), ("conv2d", 208, 1412)],
)
@pytest.mark.parametrize(
    ("backends", "probe"),
    [("c", "cc"), ("taichi_cpu", "taichi"), pytest.param("cuda,taichi_cuda", "cuda", marks=pytest.mark.gpu)],
)
@pytest.mark.slow
def test_every_candidate_is_right(project, name, cpu_size, gpu_size, backends, probe):
    needs(probe)
    size, widths = (gpu_size, "[32,64]") if probe == "cuda" else (cpu_size, "[32]")
    shards = project.measure(grid(name, size, backends, f"search=all widths={widths}"), "tuned")
    trials = [trial for shard in shards for trial in shard["details"].get("search", [])]
    assert {(each["status"], each["reason"]) for each in [*shards, *trials]} == {("ok", "")}


@pytest.mark.slow
def test_every_c_window_is_right_on_rows_shorter_than_a_vector(project):
    needs("cc")
    (shard,) = project.measure(grid("stencil", 5, "c", "search=all widths=[32]"), "tuned")
    assert {trial["status"] for trial in shard["details"]["search"]} == {"ok"}
