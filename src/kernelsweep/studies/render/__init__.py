"""Frame times without a monitor: our own checked scenes through EGL, and glmark2 where it is installed."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from kernelsweep.cell import Cell
from kernelsweep.planning.grid import Grid, Request
from kernelsweep.planning.schema import Count, Section, Values, one_of

FAMILIES = ("geometry", "texture", "shading", "convolution", "conditionals", "function", "loop")
GLMARK2 = "glmark2"
_GLMARK2_PIXELS = 800 * 600

# Meshes have a vertex on every eighth pixel at least.
_Side = Annotated[Count, Field(ge=64, le=8192, multiple_of=8)]


class Settings(Section):
    tests: Values[Annotated[str, one_of("render test", ["all", *FAMILIES, GLMARK2])]] = ["all"]  # noqa: RUF012
    frame_width: _Side = 1920
    frame_height: _Side = 1080
    glmark2_scene_s: Annotated[float, Field(ge=0.001, le=60)] = 0.3


def expand(grid: Grid) -> Iterator[Request]:
    settings: Settings = grid.config.render  # type: ignore[attr-defined]
    selected = [test for test in (*FAMILIES, GLMARK2) if {test, "all"} & set(settings.tests)]
    frame = {"frame_width": settings.frame_width, "frame_height": settings.frame_height}
    pixels = settings.frame_width * settings.frame_height
    for test in selected:
        if test == GLMARK2:
            yield Request(
                cell=Cell(study="render", algorithm=test, backend=GLMARK2, size=_GLMARK2_PIXELS),
                runner=f"{__name__}.glmark2:measure",
                device=GLMARK2,
                code=("studies/render/glmark2.py", "importers/glmark2_*.py", "studies/_series.py"),
                options={"scene_s": settings.glmark2_scene_s},
            )
            continue
        # Without a renderer, the family still gets a row that says why it was skipped.
        for renderer in grid.machine["egl"].details.get("renderers", [""]):
            yield Request(
                cell=Cell(study="render", algorithm=test, backend="egl", size=pixels, params=frame),
                runner=f"{__name__}.frames:measure",
                device="egl",
                device_name=renderer,
                needs=("numpy",),
                code=(
                    "studies/render/frames.py",
                    "studies/render/mesh.py",
                    "studies/render/scenes.py",
                    "studies/render/*.glsl",
                    "studies/_series.py",
                ),
            )
