import numpy as np
import pytest
from support import ROOT, needs

from kernelsweep.planning.algorithms import Algorithm
from kernelsweep.plugin import Problem

STEPS_H, TRANSFER_H = "kernels/_mpm/steps.h", "kernels/_mpm/transfer.h"
SHARED = Algorithm(ROOT / "kernels" / "_mpm")


@pytest.fixture(params=[2, 3])
def spec(request):
    return Algorithm(ROOT / "kernels" / f"mpm{request.param}d").spec


@pytest.fixture
def model():
    return SHARED.load("model.py")


def measure_c(project, name, size):
    needs("cc")
    grid = (
        f"studies=[speedup] algorithms=[{name}] sizes.{name}=[{size}] backends=[c] timing=[kernel] cores=[1]"
    )
    (shard,) = project.measure(grid)
    return shard


def test_a_lone_particle_falls_freely(spec, model):
    dim = spec.scene(Problem(32)).dim
    state = np.zeros((1, dim + 1, dim + 1))
    state[0, -1] = [*[16.3] * dim, 1]
    state[0, 0, -1] = 0.1
    expected, steps = state.copy(), model.STEPS
    expected[0, 1, -1] = -model.GRAVITY * steps
    expected[0, -1, :2] += [0.1 * steps, -model.GRAVITY * steps * (steps + 1) / 2]
    after = spec.reference(Problem(32), {"before": state})["after"].values
    np.testing.assert_allclose(after, expected, atol=1e-13)


def test_a_step_keeps_a_linear_flow_and_pressure_expands_it(model):
    gradient, squeeze = np.array([[0.01, 0.02], [-0.03, 0.04]]), 0.1
    state = np.zeros((3, 3, 1))
    state[:2, :2, 0], state[2, :, 0] = gradient, [10.2, 9.9, 1 - squeeze]
    after = model.Patch(state).step(side=32)[..., 0]
    expected = gradient + model.STIFFNESS * squeeze * np.eye(2)
    np.testing.assert_allclose(after[:2, :2], expected, atol=1e-13)
    assert after[2, 2] == pytest.approx((1 - squeeze) * (1 + expected.trace()))


def test_walls_stop_only_outward_motion(model):
    state = np.zeros((3, 3, 4))
    state[2] = [[1, 1, 30, 30], [5, 10, 15, 20], [1, 1, 1, 1]]
    state[0, 2] = [-0.1, 0.1, -0.1, 0.1]
    np.testing.assert_allclose(model.Patch(state).step(side=32)[0, 2], [0, 0.1, -0.1, 0], atol=1e-13)


def test_the_reference_in_c_agrees_with_numpy(spec, monkeypatch):
    needs("cc")
    reference, problem = SHARED.load("reference.py"), Problem(21, width=64)
    scene, before = spec.scene(problem), spec.inputs(problem)["before"]
    in_numpy = reference.stepped(scene, before)
    monkeypatch.setattr(reference, "MOST_IN_NUMPY", 0)
    with monkeypatch.context() as patch:
        patch.setattr(reference, "Patch", None)
        np.testing.assert_allclose(reference.stepped(scene, before), in_numpy, rtol=0, atol=1e-13)
    monkeypatch.setenv("CC", "no-such-compiler")
    np.testing.assert_array_equal(reference.stepped(scene, before), in_numpy)


@pytest.mark.parametrize(("name", "side", "corner"), [("mpm2d", 300, (144, 56)), ("mpm3d", 52, (24, 8, 32))])
def test_one_interior_tile_without_gravity_is_wrong(judge, model, name, side, corner):
    """In the last step alone, where it matters least."""
    spec, problem = Algorithm(ROOT / "kernels" / name).spec, Problem(side)
    inputs = spec.inputs(problem)
    after = spec.reference(problem, inputs)["after"].values
    inside = (after[:, -1, :-1] // model.TILE * model.TILE == corner).all(axis=1)
    after[inside, 1, -1] += model.GRAVITY
    after[inside, -1, 1] += model.GRAVITY
    assert f"after[{inside.argmax()}, 1, " in judge(spec, problem, inputs, after=after).reason


@pytest.mark.parametrize(
    ("name", "file", "right", "bug"),
    [
        (
            "mpm2d",
            TRANSFER_H,
            "states[i].velocity = column(from, DIM)",
            "states[i].velocity = column(from, first + i ? DIM : 0)",
        ),
        ("mpm2d", STEPS_H, ", grid[node] = (quad){0};", ";"),
        ("mpm3d", STEPS_H, "at[axis] >= SIDE - WALL", "at[axis] > SIDE - WALL"),
    ],
    ids=["one velocity misread", "grid never cleared", "far wall off by one"],
)
@pytest.mark.slow
def test_a_bug_ends_wrong(project, name, file, right, bug):
    project.edit(file, right, bug)
    assert measure_c(project, name, 24)["status"] == "wrong"


@pytest.mark.slow
def test_one_particle_dropped_among_many_is_wrong(project):
    spec, problem = Algorithm(ROOT / "kernels" / "mpm2d").spec, Problem(512)
    state = spec.inputs(problem)["before"]
    middle = state[:, -1, :2].mean(axis=0)
    central = state[np.abs(state[:, -1, :2] - middle).max(axis=1) < 5]
    x, y = (float(value).hex() for value in central[central[:, 0, -1].argmax(), -1, :2])
    project.edit(
        TRANSFER_H, "i++) scatter_one(", f"i++) if (places[i][0] != {x} || places[i][1] != {y}) scatter_one("
    )
    assert measure_c(project, "mpm2d", problem.size)["status"] == "wrong"


@pytest.mark.parametrize(
    ("backends", "probe"),
    [("taichi_vulkan", "vulkan"), pytest.param("cuda,taichi_cuda", "cuda", marks=pytest.mark.gpu)],
)
@pytest.mark.slow
def test_bricks_with_more_particles_than_a_batch_lose_none(project, backends, probe):
    needs("taichi", probe)
    project.edit("kernels/_mpm/steps.py", "_BLOCK_SHARE = 0.4", "_BLOCK_SHARE = 0.3")  # nine to a cell
    grid = f"studies=[speedup] algorithms=[mpm3d] sizes.mpm3d=[32] backends=[{backends}] timing=[kernel]"
    shards = project.measure(f"{grid} search=none", "tuned")
    assert [shard["status"] for shard in shards] == ["ok"] * len(backends.split(","))
