"""How a study describes itself and its files. See docs/extending.md.

Snakemake must know every file before anything is measured, so a study names them from an `Outline`.
Whatever needs pandas or Matplotlib is given as "module:function" and imported by the job that runs it.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel

from kernelsweep.core.backend import Clock, Role
from kernelsweep.core.cell import Cell
from kernelsweep.core.probe import Probe
from kernelsweep.core.request import Request
from kernelsweep.core.sides import Sides, Traits
from kernelsweep.core.text import slug

Group = TypeVar("Group", bound=Hashable)


@dataclass(frozen=True)
class Entry:
    """What is known of a shard before it is measured. `runs` is false where it is sure to be skipped."""

    cell: Cell
    shard: str
    device: str
    runs: bool
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def dtype(self) -> str:
        """That of a kernel's cell."""
        return self.details.get("dtype") or f"float{self.cell.width}"


@dataclass(frozen=True)
class Outline:
    entries: Sequence[Entry]
    config: Mapping[str, Any]
    imported: Sequence[Mapping[str, Any]]
    roles: Mapping[str, Role]  # by back end, as are the traits
    traits: Mapping[str, Traits] = field(default_factory=dict)

    @cached_property
    def sides(self) -> Sides:
        return Sides(self.config, self.roles, self.traits)

    def of(self, *studies: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.cell.study in studies]

    def running(self, *studies: str) -> list[Entry]:
        return [entry for entry in self.of(*studies) if entry.runs]


@dataclass(frozen=True)
class Output:
    """One job's files. `make` is "module:function", and gets the results of `entries`, and `arguments`.

    `context` are cells that only add flags. Asking for this output alone does not measure them.
    """

    files: tuple[str, ...]
    make: str
    entries: Sequence[Entry]
    context: Sequence[Entry] = ()
    arguments: Mapping[str, Any] = field(default_factory=dict)
    is_figure: bool = False


def figure(
    name: str, draw: str, entries: Sequence[Entry], context: Sequence[Entry] = (), **arguments: Any
) -> Output:
    """`draw(results, **arguments)` returns a `Drawing`, or None if no cell gave it anything to show."""
    files = (f"figures/{name}.png", f"figures/{name}.pdf")
    return Output(files, draw, entries, context, arguments, is_figure=True)


def grouped(entries: Iterable[Entry], key: Callable[[Entry], Group]) -> dict[Group, list[Entry]]:
    groups: dict[Group, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return groups


def by_device(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """By the device's name as it stands in a file name."""
    return grouped(entries, lambda entry: slug(entry.device).lower())


@dataclass(frozen=True, kw_only=True)
class Study:
    name: str
    title: str
    cells: Callable[[Any], Iterable[Request]]  # from a `Grid`
    tables: tuple[str, ...]  # file names under tables/
    write_tables: str  # (results, folder); it may also keep listings and images there
    # The entries that the tables are of, and their context. Left out, they are the study's own.
    table_entries: Callable[[Outline], tuple[Sequence[Entry], Sequence[Entry]]] | None = None
    outputs: Callable[[Outline], Iterable[Output]] = lambda outline: ()  # figures and further files
    # For a file that the grid lacks but whose name says what to measure: the settings that give it.
    settings_for: Callable[[str], Mapping[str, Any] | None] = lambda file: None
    remark: Callable[[Outline], str] = lambda outline: ""  # said before a run that writes its tables
    findings: str = ""  # (results) -> sentences
    method: str = ""  # (results) -> sentences for the methods paragraph
    # (results) -> by a table's file name, further columns for the report. `sums_up` holds each row's shards.
    page_columns: str = ""
    settings: type[BaseModel] | None = None  # the config section of the study's name, with its defaults
    shared_keys: tuple[str, ...] = ()  # other keys of the config that its outputs read
    probes: Mapping[str, Probe] = field(default_factory=dict)
    timers: tuple[Clock, ...] = ()
    order: int = 1000  # in the sweep and in the report
