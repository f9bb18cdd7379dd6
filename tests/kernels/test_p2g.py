import numpy as np
import pytest
from support import ROOT, needs

from kernelsweep.planning.algorithms import Algorithm
from kernelsweep.plugin import Problem


@pytest.fixture
def spec():
    return Algorithm(ROOT / "kernels" / "p2g").spec


def whole_grid(spec, problem, particles):
    return spec.reference(problem, {"particles": particles})["grid"].values


def test_a_particle_on_a_node_spreads_by_the_quadratic_spline(spec):
    particle = np.array([[[0, 0.2, 0, 0.5], [0, 0, 0, 0], [0, 0, 0, 0], [1, 1, 1, 1]]])
    grid = whole_grid(spec, Problem(1), particle)
    line = np.array([1, 6, 1]) / 8
    mass = np.einsum("i,j,k->ijk", line, line, line)
    np.testing.assert_allclose(grid[..., 3], mass)
    np.testing.assert_allclose(grid[..., 0], mass * np.array([0.3, 0.5, 0.7])[:, None])
    assert not grid[..., 1:3].any()


@pytest.mark.parametrize("size", [2**15 + 1, 2**16])
def test_numpys_order_of_additions_passes_against_cs_in_float64(judge, spec, monkeypatch, size):
    needs("cc")
    problem = Problem(size, 64)
    inputs = spec.inputs(problem)
    with monkeypatch.context() as patch:
        patch.setenv("CC", "no-such-compiler")
        grid = whole_grid(spec, problem, inputs["particles"])
    check = judge(spec, problem, inputs, grid=grid)
    assert check.reason == ""
    assert 0 < check.error < 1e-14


def test_one_interior_tile_without_the_affine_term_is_wrong(judge, spec):
    problem = Problem(2**17)
    inputs = spec.inputs(problem)
    particles = inputs["particles"].copy()
    particles[(particles[:, -1, :3] // 8 == (1, 2, 1)).all(axis=1), :3, :3] = 0
    assert "grid[7, " in judge(spec, problem, inputs, grid=whole_grid(spec, problem, particles)).reason


@pytest.mark.parametrize(
    ("size", "right", "bug", "reason"),
    [
        (2**17, "scatter(states, count,", "scatter(states, count - (first == starts[3]),", "grid["),
        (3001, "SIDE * SIDE * sizeof(quad)", "(SIDE * SIDE - 1) * sizeof(quad)", "is nan"),
    ],
    ids=["one particle dropped among many", "a node never cleared"],
)
@pytest.mark.slow
def test_a_bug_ends_wrong(project, size, right, bug, reason):
    needs("cc")
    project.edit("kernels/p2g/cpu.c", right, bug)
    (shard,) = project.measure(
        f"studies=[speedup] algorithms=[p2g] sizes.p2g=[{size}] backends=[c] timing=[kernel] cores=[1]"
    )
    assert shard["status"] == "wrong"
    assert reason in shard["reason"]
