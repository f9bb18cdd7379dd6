"""The render study's settings and cells."""

from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import Field

from kernelsweep.core.cell import Cell
from kernelsweep.core.request import Request
from kernelsweep.planning.grid import Grid
from kernelsweep.planning.schema import Count, Section, Values, one_of
from kernelsweep.studies.render.probes import is_software
from kernelsweep.studies.shared.planning import chosen_devices

FAMILIES = ("geometry", "texture", "shading", "convolution", "conditionals", "function", "loop")
GLMARK2, VKMARK, OURS = "glmark2", "vkmark", "kernelsweep"
_GLMARK2_PIXELS = 800 * 600

# Meshes have a vertex on every eighth pixel at least.
_Side = Annotated[Count, Field(ge=64, le=8192, multiple_of=8)]


class Settings(Section):
    tests: Values[Annotated[str, one_of("render test", ["all", *FAMILIES, GLMARK2])]] = ["all"]  # noqa: RUF012
    frame_width: _Side = 1920
    frame_height: _Side = 1080
    glmark2_scene_s: Annotated[float, Field(ge=0.001, le=60)] = 0.3
    glmark2_validate: bool = True


def _renderers(grid: Grid, names: Iterable[str]) -> dict[str, str]:
    return chosen_devices(grid, {name: is_software(name) for name in names})


def _scene_requests(grid: Grid, settings: Settings, family: str) -> Iterator[Request]:
    frame = {"frame_width": settings.frame_width, "frame_height": settings.frame_height}
    pixels = settings.frame_width * settings.frame_height
    for renderer, skip in _renderers(grid, grid.machine["egl"].details.get("renderers", [])).items():
        yield Request(
            cell=Cell(study="render", algorithm=family, backend="egl", size=pixels, params=frame),
            runner=f"{__package__}.frames:measure",
            device="egl",
            device_name=renderer,
            needs=("numpy",),
            skip=skip,
        )


def _glmark2_request(grid: Grid, settings: Settings) -> Request:
    (skip,) = _renderers(grid, [grid.machine[GLMARK2].name]).values()
    return Request(
        cell=Cell(study="render", algorithm=GLMARK2, backend=GLMARK2, size=_GLMARK2_PIXELS),
        runner=f"{__package__}.glmark2:measure",
        device=GLMARK2,
        options={"scene_s": settings.glmark2_scene_s, "validate": settings.glmark2_validate},
        skip=skip,
    )


def expand(grid: Grid) -> Iterator[Request]:
    settings: Settings = grid.settings("render")
    for family in FAMILIES:
        if {family, "all"} & set(settings.tests):
            yield from _scene_requests(grid, settings, family)
    if {GLMARK2, "all"} & set(settings.tests):
        yield _glmark2_request(grid, settings)
