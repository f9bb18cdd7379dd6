"""What differs between the two sides of a cell, other than the time."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from kernelsweep.core.files import canonical_json

Difference = tuple[str, str, str]
"""A fact's name, with its value in A and in B."""

# These may differ between two runs of the same code: a search is as noisy as any measurement.
_NO_CHANGE_OF_CODE = ("commit", "repeats", "tuning", "sampling")


def _flattened(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flattened(f"{name}: {key}", item)
    else:
        yield name, value if isinstance(value, str) else canonical_json(value)


def _facts(cell: Any) -> dict[str, str]:
    facts = {"device": cell.device, "timer": cell.timer, "repeats": cell.repeats}
    facts |= cell.shards[0]["provenance"] | {"tuning": canonical_json(cell.tuning)}
    del facts["measured_at"]
    facts.pop("job", None)  # it restates the cell, and names a search by its digest
    if facts["tuning"] != "{}" and "search" in cell.details:
        facts.pop("flags", None)  # they hold the searched parameters
    return dict(fact for name, value in facts.items() for fact in _flattened(name, value))


def differences(a: Any, b: Any) -> list[Difference]:
    of_a, of_b = _facts(a), _facts(b)
    facts = ((name, of_a.get(name, ""), of_b.get(name, "")) for name in sorted(of_a | of_b))
    return [(name, in_a, in_b) for name, in_a, in_b in facts if in_a != in_b]


def is_unchanged(found: list[Difference]) -> bool:
    """Whether the same code ran with the same software on the same kind of device."""
    return all(name.startswith(_NO_CHANGE_OF_CODE) for name, _, _ in found)


def provenance_table(found: Iterable[list[Difference]]) -> pd.DataFrame:
    """Each difference once, the most widespread first."""
    counts = Counter(difference for of_cell in found for difference in of_cell)
    rows = [(*difference, count) for difference, count in counts.most_common()]
    return pd.DataFrame(rows, columns=["what", "a", "b", "cells"])
