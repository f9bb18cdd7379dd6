"""What a run's files are made from: `run.json` for the whole folder, and a part of it for each output."""

from typing import Any, NotRequired, TypedDict

from kernelsweep.core.backend import Role
from kernelsweep.core.sides import Traits

MANIFEST, REPORT = "run.json", "report.html"
# In a run's folder from the start of a sweep to its end.
STALE_MARKER = "INCOMPLETE.txt"
# Raised whenever the same shards give other numbers. upgrade.py says which.
ANALYSIS_VERSION = 3


class Manifest(TypedDict):
    """docs/outputs.md explains each key. The part for one output has only some."""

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
    commit: NotRequired[str]
    commit_date: NotRequired[str]
