"""A cell that holds several measurements, such as a test's vector widths or a family of scenes."""

import statistics
from dataclasses import asdict, dataclass, field
from typing import Any

from kernelsweep.core.cell import Outcome
from kernelsweep.measure.check import Check, combine


@dataclass(frozen=True)
class Series:
    """One measurement. `work` is the bytes, operations or pixels of one sample."""

    case: str
    samples_s: list[float] = field(default_factory=list)
    work: float = 1.0
    status: str = "ok"
    note: str = ""

    @property
    def median_s(self) -> float:
        return statistics.median(self.samples_s)


def wrong(check: Check, **fields: Any) -> Outcome:
    return Outcome(status="wrong", reason=check.reason, error=check.error, **fields)


def bundle(series: list[Series], shown: Series, **fields: Any) -> Outcome:
    """`shown` gives the cell's own samples."""
    details = {"shown": shown.case, "series": [asdict(each) for each in series]}
    return Outcome(samples_s=shown.samples_s, details=details, **fields)


def checked_bundle(series: list[Series], shown: Series, checks: list[Check], **fields: Any) -> Outcome:
    """One failed check spoils the whole cell."""
    check = combine(checks)
    return bundle(series, shown, error=check.error, **fields) if check.passed else wrong(check)
