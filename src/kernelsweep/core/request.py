"""What a study asks the planner for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kernelsweep.core.cell import Cell


@dataclass(frozen=True)
class Sources:
    """The user's files and packages that are known to count beforehand. A cell's reads are recorded too."""

    files: tuple[Path, ...] = ()
    packages: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Request:
    """A cell and all that its result depends on. The planner turns it into a job with a key.

    `runner` is "module:function", from a `Job` to an `Outcome`; `options` reach it in the job.
    `device` and `needs` name probes: a missing one skips the cell, and their identities enter the key.
    """

    cell: Cell
    runner: str
    device: str
    needs: tuple[str, ...] = ()
    sources: Sources = field(default_factory=Sources)
    modules: tuple[str, ...] = ()  # those that the runner imports by a computed name
    options: Mapping[str, Any] = field(default_factory=dict)
    device_name: str = ""  # where one probe finds several devices
    skip: str = ""
    worker: str = ""  # see `Job`; left empty, the cell has its process to itself
    axis_values: str = ""  # of its spec's own axes, which make it another problem
    needs_room: bool = False
    search: "Request | None" = None
