"""Our scenes: what each draws, and the float64 frame that must come of it. Colours run from 0 to 1."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kernelsweep.studies.render.mesh import Mesh, whole_frame

LEVEL = 1 / 255
# OpenGL may store either of the two nearest levels; float32 arithmetic adds well under a quarter.
_STORED = 1.25 * LEVEL
# Hardware may round each of a bilinear filter's two blends to 8 bits, and a mipmap level as well.
_FILTER_ROUNDINGS = {"nearest": 0, "linear": 2, "mipmap": 3}
_TEXTURE_SIDE = 1024
_LIGHT, _PAINT = np.array([-0.48, 0.6, 0.64]), np.array([0.2, 0.5, 0.8])
_BANDS, _NEAR_A_BAND_EDGE = 4, 1e-3
_STEPS = 6


@dataclass(frozen=True)
class Scene:
    name: str
    shader: str
    vertices: np.ndarray
    reference: np.ndarray
    tolerance: Any = _STORED
    macros: dict[str, Any] = field(default_factory=dict)
    uniforms: dict[str, Any] = field(default_factory=dict)
    picture: np.ndarray | None = None
    filter: str = "nearest"
    streamed: bool = False


def _listed(numbers: Iterable[float]) -> str:
    return ", ".join(str(float(number)) for number in numbers)


def _picture(height: int, width: int) -> np.ndarray:
    """8-bit tiles under strong noise, so that neighbouring texels differ by far more than a tolerance."""
    random, tile = np.random.default_rng(0), 64
    tiles = random.integers(0, 128, (height // tile + 1, width // tile + 1, 3), np.uint8)
    noise = random.integers(0, 128, (height, width, 3), np.uint8)
    return tiles.repeat(tile, axis=0).repeat(tile, axis=1)[:height, :width] + noise


def _geometry(mesh: Mesh) -> Iterator[Scene]:
    fine = replace(mesh, step=4)
    colours = _picture(*fine.corners().shape[:2]) * LEVEL
    static = Scene("static", "geometry", fine.vertices(colours), fine.interpolate(colours))
    yield static
    yield replace(static, name="streamed", streamed=True)


def _sampled(texels: np.ndarray, mesh: Mesh, spacing: int, first: int, weight: float) -> np.ndarray:
    """Pixel i blends texel `spacing` i + `first` with `weight` of the next, along both axes."""
    for axis, count in enumerate((mesh.height, mesh.width)):
        at = spacing * np.arange(count) + first
        near, far = (texels.take(index, axis, mode="wrap") for index in (at, at + 1))
        texels = near + weight * (far - near)
    return texels


def _texture(mesh: Mesh) -> Iterator[Scene]:
    picture, half = _picture(_TEXTURE_SIDE, _TEXTURE_SIDE), _TEXTURE_SIDE // 2
    full = picture * LEVEL
    halved = full.reshape(half, 2, half, 2, 3).mean(axis=(1, 3))
    for name, texels, sampling in (
        ("nearest", full, (2, 1, 0.0)),
        ("linear", full, (2, 0, 0.75)),
        ("mipmap", halved, (1, 0, 0.125)),
    ):
        reference, tolerance = _sampled(texels, mesh, *sampling), _STORED + _FILTER_ROUNDINGS[name] * LEVEL
        macros = {"SIDE": _TEXTURE_SIDE}
        yield Scene(
            name, "texture", whole_frame(), reference, tolerance, macros, picture=picture, filter=name
        )


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]


def _painted(diffuse: np.ndarray, highlight: np.ndarray | float = 0.0) -> np.ndarray:
    return (0.2 + 0.8 * diffuse)[..., None] * _PAINT + 0.5 * np.asarray(highlight)[..., None]


def _shading(mesh: Mesh) -> Iterator[Scene]:
    phases = mesh.corners() * 2 * np.pi * (5, 3)
    at_corners = _unit(np.dstack([1.2 * np.sin(phases), np.ones(phases.shape[:2])]))
    normals, vertices = _unit(mesh.interpolate(at_corners)), mesh.vertices(at_corners)
    facing = normals @ _LIGHT
    diffuse = np.maximum(facing, 0)

    def scene(name: str, reference: np.ndarray, tolerance: Any = _STORED) -> Scene:
        macros = {name.upper(): 1, "LIGHT": _listed(_LIGHT), "PAINT": _listed(_PAINT), "BANDS": _BANDS}
        return Scene(name, "shading", vertices, reference, tolerance, macros)

    yield scene("gouraud", mesh.interpolate(_painted(np.maximum(at_corners @ _LIGHT, 0))))
    halfway = _unit(np.add(_LIGHT, (0, 0, 1)))
    yield scene("blinn_phong", _painted(diffuse, np.maximum(normals @ halfway, 0) ** 32))
    yield scene("phong", _painted(diffuse, np.maximum(2 * facing * normals[..., 2] - _LIGHT[2], 0) ** 16))
    # Rounding may put a pixel on either side of the edge between two bands.
    bands = diffuse * _BANDS
    on_edge = (np.abs(bands - np.round(bands)) < _NEAR_A_BAND_EDGE) & (bands > 0.5)
    one_band = on_edge[..., None] * _PAINT * 0.8 / _BANDS
    yield scene("cel", _painted(np.floor(bands) / _BANDS), _STORED + one_band)


def _convolution(mesh: Mesh) -> Iterator[Scene]:
    edges = np.array([[-1, -1, -1], [-1, 8, -1], [-1, -1, -1]])
    for name, taps, divisor, bias in (
        ("edges_3x3", edges, 8, 0.5),
        ("blur_5x5", np.ones((5, 5), int), 25, 0.0),
    ):
        side = len(taps)
        picture = _picture(mesh.height + side - 1, mesh.width + side - 1)
        sums = np.zeros((mesh.height, mesh.width, 3), np.int16)
        for (y, x), tap in np.ndenumerate(taps):
            sums += np.int16(tap) * picture[y : y + mesh.height, x : x + mesh.width]
        macros = {"SIDE": side, "WEIGHTS": _listed(taps.ravel() / divisor), "BIAS": bias}
        reference = bias + sums * (LEVEL / divisor)
        yield Scene(name, "convolution", whole_frame(), reference, macros=macros, picture=picture)


_TURNS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "BRANCH": lambda v: 1.9 * np.minimum(v, 1 - v),
    "ROOTS": lambda v: 1 - 1.6 * (np.sqrt((v - 0.5) ** 2 + 0.01) - 0.1) * np.sqrt(1 + v),
    "LOGISTIC": lambda v: 3.7 * v * (1 - v),
}


def _iterated(name: str, mesh: Mesh, turn: str, *, per_vertex: bool = False) -> Scene:
    x, y = np.moveaxis(mesh.corners() if per_vertex else mesh.pixels(), -1, 0)
    v = 0.1 + 1.6 * ((x - 0.5) ** 2 + (y - 0.5) ** 2)
    for _ in range(_STEPS):
        v = _TURNS[turn](v)
    colours = np.dstack([v, 0.2 + 0.6 * y, 1 - v])
    macros = {turn: 1, "STEPS": _STEPS, "WRITTEN_OUT": "v = turn(v); " * _STEPS}
    macros["FRAME"] = _listed((mesh.width, mesh.height))
    if per_vertex:
        vertices = mesh.vertices(np.zeros_like(colours))
        return Scene(
            name, "iteration", vertices, mesh.interpolate(colours), macros=macros | {"PER_VERTEX": 1}
        )
    return Scene(name, "iteration", whole_frame(), colours, macros=macros)


def _conditionals(mesh: Mesh) -> Iterator[Scene]:
    yield _iterated("fragment", mesh, "BRANCH")
    yield _iterated("vertex", mesh, "BRANCH", per_vertex=True)


def _function(mesh: Mesh) -> Iterator[Scene]:
    yield _iterated("polynomial", mesh, "LOGISTIC")
    yield _iterated("square_roots", mesh, "ROOTS")


def _loop(mesh: Mesh) -> Iterator[Scene]:
    plain = _iterated("written_out", mesh, "ROOTS")
    yield plain
    yield replace(plain, name="constant_bound", macros=plain.macros | {"CONSTANT_LOOP": 1})
    yield replace(
        plain, name="uniform_bound", macros=plain.macros | {"UNIFORM_LOOP": 1}, uniforms={"steps": _STEPS}
    )


SCENES: dict[str, Callable[[Mesh], Iterator[Scene]]] = {
    "geometry": _geometry,
    "texture": _texture,
    "shading": _shading,
    "convolution": _convolution,
    "conditionals": _conditionals,
    "function": _function,
    "loop": _loop,
}
