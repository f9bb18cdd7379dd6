"""Every variant of every algorithm, at its smallest size and at one that fits no block or vector."""

import pytest
from support import ROOT, configure, machine, needs
from support.plain_c import add_plain_c

from kernelsweep.core.errors import UserError
from kernelsweep.planning.algorithms import find_algorithms
from kernelsweep.planning.grid import Grid

SUITE = {name: each for name, each in find_algorithms(ROOT / "kernels").items() if each.spec.has_size}


@pytest.mark.parametrize(
    ("backends", "probe"),
    [
        ("c,numpy", "cc"),
        ("taichi_cpu", "taichi"),
        ("taichi_vulkan", "vulkan"),
        pytest.param("cuda,cupy,taichi_cuda", "cuda", marks=pytest.mark.gpu),
    ],
)
@pytest.mark.parametrize("name", SUITE)
@pytest.mark.slow
def test_awkward_sizes(project, name, backends, probe):
    needs(probe)
    add_plain_c(project)
    smallest, ragged = SUITE[name].spec.awkward_sizes
    assert smallest == SUITE[name].spec.min_size
    grid = f"studies=[speedup] algorithms=[{name}] backends=[{backends}] timing=[external] "
    # Taichi's `plain` is slow to compile and has no blocks. The same kernel meets this size on Vulkan.
    grids = [f"{grid} sizes.{name}={ragged}" + (" @tuned" if backends == "taichi_cpu" else "")]
    if backends != "taichi_vulkan":  # it shares its kernels with CUDA or the CPU
        grids.append(f"{grid} sizes.{name}={smallest} widths=[64]")
    shards = project.measure("\n".join(grids))
    expected = {
        (variant.backend, variant.name)
        for variant in SUITE[name].variants
        if variant.backend in backends.split(",")
    }
    assert {(shard["backend"], shard["variant"]) for shard in shards} == expected
    assert {(shard["status"], shard["reason"]) for shard in shards} == {("ok", "")}


@pytest.mark.parametrize("name", SUITE)
def test_each_language_has_a_plain_variant(name):
    having = {variant.backend for variant in SUITE[name].variants if variant.name == "plain"}
    assert having >= {"taichi_cpu", "taichi_cuda", "taichi_vulkan", "c", "cuda"}


@pytest.mark.parametrize("name", SUITE)
@pytest.mark.slow
def test_a_size_below_the_smallest_is_refused(name):
    too_small = SUITE[name].spec.awkward_sizes[0] - 1
    with pytest.raises(UserError, match=f"sizes.{name}: {too_small} is"):
        config = configure(f"sizes.{name}={too_small}")
        Grid(config, machine(), ROOT / "kernels").sizes(SUITE[name])
