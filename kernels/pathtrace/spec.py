"""Path tracing of the Cornell box in scene.py. The size counts samples a pixel.

The image is (3, pixels) of linear light, row by row from the top. tracer.py defines the work.
"""

import io
from collections.abc import Iterator
from functools import cache

import numpy as np

from kernelsweep.plugin import Arrays, Check, Cost, Expected, Problem, ceil_div, edge_subset, in_chunks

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

_CHECKED_PATHS = 1 << 16
_PATHS_PER_CHUNK = 1 << 13
# The chance, in units of eps, that rounding sends a path to another surface: each segment's end is off by
# a few eps, each sphere on the way magnifies that about tenfold, and edges lie about a unit apart.
_STRAY_CHANCE = 1000
_BRIGHTEST_PATH = scene.LAMP_GLOW + scene.SEGMENTS * scene.GLOW


def inputs(problem: Problem) -> Arrays:
    return {
        "spheres": scene.SPHERES.astype(problem.dtype),
        "colours": scene.COLOURS.astype(problem.dtype),
        "finishes": scene.FINISHES,
    }


def outputs(problem: Problem) -> dict[str, tuple[int, ...]]:
    return {"image": (3, scene.PIXELS)}


def defines(problem: Problem) -> dict[str, float]:
    return scene.DEFINES


def _rounding(problem: Problem) -> float:
    """A pixel's relative error. A path's light is products of albedos, whatever its exact points are."""
    return problem.eps * (2 * scene.SEGMENTS + problem.size)


def _most_strays(problem: Problem, paths: int) -> int:
    """A Poisson count's upper limit, which is 0 where even one stray is beyond belief."""
    mean = _STRAY_CHANCE * problem.eps * paths
    return 0 if mean < 1e-6 else int(mean + 5 * np.sqrt(mean) + 2)


@cache
def _traced(samples: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The checked pixels, and their light."""
    arrays = inputs(Problem(samples, width))
    pixels = edge_subset(scene.PIXELS, ceil_div(_CHECKED_PATHS, samples))
    parts = in_chunks(
        lambda part: tracer.render(arrays, pixels[part], samples),
        len(pixels),
        chunk=ceil_div(_PATHS_PER_CHUNK, samples),
    )
    return pixels, np.concatenate(parts, axis=1)


def reference(problem: Problem, inputs: Arrays) -> dict[str, Expected]:
    """Any one pixel may hold a few stray paths. `invariants` demands that nearly all hold none."""
    pixels, light = _traced(problem.size, problem.width)
    strays = _most_strays(problem, problem.size) * _BRIGHTEST_PATH / problem.size
    return {"image": Expected(light, _rounding(problem) * light + strays, at=np.s_[:, pixels])}


def invariants(problem: Problem, inputs: Arrays, outputs: Arrays) -> Iterator[Check]:
    image, rounding = outputs["image"], _rounding(problem)
    pixels, light = _traced(problem.size, problem.width)
    differing = int((~np.isclose(image[:, pixels], light, rtol=rounding, atol=0)).any(axis=0).sum())
    allowed = min(_most_strays(problem, problem.size * len(pixels)), len(pixels) // 2)
    reason = f"{differing} of {len(pixels)} checked pixels differ from the reference"
    yield Check(differing <= allowed, 0.0, f"{reason}; rounding explains {allowed}")

    possible = (image >= scene.GLOW * (1 - rounding)) & (image <= _BRIGHTEST_PATH)
    reason = f"pixel {possible.all(axis=0).argmin()} is darker or brighter than any path"
    yield Check(bool(possible.all()), 0.0, reason)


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
