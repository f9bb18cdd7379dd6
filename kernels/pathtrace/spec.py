"""Path tracing of the Cornell box in scene.py. The size counts samples a pixel.

The image is (3, pixels) of linear light, row by row from the top. tracer.py defines the work.
"""

import io
from pathlib import Path

import numpy as np

from kernelsweep.plugin import Arrays, Cost, Expected, Problem, Skip, ceil_div, in_chunks, run_in_c

from . import scene, tracer

TITLE = "Path tracer"
SIZE_UNIT = "samples a pixel"
ITEM_UNIT = "paths"
SIZES = {"smoke": [1], "default": [1, 2, 4], "paper": [32, 64, 128, 256]}
MIN_SIZE = 1
AWKWARD_SIZES = [1, 3]
# A segment meets three walls (12) and three spheres (51), moves and shades (21), scatters (16) and
# normalises (9). The mean length is the scene's own: a test holds it to the reference's count.
FLOPS_PER_SEGMENT = 109
SEGMENTS_PER_PATH = 4.86

_PATHS_PER_CHUNK = 1 << 13
_MOST_SAMPLES_IN_NUMPY = 32
# In eps, what one stage of a segment may add to the error of a point or a direction. A GPU's fast sine is
# off by 4, and its reciprocal square root by 2.
_STAGE_ROUNDING = 8
# The chance, in units of eps, that rounding does send a path to another surface: each segment's end is off by
# a few eps, each sphere on the way magnifies that, and edges lie about a unit apart.
_STRAY_CHANCE = 1000


def inputs(problem: Problem) -> Arrays:
    """Another seed shrinks the spheres, passes their finishes round, and changes every colour."""
    spheres, colours, finishes = scene.SPHERES.copy(), scene.COLOURS.copy(), scene.FINISHES.copy()
    spheres[:, 3] *= 0.95**problem.seed
    colours[:, :3] = np.roll(colours[:, :3], problem.seed, axis=1)
    colours[:, 3] *= 1 + problem.seed / 4
    finishes[scene.FIRST_SPHERE :] = np.roll(finishes[scene.FIRST_SPHERE :], problem.seed)
    return {
        "spheres": spheres.astype(problem.dtype),
        "colours": colours.astype(problem.dtype),
        "finishes": finishes,
    }


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"image": (3, scene.PIXELS)}


def defines(problem: Problem) -> dict[str, float]:
    return scene.DEFINES


def render_in_numpy(problem: Problem, inputs: Arrays, pixels: np.ndarray) -> np.ndarray:
    """(2, 3, pixels): the mean light, then the mean weight of the paths that rounding may send elsewhere."""
    parts = in_chunks(
        lambda part: tracer.render(inputs, pixels[part], problem.size, _STAGE_ROUNDING * problem.eps),
        len(pixels),
        chunk=ceil_div(_PATHS_PER_CHUNK, problem.size),
    )
    return np.concatenate(parts, axis=2)


def render_in_c(problem: Problem, inputs: Arrays) -> np.ndarray:
    image = np.zeros((2, 3, scene.PIXELS))
    arrays = [inputs["spheres"].astype(np.float64), inputs["colours"].astype(np.float64), inputs["finishes"]]
    macros = scene.DEFINES | {"SAMPLES": problem.size, "ROUNDING": _STAGE_ROUNDING * problem.eps}
    run_in_c(Path(__file__).with_name("reference.c"), "render", scene.PIXELS, arrays, image, macros, gpu=True)
    return image


def tolerance(problem: Problem, inputs: Arrays, light: np.ndarray, in_doubt: np.ndarray) -> np.ndarray:
    """A path's light is products of albedos, whatever its exact points are, unless it strays."""
    emission = inputs["colours"][:, 3].astype(np.float64)
    brightest_path = emission.max() + scene.SEGMENTS * emission[inputs["finishes"] != scene.ABSORBER].max()
    # Few of the paths in doubt stray: at most a Poisson count's upper limit in any pixel.
    mean = _STRAY_CHANCE * problem.eps * problem.size
    strays = np.minimum(in_doubt, int(mean + 5 * np.sqrt(mean) + 2) / problem.size)
    return problem.eps * (2 * scene.SEGMENTS + problem.size) * light + brightest_path * strays


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    try:
        light, in_doubt = render_in_c(problem, inputs)
    except Skip:
        if problem.size > _MOST_SAMPLES_IN_NUMPY:
            raise
        light, in_doubt = render_in_numpy(problem, inputs, np.arange(scene.PIXELS))
    return {"image": Expected(light, tolerance(problem, inputs, light, in_doubt))}


def artifacts(problem: Problem, outputs: Arrays) -> dict[str, bytes]:
    from PIL import Image  # the planner imports this file, and should stay quick

    levels = np.rint(255 * outputs["image"].clip(0, 1) ** (1 / 2.2)).astype(np.uint8)
    png = io.BytesIO()
    # Every shard keeps one, and noise does not compress: half the side and a palette take a ninth.
    Image.fromarray(levels.T.reshape(scene.SIDE, scene.SIDE, 3)).reduce(2).quantize().save(png, "PNG")
    return {"pathtrace.png": png.getvalue()}


def cost(problem: Problem) -> Cost:
    paths, length = problem.size * scene.PIXELS, 3 * scene.PIXELS * problem.itemsize
    flops = FLOPS_PER_SEGMENT * SEGMENTS_PER_PATH * paths
    return Cost(flops=flops, bytes=length, footprint=length, memory_bound=False, items=paths)
