import numpy as np
import pytest
from support import ROOT, needs

from kernelsweep.plugin import Problem
from kernelsweep.suite.algorithms import Algorithm


@pytest.fixture
def spec():
    return Algorithm(ROOT / "kernels" / "p2g").spec


def whole_grid(spec, problem, particles):
    expected = spec.reference(problem, {"particles": particles})["grid"]
    grid = np.full(spec.outputs(problem)["grid"], np.nan)
    grid[expected.at] = expected.values
    return grid


def failures(spec, problem, inputs, grid):
    return [check.reason for check in spec.invariants(problem, inputs, {"grid": grid}) if not check.passed]


def test_a_particle_on_a_node_spreads_by_the_quadratic_spline(spec):
    particle = np.array([[[0, 0.2, 0, 0.5], [0, 0, 0, 0], [0, 0, 0, 0], [1, 1, 1, 1]]])
    grid = whole_grid(spec, Problem(1), particle)
    line = np.array([1, 6, 1]) / 8
    mass = np.einsum("i,j,k->ijk", line, line, line)
    np.testing.assert_allclose(grid[..., 3], mass)
    np.testing.assert_allclose(grid[..., 0], mass * np.array([0.3, 0.5, 0.7])[:, None])
    assert not grid[..., 1:3].any()


def test_the_invariants_see_misplaced_mass_and_lost_momentum(spec):
    problem = Problem(2000)
    inputs = spec.inputs(problem)
    grid = whole_grid(spec, problem, inputs["particles"])
    assert failures(spec, problem, inputs, grid) == []
    assert "wrong mass" in failures(spec, problem, inputs, grid.swapaxes(0, 1))[0]
    grid[4, 4, 4, 2] = 0
    (reason,) = failures(spec, problem, inputs, grid)
    assert "momentum along axis 2" in reason


@pytest.mark.parametrize(
    ("size", "right", "bug", "reason"),
    [
        (2**17, "scatter(states, count,", "scatter(states, count - (first == starts[3]),", "wrong mass"),
        (3001, "SIDE * SIDE * sizeof(quad)", "(SIDE * SIDE - 1) * sizeof(quad)", "not finite"),
    ],
    ids=["one particle dropped beyond the reference's boxes", "a node never cleared"],
)
def test_a_bug_ends_wrong(project, size, right, bug, reason):
    needs("cc")
    project.edit("kernels/p2g/cpu.c", right, bug)
    (shard,) = project.measure(
        f"studies=[speedup] algorithms=[p2g] sizes.p2g=[{size}] backends=[c] timing=[kernel] cores=[1]"
    )
    assert shard["status"] == "wrong"
    assert reason in shard["reason"]
