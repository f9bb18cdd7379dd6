"""Expands the studies and gives each cell the digest that decides whether it is measured again."""

import itertools
import platform
import subprocess
from collections.abc import Container
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from kernelsweep.core.cell import Cell, Job, SamplingRule
from kernelsweep.core.errors import UserError, say, unknown_name
from kernelsweep.core.local_names import without_local_paths
from kernelsweep.core.request import Request
from kernelsweep.core.study import Study
from kernelsweep.core.text import listed
from kernelsweep.measure import runner
from kernelsweep.planning.cache import ShardCache
from kernelsweep.planning.dependencies import Tracer
from kernelsweep.planning.grid import MAX_CELLS, Grid
from kernelsweep.planning.registry import all_studies
from kernelsweep.planning.schema import Config

_MAX_WITH_REPEATS = 250_000


def _ask_git(home: Path, *arguments: str) -> str:
    """Empty outside a repository."""
    try:
        return subprocess.run(
            ["git", *arguments], capture_output=True, text=True, timeout=10, cwd=home
        ).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return ""


def _commit(home: Path) -> tuple[str, str]:
    """With its date."""
    commit = _ask_git(home, "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*")
    return commit, _ask_git(home, "log", "-1", "--no-show-signature", "--format=%cI") if commit else ""


class _JobMaker:
    def __init__(self, grid: Grid, tracer: Tracer, shards: ShardCache) -> None:
        self._shards = shards
        self._machine, self._config = grid.machine, grid.config
        self._sampling = SamplingRule(**grid.config.sampling.model_dump())  # type: ignore[typeddict-item]
        self._tracer = tracer
        self._commit, self._commit_date = _commit(grid.kernels.parent)
        self._surroundings = cache(self._look)
        self._python = {"python": ".".join(platform.python_version_tuple()[:2])}

    def _look(self, probes: tuple[str, ...]) -> tuple[dict[str, str], dict[str, str], str]:
        """The probes' identities, their variables, and the first thing that is missing."""
        facts = {name: self._machine[name] for name in (*probes, "process")}
        identities = {name: fact.identity for name, fact in facts.items() if fact.identity}
        variables = {name: value for fact in facts.values() for name, value in fact.variables.items()}
        missing = next((fact.missing for fact in facts.values() if fact.missing), "")
        return without_local_paths((identities, variables, missing))

    def make(self, request: Request, repeat: int = 0, search: str = "") -> Job:
        cell, device = request.cell, self._machine[request.device]
        host = ["cpu"] if cell.timing == "external" else []  # the host's clock includes the host's work
        environment, variables, missing = self._surroundings((request.device, *request.needs, *host))
        modules = (runner.__name__, request.runner.partition(":")[0], *request.modules)
        found = self._tracer.trace(request.sources, modules)
        job = Job(
            cell=cell,
            repeat=repeat,
            shard="",
            runner=request.runner,
            options=request.options,
            device=request.device_name or device.name,
            device_kind=request.device,
            details=device.details,
            environment=environment,
            packages=self._python | found.packages,
            variables=variables,
            sources=found.sources,
            code=found.code,
            sampling=self._sampling,
            timeout_s=self._config.timeout_s,
            commit=self._commit,
            commit_date=self._commit_date,
            search=search,
            skip=missing or request.skip,
            # Repeats are there to differ as processes do, so no two share one. Nor can a GPU that admits one.
            worker=f"{request.worker} {repeat}"
            if request.worker and not device.details.get("compute_mode")
            else "",
            isolation=self._config.isolation,
            needs_room=request.needs_room,
        )
        return replace(job, shard=self._shards.name(job))


def _say_unknown_names_in_filters(grid: Grid) -> None:
    """No error: a working copy may well have deleted an algorithm that a shipped sweep lists."""
    for key, filters in (("exclude", grid.config.exclude), ("repeat_only", grid.config.repeat_only)):
        for cells in filters:
            for name in set(cells.algorithms) - grid.suite.keys():
                say(f"config key {key}: {unknown_name('algorithm', name, grid.suite)}")
            for name in set(cells.studies) - all_studies().keys():
                say(f"config key {key}: {unknown_name('study', name, all_studies())}")


