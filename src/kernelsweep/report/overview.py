"""The parts of the page that sum up all cells: the machine, and what is missing or doubtful."""

from collections import Counter
from dataclasses import dataclass

from kernelsweep.analysis.cells import FLAGS
from kernelsweep.analysis.results import Results
from kernelsweep.shard import Shard

STATUSES = ("ok", "wrong", "failed", "skipped")


@dataclass(frozen=True)
class Summary:
    counts: dict[str, int]
    flagged: int
    dates: str
    commits: list[str]


@dataclass(frozen=True)
class Device:
    name: str
    identities: list[str]
    cells: int


@dataclass(frozen=True)
class Doubt:
    """Cells that share a status and a reason, or a flag. `filters` finds them in the table of cells."""

    kind: str
    reason: str
    cells: int
    filters: dict[str, str]


def _measured(results: Results) -> list[Shard]:
    return [shard for shard in results.shards if shard["status"] != "skipped"]


def _identities(results: Results) -> set[str]:
    return {text for shard in _measured(results) for text in shard["provenance"]["environment"].values()}


def summary(results: Results) -> Summary:
    statuses = Counter(results.cells["status"])
    provenances = [shard["provenance"] for shard in _measured(results)]
    days = sorted({provenance["measured_at"][:10] for provenance in provenances})
    return Summary(
        counts={status: statuses[status] for status in STATUSES},
        flagged=int((results.cells["flags"] != "").sum()),
        dates=" to ".join(dict.fromkeys([*days[:1], *days[-1:]])),
        commits=sorted({provenance["commit"] for provenance in provenances} - {""}),
    )


def devices(results: Results) -> list[Device]:
    """The devices that ran a cell, the busiest first. A probe's identity starts with its device's name."""
    counts = Counter(results.cells.loc[results.cells["status"] != "skipped", "device"])
    identities = sorted(_identities(results))
    return [
        Device(name, [text for text in identities if text.startswith(name) and text != name], count)
        for name, count in counts.most_common()
        if name
    ]


def software(results: Results) -> list[str]:
    """What else the cells depend on: libraries, compilers, and the host of a GPU."""
    names = tuple(device.name for device in devices(results))
    pythons = {f"Python {shard['provenance']['python']}" for shard in _measured(results)}
    return sorted(pythons | {text for text in _identities(results) if not text.startswith(names)})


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
