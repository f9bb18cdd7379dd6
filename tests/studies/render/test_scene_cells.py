"""Our own scenes, on whatever EGL renderers this machine has."""

import io

import numpy as np
import pytest
from PIL import Image
from support import needs

from kernelsweep.studies.render.cells import FAMILIES
from kernelsweep.studies.render.frames import check_frame
from kernelsweep.studies.render.mesh import Mesh
from kernelsweep.studies.render.scenes import SCENES

QUICK = (
    f"studies=[render] render.tests=[{','.join(FAMILIES)}] render.frame_width=136 render.frame_height=72 "
    "sampling.budget_s=0.005"
)


def assert_all_drawn(shards):
    assert {shard["algorithm"] for shard in shards} == set(FAMILIES)
    for shard in shards:
        assert shard["status"] == "ok", shard["reason"]
        assert shard["device"].endswith("(software)") or "llvmpipe" not in shard["device"]
        for scene in shard["details"]["series"]:
            thumbnail = Image.open(io.BytesIO(shard["artifacts"][f"{scene['case']}.png"]))
            assert scene["samples_s"] and thumbnail.size == (136, 72)


@pytest.mark.slow
def test_every_scene_matches_its_reference_and_leaves_a_thumbnail(project):
    needs("egl")
    assert_all_drawn(project.measure(QUICK))


@pytest.mark.gpu(alone=True)
def test_every_scene_on_the_gpu_alone(project):
    needs("egl")
    shards = project.measure(f"{QUICK} backends=[cuda]")
    assert_all_drawn(shards)
    assert not any("software" in shard["device"] for shard in shards)


@pytest.mark.slow
def test_a_scene_that_does_less_is_wrong(project, sabotage):
    needs("egl")
    sabotage("render/frames.py", "buffer.write(scene.vertices)", "buffer.write(scene.vertices[:-3])")
    sabotage("render/frames.py", "moderngl.LINEAR_MIPMAP_LINEAR", "moderngl.LINEAR")
    sabotage("render/shading.glsl", "shade(normalize(blended))", "shade(blended)")
    sabotage("render/convolution.glsl", "int x = 0;", "int x = int(y == 4);")
    sabotage("render/iteration.glsl", "k < steps", "k < steps - 1")
    shards = project.measure(f"{QUICK} render.tests=[geometry,texture,shading,convolution,loop]")
    assert {shard["status"] for shard in shards} == {"wrong"}
    assert {name for shard in shards for name in shard["artifacts"]} == {
        f"{scene}.png" for scene in ("streamed", "mipmap", "blinn_phong", "blur_5x5", "uniform_bound")
    }


@pytest.mark.parametrize("family", FAMILIES)
def test_one_undrawn_pixel_fails_the_check(family):
    for scene in SCENES[family](Mesh(64, 64)):
        frame = np.round(scene.reference.clip(0, 1) * 255).astype(np.uint8)
        assert check_frame(scene, frame).passed
        frame[-1, -1] = (255, 0, 255)
        assert not check_frame(scene, frame).passed
