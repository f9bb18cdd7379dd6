import io

import numpy as np
import pytest
from PIL import Image
from support import ROOT, needs

from kernelsweep.planning.algorithms import Algorithm
from kernelsweep.plugin import Expected, Problem, Skip, compare

PATHTRACE = Algorithm(ROOT / "kernels" / "pathtrace")
spec, scene, tracer = (PATHTRACE.load(f"{name}.py") for name in ("spec", "scene", "tracer"))


def measure_c(project, samples):
    needs("cc")
    grid = "studies=[speedup] algorithms=[pathtrace] backends=[c] timing=[kernel] cores=[1]"
    (shard,) = project.measure(f"{grid} sizes.pathtrace=[{samples}] sampling.min_samples=3")
    return shard


def bounced(finish, incoming, side):
    """The directions and sides after a floor of this finish, for rays with consecutive counters."""
    count = incoming.shape[1]
    up, zeros = np.tile([[0.0], [1.0], [0.0]], count), np.zeros(count)
    rays = tracer.Rays(0 * up, incoming, zeros + side, zeros.copy(), zeros, zeros > 0)
    tracer.bounce(rays, np.full(count, finish), up, zeros, np.arange(count, dtype=np.uint32), 1e-6)
    return rays.direction, rays.side


@pytest.mark.parametrize("seed", [0, 1])
def test_the_reference_in_c_agrees_with_numpy(seed):
    needs("cc")
    problem, pixels = Problem(2, seed=seed), np.arange(0, scene.PIXELS, 29)
    inputs = spec.inputs(problem)
    in_numpy = spec.render_in_numpy(problem, inputs, pixels)
    np.testing.assert_allclose(spec.render_in_c(problem, inputs)[..., pixels], in_numpy, rtol=1e-13)
    assert 0 < in_numpy[1].any(axis=0).mean() < 0.05


def test_without_a_compiler_numpy_traces_every_pixel_or_says_why_not(no_compiler):
    inputs = spec.inputs(Problem(1))
    assert spec.reference(Problem(1), inputs)["image"].values.shape == (3, scene.PIXELS)
    with pytest.raises(Skip, match="C compiler"):
        spec.reference(Problem(256), inputs)


@pytest.mark.parametrize("samples", [1, 256])
@pytest.mark.parametrize(
    ("top", "left", "rows", "columns"),
    [(200, 296, 8, 8), (352, 184, 8, 8), (384, 352, 8, 8), (301, 100, 1, 64)],
    ids=["a tile of wall", "of mirror", "of glass", "a band"],
)
def test_a_wrong_part_of_the_image_shows_in_spite_of_paths_in_doubt(samples, top, left, rows, columns):
    problem = Problem(samples)
    inputs = spec.inputs(problem)
    pixels = np.add.outer(scene.SIDE * np.arange(top, top + rows), np.arange(left, left + columns)).ravel()
    light, in_doubt = spec.render_in_numpy(problem, inputs, pixels)
    expected = Expected(light, spec.tolerance(problem, inputs, light, in_doubt))
    assert compare("image", light.astype(np.float32), expected).passed
    next_row = spec.render_in_numpy(problem, inputs, pixels + scene.SIDE)[0]
    assert not compare("image", next_row, expected).passed
    assert not compare("image", 0.9 * light, expected).passed


def test_the_flop_model_has_the_scenes_mean_path_length():
    pixels = np.random.default_rng(0).integers(scene.PIXELS, size=40_000)
    _, segments = tracer.trace(spec.inputs(Problem(1)), pixels, np.zeros_like(pixels), 1e-6)
    assert segments / len(pixels) == pytest.approx(spec.SEGMENTS_PER_PATH, rel=0.01)


def test_diffuse_bounces_follow_lamberts_cosine():
    direction, _ = bounced(scene.DIFFUSE, np.tile([[0.0], [-1.0], [0.0]], 50_000), side=1)
    np.testing.assert_allclose(direction.mean(axis=1), [0, 2 / 3, 0], atol=0.01)


@pytest.mark.parametrize(
    ("side", "sine_in", "sine_out", "reflected_share"),
    [(1, 0.3, 0.2, 0.04), (-1, 0.2, 0.3, 0.04), (-1, 0.7, np.nan, 1)],
    ids=["entering", "leaving", "total reflection"],
)
def test_glass_follows_snell_and_fresnel(side, sine_in, sine_out, reflected_share):
    incoming = np.tile([[sine_in], [-np.sqrt(1 - sine_in**2)], [0]], 20_000)
    direction, sides = bounced(scene.GLASS, incoming, side)
    reflected = sides == side
    assert reflected.mean() == pytest.approx(reflected_share, abs=0.005)
    assert ((direction[1] > 0) == reflected).all()
    sines = direction[0] / np.linalg.norm(direction, axis=0)
    np.testing.assert_allclose(sines, np.where(reflected, sine_in, sine_out))


@pytest.mark.slow
def test_the_saved_picture_has_the_lamp_above_red_on_the_left_and_green_on_the_right(project):
    shard = measure_c(project, 4)
    assert shard["status"] == "ok"
    picture = np.asarray(Image.open(io.BytesIO(dict(shard["artifacts"])["pathtrace.png"])).convert("RGB"))
    assert picture.shape == (scene.SIDE // 2, scene.SIDE // 2, 3)
    assert (picture[28:40, 110:145] > 245).all()
    assert picture[75:150, :25].mean(axis=(0, 1)).argmax() == 0
    assert picture[75:150, -25:].mean(axis=(0, 1)).argmax() == 1


@pytest.mark.parametrize(
    ("right", "bug"),
    [
        ("last_step = samples * COUNTERS", "last_step = (samples - 1) * COUNTERS"),
        ("pick(outside, cos_in, cos_out * (real)GLASS_INDEX)", "cos_in"),
        ("EACH(k, 3) image[", "if (pixels[g][lane] != 100001) EACH(k, 3) image["),
    ],
    ids=["a sample dropped", "the wrong angle for reflection inside glass", "a pixel never stored"],
)
@pytest.mark.slow
def test_a_bug_ends_wrong(project, right, bug):
    project.edit("kernels/pathtrace/cpu.c", right, bug)
    assert measure_c(project, 4)["status"] == "wrong"
