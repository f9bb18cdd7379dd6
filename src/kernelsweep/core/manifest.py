"""What a run's files are made from: `run.json` for the whole folder, and a part of it for each output."""

from collections.abc import Iterable
from typing import Any, NotRequired, TypedDict

from kernelsweep.core.backend import Role
from kernelsweep.core.sides import Firsts, Traits

MANIFEST, REPORT = "run.json", "report.html"
# In a run's folder from the start of a sweep to its end.
STALE_MARKER = "INCOMPLETE.txt"
# Raised whenever the same shards give other numbers. upgrade.py says which.
ANALYSIS_VERSION = 3

Variants = dict[str, list[str]]  # by back end


def variants_by_backend(pairs: Iterable[tuple[str, str]]) -> Variants:
    variants: Variants = {}
    for backend, variant in sorted(set(pairs)):
        variants.setdefault(backend, []).append(variant)
    return variants


class Manifest(TypedDict):
    """The content of run.json. The part for one output has only some of its keys."""

    config: dict[str, Any]  # resolved, with every override
    studies: list[str]
    imported: list[dict[str, Any]]  # the readings from other tools' logs
    shards: list[str]  # relative to results/, like `searches`
    searches: NotRequired[list[str]]
    # Those of an output's `shards` that it does not show. It reads them to learn whether their code is wrong.
    siblings: NotRequired[list[str]]
    roles: NotRequired[dict[str, Role]]  # by back end, like `traits`
    traits: NotRequired[dict[str, Traits]]
    firsts: NotRequired[Firsts]
    variants: NotRequired[Variants]  # for a figure, those of its whole study, so that each keeps its look
    code: NotRequired[dict[str, dict[str, str]]]  # kernelsweep's files behind each `measuring_code` digest
    files: NotRequired[dict[str, str]]  # those that the run wrote
    analysis: NotRequired[int]  # the `ANALYSIS_VERSION` that wrote the tables
    commit: NotRequired[str]  # the working copy's, when the run was written
    commit_date: NotRequired[str]
