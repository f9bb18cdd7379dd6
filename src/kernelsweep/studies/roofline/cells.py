"""The roofline study's cells."""

from collections.abc import Iterator

from kernelsweep.core.request import Request
from kernelsweep.planning.grid import Grid

_SMALLEST_ROOF_BYTES = {"cpu": 256 << 20, "cuda": 2 << 30}
_TIMES_THE_CACHE = 8


def roof_requests(grid: Grid, devices: set[str]) -> Iterator[Request]:
    """Roofs come from `c` and `cuda`, whether or not those back ends are selected."""
    roofs = grid.study_kernels("roof")
    for variant in roofs.variants:
        device = grid.device(variant.backend)
        if device in devices:
            cache_bytes = grid.machine[device].details.get("cache_bytes", 0)
            length = max(_SMALLEST_ROOF_BYTES[device], _TIMES_THE_CACHE * cache_bytes)
            for point in grid.points(variant.backend, [length]):
                params = {"lanes": roofs.spec.module.fma_lanes(grid.machine[device].details, point.cores)}
                for case in roofs.spec.cases:
                    if variant.handles(case, point.dtype):
                        extra = params if case == "fma" else None
                        search = grid.config.search != "none" and case != "fma"
                        yield grid.kernel_request(
                            "roofline", roofs, variant, case, point, search=search, params=extra
                        )


def expand(grid: Grid) -> Iterator[Request]:
    yield from roof_requests(grid, {grid.device(backend) for backend in grid.backends})
    for algorithm in grid.algorithms:
        variants, largest = grid.variants(algorithm), grid.sizes(algorithm)[-1:]
        on_a_roofline = [
            variant for variant in variants if grid.device(variant.backend) in _SMALLEST_ROOF_BYTES
        ]
        for request in grid.kernel_requests(
            "speedup", algorithm, on_a_roofline, grid.cases(algorithm), largest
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
