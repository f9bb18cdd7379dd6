"""The parts of the page that sum up all cells: their counts, and what is missing or doubtful."""

from collections import Counter
from dataclasses import dataclass

from kernelsweep.analysis.measured import FLAGS
from kernelsweep.analysis.results import Results

STATUSES = ("ok", "wrong", "failed", "skipped")


@dataclass(frozen=True)
class Summary:
    counts: dict[str, int]
    flagged: int


@dataclass(frozen=True)
class Doubt:
    """Cells that share a status and a reason, or a flag. `filters` finds them in the table of cells."""

    kind: str
    reason: str
    cells: int
    filters: dict[str, str]


def summary(results: Results) -> Summary:
    statuses = Counter(results.cells["status"])
    return Summary(
        counts={status: statuses[status] for status in STATUSES},
        flagged=int((results.cells["flags"] != "").sum()),
    )


def doubts(results: Results) -> list[Doubt]:
    """The worst first."""
    cells = results.cells
    reasons = Counter(zip(cells["status"], cells["reason"], strict=True)).most_common()
    flags = Counter(flag for flags in cells["flags"] for flag in flags.split(";") if flag).most_common()

    def with_status(wanted: str) -> list[Doubt]:
        return [
            Doubt(status, reason, count, {"status": f"={status}", "reason": f"={reason}"})
            for (status, reason), count in reasons
            if status == wanted
        ]

    flagged = [Doubt(flag, FLAGS.get(flag, ""), count, {"flags": flag}) for flag, count in flags]
    return [*with_status("wrong"), *with_status("failed"), *flagged, *with_status("skipped")]
