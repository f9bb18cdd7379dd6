"""Expands the studies and gives each cell the digest that decides whether it is measured again."""

import itertools
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from kernelsweep.cell import Job
from kernelsweep.errors import UserError
from kernelsweep.files import canonical_json, digest, file_digest, package_digest
from kernelsweep.planning.grid import Grid, Request
from kernelsweep.studies import load_study
from kernelsweep.text import slug

MAX_CELLS = 100_000
MEASURING_CODE = ("measure/*.py", "cell.py")


@dataclass(frozen=True)
class Plan:
    """`jobs` are in the order they run in. `imported` holds the readings of the config's `imports`."""

    config: dict[str, Any]
    studies: list[str]
    imported: list[dict[str, Any]]
    boot_id: str
    jobs: list[Job]
    searches: list[Job]


def _commit() -> str:
    try:
        command = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
        return subprocess.run(command, capture_output=True, text=True, timeout=10).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return ""


class _JobMaker:
    def __init__(self, grid: Grid) -> None:
        self._machine, self._config = grid.machine, grid.config
        self._sampling, self._commit = grid.config.sampling.model_dump(), _commit()
        self._file_digest, self._code_digest = cache(file_digest), cache(package_digest)

    def make(self, request: Request, repeat: int = 0, search: str = "") -> Job:
        cell, device = request.cell, self._machine[request.device]
        facts = {name: self._machine[name] for name in (request.device, *request.needs)}
        if cell.timing == "external":  # the host's clock includes the host's work
            facts["cpu"] = self._machine["cpu"]
        skip = next((fact.missing for fact in facts.values() if fact.missing), request.skip)
        keyed: dict[str, Any] = {
            "repeat": repeat,
            "runner": request.runner,
            "options": request.options,
            "device": request.device_name or device.name,
            "environment": {name: fact.identity for name, fact in facts.items() if fact.identity},
            "sources": {str(path): self._file_digest(path) for path in request.sources},
            "code": self._code_digest(*MEASURING_CODE, *request.code),
            "sampling": self._sampling,
            "search": search,
            "skip": skip,
        }
        parts = [cell.case, cell.backend, cell.variant, f"n{cell.size}", cell.timing]
        parts += [
            f"w{cell.width}" * bool(cell.width),
            f"c{cell.cores}" * bool(cell.cores),
            f"r{repeat}" * (repeat > 0),
        ]
        name = f"{slug('-'.join(parts))[:150]}-{digest([vars(cell), keyed])}.parquet"
        folder = "searches" if cell.study == "search" else f"shards/{cell.study}"
        return Job(
            cell=cell,
            shard=f"{folder}/{slug(cell.algorithm)}/{name}",
            device_kind=request.device,
            details=device.details,
            timeout_s=self._config.timeout_s,
            commit=self._commit,
            **keyed,
        )


def _requests(grid: Grid) -> list[Request]:
    """Each cell once: studies may ask for the same one."""

    def expanded() -> Iterator[Request]:
        for name in grid.studies:
            yield from load_study(name).expand(grid)

    unique: dict[tuple[Any, ...], Request] = {}
    for request in expanded():
        unique.setdefault((repr(request.cell), request.device_name), request)
        if len(unique) * grid.config.repeats > MAX_CELLS:
            raise UserError(f"the grid has over {MAX_CELLS:,} cells; select fewer sizes, axes or repeats")
    if not unique:
        raise UserError(
            "the grid is empty: no selected study has a cell for these algorithms, back ends and axes"
        )
    return list(unique.values())


def _imported(paths: list[str]) -> list[dict[str, Any]]:
    if not paths:
        return []
    from kernelsweep.importers import read_log

    names = [Path(path).name for path in paths]
    readings = []
    for index, (path, name) in enumerate(zip(paths, names, strict=True)):
        label = name if names.count(name) == 1 else f"{name} ({names[: index + 1].count(name)})"
        try:
            readings += [{"file": label, **vars(reading)} for reading in read_log(Path(path).expanduser())]
        except OSError as error:
            raise UserError(f"config key imports: cannot read {path}: {error.strerror}") from error
    return readings


def _ratio_key(request: Request) -> str:
    cell = request.cell
    return canonical_json(
        [cell.study, cell.algorithm, cell.case, cell.size, cell.timing, cell.width, cell.cores]
    )


def make_plan(grid: Grid) -> Plan:
    maker, config = _JobMaker(grid), grid.config
    sides: dict[str, list[Request]] = {}
    for request in _requests(grid):
        sides.setdefault(_ratio_key(request), []).append(request)
    jobs, searches = [], {}
    # The sides of a ratio run next to each other and take turns, so that drift meets them alike.
    for group, repeat in itertools.product(sides.values(), range(config.repeats)):
        for request in group:
            search = maker.make(request.search) if request.search else None
            job = maker.make(request, repeat, search.shard if search and not search.skip else "")
            if job.skip and repeat:
                continue
            jobs.append(job)
            if search and job.search and not job.skip:
                searches[search.shard] = search
    resolved = config.model_dump() | {"imports": [Path(path).name for path in config.imports]}
    return Plan(
        resolved, grid.studies, _imported(config.imports), grid.machine.boot_id, jobs, [*searches.values()]
    )
