"""The divergence study's settings and cells."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Annotated

from pydantic import Field

from kernelsweep.core.backend import Variant
from kernelsweep.core.request import Request
from kernelsweep.planning.algorithms import Algorithm
from kernelsweep.planning.grid import Grid
from kernelsweep.planning.schema import Section, Values, one_of
from kernelsweep.studies.shared.listed import Architecture, Backends, Size, excluded, listed_request, on_gpu

KERNELS = ("parity", "heavy", "branch_free", "paths")
CONDITIONS = ("by_warp", "predictable", "alternating", "random")
COUNTERS = "counters"
_FLAGS: dict[str, dict[str, list[str]]] = {
    "cuda": {"optimised": [], "debug": ["-G"]},
    "c": {"optimised": ["-O3"], "debug": ["-O0"]},
    "taichi_cuda": {"optimised": []},
    "taichi_cpu": {"optimised": []},
}

Steps = Annotated[int, Field(ge=1, le=4096)]


class Axes(Section):
    kernels: Values[Annotated[str, one_of("kernel", KERNELS)]] = Field(default_factory=list)
    conditions: Values[Annotated[str, one_of("condition", CONDITIONS)]] = Field(default_factory=list)
    paths: Values[Annotated[int, Field(ge=1, le=32)]] = Field(default_factory=list)
    builds: Values[Annotated[str, one_of("build", ("optimised", "debug"))]] = Field(default_factory=list)


class Rule(Axes):
    backends: Backends = Field(default_factory=list)


class Settings(Axes):
    exclude: list[Rule] = Field(default_factory=list)
    gpu_size: Size = 2**20
    gpu_parity_size: Size = 2**24
    cpu_size: Size = 2**20
    gpu_steps: Steps = 256
    cpu_steps: Steps = 2
    counters: bool = True
    arch_without_gpu: Architecture = 90


@dataclass(frozen=True)
class Form:
    """A kernel with the condition that picks its arms. Only `paths` has a number of paths."""

    kernel: str
    condition: str = ""
    paths: int | None = None

    @property
    def case(self) -> str:
        return f"paths{self.paths}" if self.paths else f"{self.kernel}_{self.condition}"

    def uniform(self, gpu: bool) -> "Form":
        """The same useful work, with no divergent or mispredicted branch."""
        if self.paths:
            return replace(self, paths=1)
        return Form("parity" if self.kernel == "parity" else "heavy", "by_warp" if gpu else "predictable")


def _forms(settings: Settings, gpu: bool) -> Iterator[Form]:
    possible = ("by_warp", "alternating") if gpu else ("predictable", "alternating", "random")
    for kernel in (kernel for kernel in KERNELS if kernel in settings.kernels):
        if kernel == "paths":
            yield from (Form(kernel, paths=paths) for paths in settings.paths if gpu)
            continue
        for condition in (condition for condition in possible if condition in settings.conditions):
            if (kernel, condition) != ("branch_free", "by_warp"):
                yield Form(kernel, condition)


def _request(grid: Grid, kernels: Algorithm, variant: Variant, form: Form, build: str) -> Request:
    settings: Settings = grid.settings("divergence")
    gpu, parity = on_gpu(variant), form.kernel == "parity"
    size = settings.cpu_size if not gpu else settings.gpu_parity_size if parity else settings.gpu_size
    steps = 0 if parity else settings.gpu_steps if gpu else settings.cpu_steps
    params = {"work": form.kernel, "condition": form.condition, "paths": form.paths, "steps": steps}
    params |= {"on_gpu": gpu, "uniform_case": form.uniform(gpu).case}
    flags = _FLAGS[variant.backend][build]
    return listed_request(grid, kernels, replace(variant, name=build), form.case, size, params, flags)


def _counters(timed: list[Request]) -> Request:
    """The one cell that profiles the kernels of these, which share a back end."""
    first = timed[0]
    return replace(
        first,
        cell=replace(first.cell, case=COUNTERS, variant="", size=1, params={}),
        runner="kernelsweep.studies.divergence.counters:measure",
        needs=(*first.needs, "ncu"),
        options={"kernels": [{"cell": vars(each.cell), "options": each.options} for each in timed]},
    )


def _requests(grid: Grid, kernels: Algorithm, variant: Variant) -> list[Request]:
    settings: Settings = grid.settings("divergence")
    builds, gpu = [build for build in _FLAGS[variant.backend] if build in settings.builds], on_gpu(variant)
    wanted: list[tuple[Form, str]] = []
    for build, form in product(builds, _forms(settings, gpu)):
        axes = {"kernels": form.kernel, "conditions": form.condition, "paths": form.paths}
        if not excluded(settings.exclude, backends=variant.backend, builds=build, **axes):
            wanted += [(form.uniform(gpu), build), (form, build)]
    timed = [_request(grid, kernels, variant, form, build) for form, build in dict.fromkeys(wanted)]
    runnable = [each for each in timed if each.device == "cuda" and not each.skip]
    if settings.counters and runnable and not grid.machine["cuda"].missing:
        return [*timed, _counters(runnable)]
    return timed


def expand(grid: Grid) -> Iterator[Request]:
    kernels = grid.study_kernels("divergence")
    for variant in grid.variants(kernels):
        yield from _requests(grid, kernels, variant)
