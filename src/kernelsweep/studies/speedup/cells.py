"""The speedup study's cells."""

from collections.abc import Iterator
from dataclasses import replace

from kernelsweep.core.backend import Variant
from kernelsweep.core.request import Request
from kernelsweep.core.sides import NO_SWITCHES, PLAIN
from kernelsweep.planning.algorithms import Algorithm
from kernelsweep.planning.grid import Grid
from kernelsweep.studies.speedup.question import Question


def _without_switches(request: Request) -> Request:
    search = request.search and _without_switches(request.search)
    return replace(request, options={**request.options, "switches": False}, search=search)


def _twins(
    grid: Grid, algorithm: Algorithm, variants: list[Variant], cases: list[str], sizes: list[int]
) -> Iterator[Request]:
    """Of a ladder, only the top rung has one."""
    if (mode := grid.config.no_switches) == "none":
        return
    tops = {
        variant.backend: variant for variant in sorted(variants, key=lambda each: each.place) if variant.rung
    }
    twins = [
        replace(variant, name=variant.name + NO_SWITCHES, rung=None)
        for variant in variants
        if grid.backend(variant.backend).has_switches
        and variant.name != PLAIN
        and (not variant.rung or variant.name == tops[variant.backend].name)
    ]
    sizes = sizes if mode == "all" else sizes[-1:]
    requests = grid.kernel_requests("speedup", algorithm, twins, cases, sizes, spot_checks=mode == "all")
    yield from map(_without_switches, requests)


def expand(grid: Grid) -> Iterator[Request]:
    question, planned = Question(grid), set()
    for algorithm in grid.algorithms:
        variants, cases, sizes = grid.variants(algorithm), grid.cases(algorithm), grid.sizes(algorithm)
        for request in grid.kernel_requests("speedup", algorithm, variants, cases, sizes):
            planned.add((request.cell.backend, request.cell.variant, request.cell.toolchain))
            yield request
        yield from _twins(grid, algorithm, variants, cases, sizes)
    question.refuse_idle_sides(planned)
