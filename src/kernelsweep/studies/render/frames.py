"""Draws one family of scenes off screen through EGL, checks the frames and times them."""

import io
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import moderngl
import numpy as np
from PIL import Image

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import Skip
from kernelsweep.measure.check import Check, Expected, compare
from kernelsweep.measure.conditions import watch_gpus
from kernelsweep.measure.pinning import NewThreads, bind_threads
from kernelsweep.measure.sampling import Sampling, collect
from kernelsweep.measure.timers import host_timer
from kernelsweep.studies.render.mesh import Mesh
from kernelsweep.studies.render.probes import egl_context, is_software, renderer_name
from kernelsweep.studies.render.scenes import LEVEL, SCENES, Scene
from kernelsweep.studies.shared.series import Series, checked_bundle, wrong

_POISON = (1.0, 0.0, 1.0, 1.0)  # no scene draws magenta
_THUMBNAIL = (192, 192)
_FILTERS = {
    "nearest": (moderngl.NEAREST, moderngl.NEAREST),
    "linear": (moderngl.LINEAR, moderngl.LINEAR),
    "mipmap": (moderngl.LINEAR_MIPMAP_LINEAR, moderngl.LINEAR),
}


def shader_source(scene: Scene, stage: str) -> str:
    defines = [f"#define {name} {value}" for name, value in {stage: 1, **scene.macros}.items()]
    files = [Path(__file__).with_name(f"{name}.glsl").read_text() for name in (scene.shader, "stages")]
    return "\n".join(["#version 330 core", *defines, *files])


class Canvas:
    def __init__(self, context: Any, width: int, height: int) -> None:
        self._context, self._size = context, (width, height)
        self._target = context.framebuffer(context.renderbuffer(self._size))
        self._target.use()

    def clear(self) -> None:
        self._target.clear(*_POISON)

    def prepare(self, scene: Scene) -> Callable[[], None]:
        """The call that draws one frame of the scene."""
        context = self._context
        program = context.program(
            shader_source(scene, "VERTEX_STAGE"), shader_source(scene, "FRAGMENT_STAGE")
        )
        for name, value in scene.uniforms.items():
            program[name] = value
        if scene.picture is not None:
            rgba = np.dstack([scene.picture, np.full(scene.picture.shape[:2], 255, np.uint8)])
            texture = context.texture(rgba.shape[1::-1], 4, rgba)
            if scene.filter == "mipmap":
                texture.build_mipmaps()
            texture.filter = _FILTERS[scene.filter]
            texture.use()
        # A streamed buffer starts as zeros, so a frame is right only if its upload arrived.
        first = np.zeros_like(scene.vertices) if scene.streamed else scene.vertices
        buffer = context.buffer(first, dynamic=scene.streamed)
        # The linker drops an input that the scene does not use.
        layout = ("2f 3f", "place", "value") if program.get("value", None) else ("2f 12x", "place")
        triangles = context.vertex_array(program, [(buffer, *layout)])

        def draw() -> None:
            self.clear()
            if scene.streamed:
                buffer.write(scene.vertices)
            triangles.render(moderngl.TRIANGLES)

        return draw

    def read(self) -> np.ndarray:
        rgba = np.frombuffer(self._target.read(components=4), np.uint8)
        return rgba.reshape(*self._size[::-1], 4)[..., :3]


def check_frame(scene: Scene, frame: np.ndarray) -> Check:
    return compare(
        f"{scene.name} frame", frame * LEVEL, Expected(scene.reference.clip(0, 1), scene.tolerance)
    )


def _thumbnail(frame: np.ndarray) -> bytes:
    image, file = Image.fromarray(frame[::-1]), io.BytesIO()
    image.thumbnail(_THUMBNAIL)
    image.quantize(64).save(file, "PNG")  # a quarter of the bytes, in every archive
    return file.getvalue()


def measure(job: Job) -> Outcome:
    place = job.details["places"][job.device]
    if place["bus_id"]:  # its name alone would also stand for the other cards of its model
        watch_gpus(job.device, place["bus_id"])
    new_threads = NewThreads()
    context = egl_context(place["index"])
    if context is None or renderer_name(context.info["GL_RENDERER"]) != job.device:
        raise Skip(f"EGL no longer lists {job.device}", retry=True)
    if is_software(job.device):
        bind_threads(new_threads.oldest_first())
    mesh = Mesh(job.cell.params["frame_width"], job.cell.params["frame_height"])
    canvas, timed = Canvas(context, mesh.width, mesh.height), host_timer(context.finish)
    series, checks, thumbnails, compile_s = [], [], {}, 0.0
    for scene in SCENES[job.cell.algorithm](mesh):
        started = time.perf_counter()
        draw = canvas.prepare(scene)
        timed(draw)
        compile_s += time.perf_counter() - started
        frame = canvas.read()
        thumbnails[f"{scene.name}.png"] = _thumbnail(frame)
        checks.append(check_frame(scene, frame))
        if checks[-1].passed:
            series.append(Series(scene.name, collect(partial(timed, draw), Sampling(**job.sampling))))
            first, frame = frame, canvas.read()
            if not np.array_equal(frame, first):
                checks.append(check_frame(scene, frame))
        if not checks[-1].passed:
            return wrong(checks[-1], artifacts={f"{scene.name}.png": _thumbnail(frame)})
    return checked_bundle(
        series,
        series[-1],
        checks,
        timer="host",
        items=job.cell.size,
        compile_s=compile_s,
        empty_s=statistics.median(timed(canvas.clear) for _ in range(11)),
        artifacts=thumbnails,
    )
