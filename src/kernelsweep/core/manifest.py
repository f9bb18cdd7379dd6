"""What a run's files are made from: `run.json` for the whole folder, and a task for each job."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict

from kernelsweep.core.backend import Role
from kernelsweep.core.sides import Traits

MANIFEST, REPORT = "run.json", "report.html"
# In a run's folder from the start of a sweep to its end.
STALE_MARKER = "INCOMPLETE.txt"
# Raised whenever the same shards give other numbers. archive/revised.py says which.
ANALYSIS_VERSION = 2


class Manifest(TypedDict):
    """docs/outputs.md explains each key. The first release wrote none after `searches`."""

    config: dict[str, Any]
    studies: list[str]
    imported: list[dict[str, Any]]
    shards: list[str]
    searches: NotRequired[list[str]]
    roles: NotRequired[dict[str, Role]]
    traits: NotRequired[dict[str, Traits]]
    code: NotRequired[dict[str, dict[str, str]]]
    files: NotRequired[dict[str, str]]
    analysis: NotRequired[int]


@dataclass(frozen=True, kw_only=True)
class Task:
    """`make(results, folder, **arguments)` writes `files`. It sees no more of the run than `manifest`."""

    study: str  # empty for the tables of no study, and the report
    files: list[str]
    make: str
    manifest: Manifest
    context: list[str] = field(default_factory=list)  # those of the manifest's shards that only add flags
    arguments: Mapping[str, Any] = field(default_factory=dict)
    modules: list[str] = field(default_factory=list)  # those that `make` imports by a computed name
    is_figure: bool = False
    code: str = ""  # a digest, which the workflow fills in
    is_in_grid: bool = True
    remark: str = ""  # for the user, before anything runs
