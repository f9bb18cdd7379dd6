"""Merges a cell's repeats into one record, with its median and its reasons for doubt. It needs no pandas."""

import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from kernelsweep.analysis.statistics.medians import (
    Timed,
    coverage,
    interval,
    median_draws,
    median_of_repeats,
)
from kernelsweep.core.cell import AXES, CELL_FIELDS, Cell, Status, axes_text
from kernelsweep.core.dtypes import FLOATS
from kernelsweep.core.files import canonical_json
from kernelsweep.core.sides import Selector
from kernelsweep.core.study import grouped
from kernelsweep.core.text import joined_flags, listed, plural
from kernelsweep.planning.siblings import sibling_key
from kernelsweep.shard import Shard, columns

WrongShards = Mapping[tuple[object, ...], list[Shard]]
"""By what they have in common with their siblings."""

KERNEL_STUDIES = ("speedup", "roofline")
FLAGS = {
    "noisy": "the interval reaches more than 10% from the median on average",
    "busy_cpu": "other programs used the CPU",
    "busy_gpu": "another program had the GPU open",
    "throttled": "the GPU lowered its clock for power or heat",
    "near_empty_call": "the time is within 3x of an empty call's",
    "mixed_cores": "it ran on fast and slow cores, so evenly split work waited for the slow ones",
    "above_roof": "the rate is more than 3% above the measured roof",
    # Only shards from before version 0.2 have these two.
    "slow_on_unseen_inputs": "a call on new inputs took far longer than the samples",
    "overflowed": "an update in place left its type's range during the timed calls, as the spec's would",
}
WORST_FIRST: tuple[Status, ...] = ("wrong", "failed", "skipped", "ok")
# A shard's flag, but no reason for doubt: measuring again would give the same.
_NARROW = "narrow_vectors"
_NOISY_HALF_WIDTH, _NEAR_EMPTY = 0.10, 3
# Shards with no `energy_window` read NVML's counter over two of its 0.1 s steps. For calls of about that
# length, their reading can be off by a whole step: over 12% between these bounds, and up to half.
_ENERGY_BLIND_S = (0.024, 0.42)
_FROM_THE_SHARD = (
    *CELL_FIELDS,
    *("device", "status", "reason", "shard", "timer", "in_cache"),
    *("flops", "bytes", "items", "tuning", "details"),
)


@dataclass(frozen=True, kw_only=True)
class MeasuredCell(Cell, Timed):
    """A row of cells.csv, which docs/outputs.md explains."""

    device: str
    status: Status
    reason: str
    axes: str
    build: str  # the back end, with its toolchain
    cache: str
    in_cache: bool | None
    flops: float | None
    bytes: float | None
    items: float | None
    error: float | None
    error_ulp: float | None
    peak_bytes: float | None
    compile_s: float | None
    energy_j: float | None
    tuning: dict[str, Any]
    commit: str
    commit_date: str
    measured_at: str
    notes: str
    wrong_sibling: str = ""  # its shard, if this cell passed its own checks and is wrong only through that

    def columns(self, *names: str) -> dict[str, object]:
        return {name: getattr(self, name) for name in names}


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None


def _most(values: Iterable[float | None]) -> float | None:
    return max((float(value) for value in values if value is not None), default=None)


def _planned_dtype(shard: Shard) -> str:
    """Every repeat has this one, also one that failed before it measured anything."""
    planned = shard["provenance"].get("job", {}).get("options", {}).get("details", {})
    return str(planned.get("dtype") or shard["details"].get("dtype") or "")


def _dtype(shard: Shard) -> str:
    """As measured, or else as planned. Older shards record none, and all of the suite's were floats."""
    usual = FLOATS.get(shard["width"] or 0, "") if shard["study"] in KERNEL_STUDIES else ""
    return str(shard["details"].get("dtype") or _planned_dtype(shard) or usual)


def _notes(details: dict[str, Any], flags: set[str]) -> str:
    """What a time holds for. Each note follows the words "ran with"."""
    notes = []
    if _NARROW in flags:
        notes.append(
            f"{details['vector_bits']}-bit vectors on a {details['cpu_vector_bits']}-bit CPU "
            "that its compiler does not know"
        )
    if kinds := details.get("core_kinds"):
        notes.append(listed(plural(count, f"{kind} core") for kind, count in kinds.items()))
    return ";".join(notes)


