import io

import numpy as np
import pytest
from PIL import Image
from support import ROOT, needs

from kernelsweep.plugin import Problem
from kernelsweep.suite.algorithms import Algorithm

PATHTRACE = Algorithm(ROOT / "kernels" / "pathtrace")
spec, scene, tracer = (PATHTRACE.load(f"{name}.py") for name in ("spec", "scene", "tracer"))


def measure_c(project, samples):
    needs("cc")
    grid = "studies=[speedup] algorithms=[pathtrace] backends=[c] timing=[kernel] cores=[1]"
    (shard,) = project.measure(f"{grid} sizes.pathtrace=[{samples}] sampling.min_samples=3")
    return shard


def test_the_flop_model_has_the_scenes_mean_path_length():
    pixels = np.random.default_rng(0).integers(scene.PIXELS, size=40_000)
    _, segments = tracer.trace(spec.inputs(Problem(1)), pixels, np.zeros_like(pixels))
    assert segments / len(pixels) == pytest.approx(spec.SEGMENTS_PER_PATH, rel=0.01)


def test_diffuse_bounces_follow_lamberts_cosine():
    rays = 50_000
    up, counters = np.tile([[0.0], [1.0], [0.0]], rays), np.arange(rays, dtype=np.uint32)
    direction, _ = tracer.scatter(np.full(rays, scene.DIFFUSE), -up, up, np.ones(rays), counters)
    direction /= np.linalg.norm(direction, axis=0)
    np.testing.assert_allclose(direction.mean(axis=1), [0, 2 / 3, 0], atol=0.01)


@pytest.mark.parametrize(
    ("side", "sine_in", "sine_out", "reflected_share"),
    [(1, 0.3, 0.2, 0.04), (-1, 0.2, 0.3, 0.04), (-1, 0.7, np.nan, 1)],
    ids=["entering", "leaving", "total reflection"],
)
def test_glass_follows_snell_and_fresnel(side, sine_in, sine_out, reflected_share):
    rays = 20_000
    up, incoming = (
        np.tile([[0.0], [1.0], [0.0]], rays),
        np.tile([[sine_in], [-np.sqrt(1 - sine_in**2)], [0]], rays),
    )
    counters = np.arange(rays, dtype=np.uint32)
    direction, sides = tracer.scatter(np.full(rays, scene.GLASS), incoming, up, np.full(rays, side), counters)
    reflected = sides == side
    assert reflected.mean() == pytest.approx(reflected_share, abs=0.005)
    assert ((direction[1] > 0) == reflected).all()
    sines = direction[0] / np.linalg.norm(direction, axis=0)
    np.testing.assert_allclose(sines, np.where(reflected, sine_in, sine_out))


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
def test_a_bug_ends_wrong(project, right, bug):
    project.edit("kernels/pathtrace/cpu.c", right, bug)
    assert measure_c(project, 4)["status"] == "wrong"