def _requests(grid: Grid, studies: list[Study]) -> list[Request]:
    """Each cell once: studies may ask for the same one."""
    unique: dict[tuple[Any, ...], Request] = {}
    most = min(MAX_CELLS, _MAX_WITH_REPEATS // grid.config.repeats)
    for request in itertools.chain.from_iterable(study.cells(grid) for study in studies):
        if any(cells.includes(request.cell) for cells in grid.config.exclude):
            continue
        unique.setdefault((repr(request.cell), request.device_name), request)
        if len(unique) > most:
            raise UserError(
                f"the grid has over {MAX_CELLS:,} cells, or {_MAX_WITH_REPEATS:,} with their repeats; "
                "select fewer sizes, axes or repeats"
            )
    if not unique and not grid.suite:
        raise UserError("kernels/ has no algorithm yet; `kernelsweep new NAME` writes one to edit")
    if not unique:
        beyond = ", beyond those that the key `exclude` leaves out" if grid.config.exclude else ""
        raise UserError(
            "the grid is empty: no selected study has a cell for these algorithms, back ends and axes"
            + beyond
        )
    return list(unique.values())


def _say_unused_sources(grid: Grid, planned: set[str]) -> None:
    for algorithm in (each for each in grid.algorithms if each.name in planned):
        for path in algorithm.unused_sources():
            say(f"{path} is not measured: no back end takes a file of that name, and no variant uses it")


def _say_idle_algorithms(grid: Grid, planned: set[str]) -> None:
    """Of those that the config names. The grid has spoken of one that lacks the widths."""
    for algorithm in grid.algorithms:
        is_named = algorithm.name.lower() in grid.config.algorithms
        if is_named and algorithm.name not in planned and grid.dtypes(algorithm):
            backends = listed(sorted({variant.backend for variant in algorithm.variants}) or ["no back end"])
            say(
                f"{algorithm.name} is left out: none of its variants runs with these backends, timing, cases "
                f"and sizes; it has variants for {backends}"
            )


def _is_repeated(cell: Cell, config: Config) -> bool:
    return not config.repeat_only or any(cells.includes(cell) for cells in config.repeat_only)


def make_jobs(grid: Grid, studies: list[Study], tracer: Tracer, spared: Container[str]) -> list[Job]:
    """The studies' cells and their searches, in the order in which they run."""
    _say_unknown_names_in_filters(grid)
    shards = ShardCache(grid.kernels.parent, spared)
    maker, config = _JobMaker(grid, tracer, shards), grid.config
    problems: dict[tuple[Any, ...], dict[tuple[Any, ...], list[Request]]] = {}
    for request in _requests(grid, studies):
        cell = request.cell
        ratios = problems.setdefault(
            (cell.study, cell.algorithm, cell.case, cell.size, cell.width, cell.dtype, request.axis_values),
            {},
        )
        ratios.setdefault((cell.timing, cell.cores), []).append(request)
    searches: dict[str, Job] = {}
    in_order: list[Job] = []
    # A problem's cells run together, since they share its inputs, reference and builds.
    for sides in (sides for ratios in problems.values() for sides in ratios.values()):
        before = [maker.make(request.search) if request.search else None for request in sides]
        # The sides of a ratio run next to each other and take turns, so that drift meets them alike.
        turns = [
            maker.make(request, repeat, search.shard if search and not search.skip else "")
            for repeat in range(config.repeats)
            for request, search in zip(sides, before, strict=True)
            if repeat == 0 or _is_repeated(request.cell, config)
        ]
        turns = [job for job in turns if not (job.skip and job.repeat)]
        needed = {job.search for job in turns if not job.skip} - searches.keys()
        new = {search.shard: search for search in before if search and search.shard in needed}
        searches |= new
        in_order += [*new.values(), *turns]
    shards.save()
    planned = {job.cell.algorithm for job in in_order}
    _say_unused_sources(grid, planned)
    if any(study.name == "speedup" for study in studies):
        _say_idle_algorithms(grid, planned)
    return in_order
