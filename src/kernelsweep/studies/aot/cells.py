"""Pairs of cells that differ only in what launches them."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from pydantic import Field

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.backend import Backend, Variant
from kernelsweep.core.dtypes import type_order
from kernelsweep.core.errors import say, unknown_name
from kernelsweep.core.request import Request
from kernelsweep.planning.algorithms import Algorithm
from kernelsweep.planning.grid import Grid, Point, spread
from kernelsweep.planning.schema import Count, Name, Section, Values
from kernelsweep.studies.shared.planning import AOT, PYTHON_SIDE


class Settings(Section):
    """`algorithms` are paired also where only the Python side is selected."""

    algorithms: Values[Name] = Field(default_factory=list)
    size_count: Count | None = None


def _is_paired(grid: Grid, algorithm: Algorithm, native: Backend) -> bool:
    if native.name in set(grid.backends) - set(grid.config.spot_checks.backends):
        return True
    is_listed = {"all", algorithm.name.lower()} & set(grid.settings(AOT).algorithms)
    return bool(is_listed and {native.name, native.variants_of} & set(grid.backends))


def _variants(algorithm: Algorithm, backend: str) -> list[Variant]:
    """The tuned ones, if any: the shorter a kernel, the more its launch matters."""
    every = [variant for variant in algorithm.variants if variant.backend == backend]
    return [variant for variant in every if variant.name == "tuned"] or every


def _points(grid: Grid, algorithm: Algorithm, native: Backend) -> Iterator[Point]:
    """The first type and the most cores. A back end that is only spot-checked gets the smallest size."""
    config, sizes = grid.config, grid.sizes(algorithm)
    count = grid.settings(AOT).size_count or len(sizes)
    sizes = sizes[:1] if native.variants_of in config.spot_checks.backends else spread(sizes, count)
    timings = [timing for timing in config.timing if timing == "external" or native.kernel_timer]
    usable = [count for count in grid.core_counts if count <= grid.cpu_count] or grid.core_counts
    cores = usable[-1:] if native.device == "cpu" else [None]
    dtypes = sorted(grid.dtypes(algorithm), key=type_order)[:1]
    for size, timing, dtype, threads in itertools.product(sizes, timings, dtypes, cores):
        # The device's timer sees no launch. One size shows whether the kernels themselves are alike.
        if timing == timings[0] or size == sizes[-1]:
            yield Point(size, timing, dtype, threads)


def _pairs(grid: Grid, algorithm: Algorithm, native: Backend) -> Iterator[Request]:
    """Neither side is searched, so that both have the same launch parameters."""
    for variant in _variants(algorithm, native.variants_of):
        for case, point in itertools.product(grid.cases(algorithm), _points(grid, algorithm, native)):
            if variant.handles(case, point.dtype):
                yield from grid.point_requests(AOT, algorithm, variant, case, point, search=False)
                twin = replace(variant, backend=native.name)
                for request in grid.point_requests(AOT, algorithm, twin, case, point, search=False):
                    details = {**request.options["details"], PYTHON_SIDE: variant.backend}
                    yield replace(request, options={**request.options, "details": details})


def expand(grid: Grid) -> Iterator[Request]:
    # No error: a working copy may well have deleted an algorithm that a shipped sweep lists.
    for name in set(grid.settings(AOT).algorithms) - {"all", *grid.suite}:
        say(f"config key {AOT}.algorithms: {unknown_name('algorithm', name, grid.suite)}")
    natives = [each for each in all_backends().values() if each.launcher == "native" and each.variants_of]
    for algorithm, native in itertools.product(grid.algorithms, natives):
        if _is_paired(grid, algorithm, native):
            yield from _pairs(grid, algorithm, native)