def _with_time(cell: MeasuredCell) -> MeasuredCell:
    repeats = cell.samples_s
    median, count = median_of_repeats(repeats), sum(map(len, repeats))
    low, high = interval(median_draws(repeats, cell.shard))
    flags = [cell.flags]
    if (high - low) / 2 > _NOISY_HALF_WIDTH * median:
        flags.append("noisy")
    if median < _NEAR_EMPTY * (_median(shard["empty_s"] for shard in cell.shards) or 0):
        flags.append("near_empty_call")
    is_blind = _ENERGY_BLIND_S[0] <= median <= _ENERGY_BLIND_S[1] and "energy_window" not in cell.details
    return replace(
        cell,
        samples=count,
        median_s=median,
        mean_s=sum(map(sum, repeats)) / count,
        ci_low_s=low,
        ci_high_s=high,
        interval=coverage(repeats),
        flags=joined_flags(*flags),
        energy_j=None if is_blind else cell.energy_j,
    )


def _sibling_key(shard: Shard) -> tuple[object, ...]:
    return sibling_key(Cell(**columns(shard, *CELL_FIELDS)), shard["device"]), _planned_dtype(shard)


def _wrong_sibling(shard: Shard, wrong: WrongShards) -> Shard | None:
    """Another study may have run the very candidate that this one's search has rejected."""
    for sibling in wrong.get(_sibling_key(shard), ()):
        if sibling["study"] == shard["study"] or sibling["tuning"] == shard["tuning"]:
            return sibling
    return None


def _wrong_like(shard: Shard, sibling: Shard) -> dict[str, Any]:
    own, other = (columns(each, *AXES) for each in (shard, sibling))
    where = axes_text({axis: other[axis] for axis in AXES if other[axis] != own[axis]})
    return {
        "status": "wrong",
        "reason": f"the same code is wrong with {where}: {sibling['reason']}",
        "wrong_sibling": sibling["shard"],
    }


def _merge(shards: list[Shard], wrong: WrongShards) -> MeasuredCell:
    """One bad repeat spoils the cell, and so does a wrong sibling."""
    worst = min(shards, key=lambda shard: WORST_FIRST.index(shard["status"]))
    fields = columns(worst, *_FROM_THE_SHARD)
    if wrong and worst["status"] == "ok" and (sibling := _wrong_sibling(worst, wrong)):
        fields |= _wrong_like(worst, sibling)
    is_ok = fields["status"] == "ok"
    flags = {flag for shard in shards for flag in shard["flags"]} if is_ok else set()
    cell = MeasuredCell(
        **fields,
        shards=shards,
        repeats=len(shards),
        axes=axes_text(worst["params"]),
        dtype=_dtype(worst),
        build=str(Selector(worst["backend"], toolchain=worst["toolchain"])),
        cache=worst["details"].get("cache", ""),
        error=_most(shard["error"] for shard in shards),
        error_ulp=_most(shard["details"].get("error_ulp") for shard in shards),
        peak_bytes=_most(shard["details"].get("peak_bytes") for shard in shards),
        compile_s=_median(shard["compile_s"] for shard in shards),
        energy_j=None if "wrong_sibling" in fields else _median(shard["energy_j"] for shard in shards),
        commit=worst["provenance"].get("commit", ""),
        commit_date=worst["provenance"].get("commit_date", ""),
        measured_at=worst["provenance"].get("measured_at", ""),
        notes=_notes(worst["details"], flags),
        flags=joined_flags(*flags - {_NARROW}),
    )
    return _with_time(cell) if is_ok and all(map(len, cell.samples_s)) else cell


def wrong_shards(shards: Iterable[Shard]) -> WrongShards:
    return grouped((shard for shard in shards if shard["status"] == "wrong"), _sibling_key)


def measured_cells(shards: Iterable[Shard], wrong: WrongShards | None = None) -> list[MeasuredCell]:
    """In the order of each cell's first shard. For a part of a run, `wrong` are those of the whole."""
    shards = list(shards)
    wrong = wrong_shards(shards) if wrong is None else wrong
    repeats: dict[tuple[object, ...], list[Shard]] = {}
    for shard in shards:
        named = columns(shard, *AXES, "toolchain", "device").values()
        key = (*named, canonical_json(shard["params"]), _planned_dtype(shard))
        repeats.setdefault(key, []).append(shard)
    return [_merge(group, wrong) for group in repeats.values()]
