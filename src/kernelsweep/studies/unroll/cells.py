"""The unroll study's settings and cells."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from kernelsweep.core.backend import Variant
from kernelsweep.core.errors import UserError
from kernelsweep.core.request import Request
from kernelsweep.planning.grid import Grid
from kernelsweep.planning.schema import Count, Section, Values, one_of
from kernelsweep.studies.shared.listed import Architecture, Backends, Size, excluded, listed_request, on_gpu

KERNELS = ("chain", "dot", "gemm", "convolution")
AXES = ("factor", "lanes", "tile", "fma")
_MOST_TRIPS = 1024
_GPU_LANES, _WARP = 4, 32


def _parse_factor(value: Any) -> int | str:
    text = str(value).strip().lower()
    if text in ("off", "false", "1"):  # YAML reads a bare off as false
        return "off"
    if text in ("full", "auto"):
        return text
    if text.isdecimal() and 2 <= int(text) <= _MOST_TRIPS:
        return int(text)
    raise ValueError(f"'{value}' is no unroll factor: use off, 2 to {_MOST_TRIPS}, full or auto")


Kernel = Annotated[str, one_of("kernel", KERNELS)]
Factor = Annotated[int | str, BeforeValidator(_parse_factor)]
Lanes = Annotated[int, one_of("number of lanes", (1, 2, 4, 8, 16))]
Tile = Annotated[int, one_of("tile size", (1, 2, 4, 8, 16, 32))]
Trips = Annotated[int, Field(ge=2, le=_MOST_TRIPS)]


class Axes(Section):
    kernels: Values[Kernel] = Field(default_factory=list)
    factors: Values[Factor] = Field(default_factory=list)
    lanes: Values[Lanes] = Field(default_factory=list)
    fma: Values[bool] = Field(default_factory=list)
    tiles: Values[Tile] = Field(default_factory=list)


class Rule(Axes):
    backends: Backends = Field(default_factory=list)


class Base(Section):
    factor: Factor = 8
    lanes: Lanes = 1
    fma: bool = True
    tile: Tile = 1


class TripCounts(Section):
    """Odd, so that every even factor leaves a remainder."""

    chain: Trips = 251
    dot: Trips = 101
    gemm: Trips = 125
    convolution: Trips = 81


class Sizes(Section):
    chain: Size = 4096
    dot: Size = 4096
    gemm: Size = 4096
    convolution: Size = 4096


class Settings(Axes):
    """Without `product`, one axis at a time leaves the `base` point."""

    product: bool = False
    base: Base = Base()
    exclude: list[Rule] = Field(default_factory=list)
    trips: TripCounts = TripCounts()
    gpu_sizes: Sizes = Sizes()
    cpu_sizes: Sizes = Sizes()
    taichi_statements: Count = 512
    arch_without_gpu: Architecture = 90


def _points(settings: Settings, backend: str) -> Iterator[dict[str, Any]]:
    axes: dict[str, list[Any]] = {
        "factor": settings.factors,
        "lanes": settings.lanes,
        "fma": settings.fma,
        "tile": settings.tiles,
    }
    if settings.product:
        yield from (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
        return
    base = settings.base.model_dump()
    if backend == "taichi_cpu":  # where fast math fuses nothing, but lets LLVM reorder and vectorise the sums
        base["fma"] = False
    # An axis that does not list the base's value starts from its own first one.
    base |= {axis: values[0] for axis, values in axes.items() if values and base[axis] not in values}
    yield from (base | {axis: value} for axis, values in axes.items() for value in values)


def _flags(variant: Variant, fma: bool) -> list[str]:
    if on_gpu(variant):
        return [f"--fmad={str(fma).lower()}"]
    # GCC's tuning for some CPUs declines to fuse a running sum unless it is told to.
    fusing = ["-ffp-contract=fast", "--param=avoid-fma-max-bits=0"] if fma else ["-ffp-contract=off"]
    # The lanes in the source are to be the only vectors.
    return ["-fno-tree-vectorize", "-fno-tree-slp-vectorize", *fusing]


def _name(point: dict[str, Any]) -> str:
    return "unroll_{factor}-lanes{lanes}-tile{tile}-".format(**point) + ("fma" if point["fma"] else "no_fma")


def _too_long_for_taichi(settings: Settings, params: dict[str, Any]) -> str:
    """Taichi's compile time grows faster than a kernel's length."""
    trips = params["trips"]
    factor = {"off": 1, "auto": 1, "full": trips}.get(params["factor"], params["factor"])
    statements = (min(factor, trips) + trips % factor * (factor < trips)) * params["tile"]
    if statements <= settings.taichi_statements:
        return ""
    return (
        f"ti.static would write out {statements:,} multiply-adds, above the config's unroll.taichi_statements"
    )


def expand(grid: Grid) -> Iterator[Request]:
    settings: Settings = grid.settings("unroll")
    loops = grid.study_kernels("unroll")
    kernels = [kernel for kernel in KERNELS if kernel in settings.kernels]
    points = [
        (variant, point) for variant in grid.variants(loops) for point in _points(settings, variant.backend)
    ]
    for kernel, (variant, point) in product(kernels, points):
        gpu, trips = on_gpu(variant), getattr(settings.trips, kernel)
        size = getattr(settings.gpu_sizes if gpu else settings.cpu_sizes, kernel)
        if kernel == "dot" and size * trips >= 2**31:
            raise UserError(f"config key unroll: a dot product of {size} x {trips} overflows 32-bit indices")
        widest = _GPU_LANES if gpu else grid.machine["cpu_vectors"].details["lanes"]
        axes = {
            "factors": point["factor"],
            "lanes": point["lanes"],
            "fma": point["fma"],
            "tiles": point["tile"],
        }
        if point["lanes"] > widest or excluded(
            settings.exclude, backends=variant.backend, kernels=kernel, **axes
        ):
            continue
        params = point | {"trips": trips, "team": _WARP if gpu else 1}
        named = replace(variant, name=_name(point))
        too_long = (
            _too_long_for_taichi(settings, params) if grid.backend(variant.backend).family == "taichi" else ""
        )
        flags = _flags(variant, point["fma"])
        for toolchain in grid.toolchains(variant.backend):
            request = listed_request(grid, loops, named, kernel, size, params, flags, toolchain)
            yield replace(request, skip=request.skip or too_long)
