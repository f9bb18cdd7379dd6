"""The roofline study's cells."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from kernelsweep.core.backend import Variant
from kernelsweep.core.errors import UserError
from kernelsweep.core.request import Request
from kernelsweep.planning.algorithms import Algorithm
from kernelsweep.planning.grid import Grid

_SMALLEST_ROOF_BYTES = {"cpu": 256 << 20, "cuda": 2 << 30}
_TIMES_THE_CACHE = 8


def _roofs_of(grid: Grid, roofs: Algorithm, variant: Variant) -> Iterator[Request]:
    device, module = grid.device(variant.backend), roofs.spec.module
    details = grid.machine[device].details
    length = max(_SMALLEST_ROOF_BYTES[device], _TIMES_THE_CACHE * details.get("cache_bytes", 0))
    request = partial(grid.kernel_request, "roofline", roofs, variant)
    for point in grid.points(variant.backend, [length]):
        for case in module.streams.PATTERNS:
            yield request(case, point, search=grid.config.search != "none")
        yield request("fma", point, params={"lanes": module.streams.fma_lanes(details, point.cores)})
        size, passes = module.cache.size_and_passes(details, point.cores)
        yield request("cache", replace(point, size=size), params={"passes": passes})
    for dtype, params in module.tensor.shapes(details).items():
        if grid.config.preset != "smoke" or any(dtype in grid.dtypes(each) for each in grid.algorithms):
            for point in grid.points(variant.backend, [1], [dtype]):
                yield request("tensor", point, params=params)


def roof_requests(grid: Grid, devices: set[str]) -> Iterator[Request]:
    """Roofs come from `c` and `cuda`, whether or not those back ends are selected."""
    roofs = grid.study_kernels("roof")
    if "tensor" not in roofs.spec.cases:
        raise UserError(
            f"{roofs.folder} is from an earlier kernelsweep; `kernelsweep init --update` renews it"
        )
    for variant in roofs.variants:
        if grid.device(variant.backend) in devices:
            yield from _roofs_of(grid, roofs, variant)


def expand(grid: Grid) -> Iterator[Request]:
    yield from roof_requests(grid, {grid.device(backend) for backend in grid.backends})
    for algorithm in grid.algorithms:
        variants, largest = grid.variants(algorithm), grid.sizes(algorithm)[-1:]
        on_a_roofline = [
            variant for variant in variants if grid.device(variant.backend) in _SMALLEST_ROOF_BYTES
        ]
        for request in grid.kernel_requests(
            "speedup", algorithm, on_a_roofline, grid.cases(algorithm), grid.sizes(algorithm)
        ):
            if request.cell.timing == grid.best_timing:
                yield request
        sweep = [case for case in algorithm.spec.intensity_cases if case not in grid.cases(algorithm)]
        if grid.config.preset == "smoke":
            sweep = sweep[-1:]
        for variant in on_a_roofline:
            every = grid.points(variant.backend, largest, grid.dtypes(algorithm))
            points = [point for point in every if not point.spot]
            for case in sweep:
                for point in points:
                    if point.timing == grid.best_timing and variant.handles(case, point.dtype):
                        search = grid.config.search == "all"
                        yield from grid.point_requests(
                            "roofline", algorithm, variant, case, point, search=search
                        )
