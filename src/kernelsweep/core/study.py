"""How a study describes itself and its files. See docs/extending.md.

Snakemake must know every file before anything is measured, so a study names them from the `Plan`.
Whatever needs pandas or Matplotlib is given as "module:function" and imported by the job that runs it.
"""

import json
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel

from kernelsweep.core.backend import Clock
from kernelsweep.core.cell import Job
from kernelsweep.core.manifest import Manifest
from kernelsweep.core.probe import Probe
from kernelsweep.core.request import Request
from kernelsweep.core.text import slug

if TYPE_CHECKING:
    from kernelsweep.planning.grid import Grid
    from kernelsweep.planning.plan import Plan

Item = TypeVar("Item")
Group = TypeVar("Group", bound=Hashable)


def _empty_manifest() -> Manifest:
    return {"config": {}, "studies": [], "imported": [], "shards": []}


@dataclass(frozen=True)
class Output:
    """The files that one job writes. `make` is "module:function", and gets the results of `jobs`.

    `context` are cells that only add flags. Asking for this output alone does not measure them.
    """

    files: Sequence[str]
    make: str
    jobs: Sequence[Job] = ()
    context: Sequence[Job] = ()
    arguments: Mapping[str, Any] = field(default_factory=dict)
    is_figure: bool = False
    # A study leaves the rest to kernelsweep.
    study: str = ""  # empty for the tables of no study, and the report
    manifest: Manifest = field(default_factory=_empty_manifest)  # all that `make` sees of the run
    skipped: Sequence[str] = ()  # those of its shards that no job writes, so that they are no rule's input
    code: str = ""  # a digest of the code that writes the files
    is_in_grid: bool = True  # else the user asked for it by its name

    @property
    def name(self) -> str:
        return PurePosixPath(self.files[0]).stem

    def to_json(self) -> str:
        """Without the jobs, whose shards the manifest names."""
        return json.dumps({**vars(self), "jobs": (), "context": ()})


def figure(
    name: str, draw: str, jobs: Sequence[Job], context: Sequence[Job] = (), **arguments: Any
) -> Output:
    """`draw(results, **arguments)` returns a `Drawing`, or None if no cell gave it anything to show."""
    files = (f"figures/{name}.png", f"figures/{name}.pdf")
    return Output(files, draw, jobs, context, arguments, is_figure=True)


def grouped(items: Iterable[Item], key: Callable[[Item], Group]) -> dict[Group, list[Item]]:
    groups: dict[Group, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def by_device(jobs: Iterable[Job]) -> dict[str, list[Job]]:
    """By the device's name as it stands in a file name."""
    return grouped(jobs, lambda job: slug(job.device).lower())


@dataclass(frozen=True, kw_only=True)
class Study:
    name: str
    title: str
    cells: Callable[["Grid"], Iterable[Request]]
    kernels: str = ""  # a folder of its own under kernels/, without which it cannot run
    tables: tuple[str, ...]  # file names under tables/
    write_tables: str  # (results, folder); it may also keep listings and images there
    # The jobs that the tables are of, and their context. Left out, they are the study's own.
    table_entries: Callable[["Plan"], tuple[Sequence[Job], Sequence[Job]]] | None = None
    outputs: Callable[["Plan"], Iterable[Output]] = lambda plan: ()  # figures and further files
    # For a file that the grid lacks but whose name says what to measure: the settings that give it.
    settings_for: Callable[[str], Mapping[str, Any] | None] = lambda file: None
    remark: Callable[["Plan"], str] = lambda plan: ""  # said before a run that writes its tables
    findings: str = ""  # (results) -> sentences
    method: str = ""  # (results) -> sentences for the methods paragraph
    # (results) -> by a table's file name, further columns for the report. `sums_up` holds each row's shards.
    page_columns: str = ""
    settings: type[BaseModel] | None = None  # the config section of the study's name, with its defaults
    shared_keys: tuple[str, ...] = ()  # other keys of the config that its outputs read
    probes: Mapping[str, Probe] = field(default_factory=dict)
    timers: tuple[Clock, ...] = ()
    order: int = 1000  # in the sweep and in the report
