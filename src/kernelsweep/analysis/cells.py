"""Merges shards into a row per cell, with rates, the share of the roof and reasons for doubt."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.roofs import KERNEL_STUDIES, measured_roofs, share_of_roof
from kernelsweep.analysis.statistics import coverage, interval, median_draws, median_of_repeats
from kernelsweep.core.cell import AXES, axes_text
from kernelsweep.core.files import canonical_json
from kernelsweep.core.sides import Selector
from kernelsweep.core.spec import FLOATS
from kernelsweep.core.text import listed, plural
from kernelsweep.shard import Shard, columns

CSV_COLUMNS = [
    *AXES,
    *(
        "device",
        "status",
        "reason",
        "samples",
        "median_s",
        "mean_s",
        "ci_low_s",
        "ci_high_s",
        "gbps",
        "gflops",
    ),
    *("roof_pct", "in_cache", "error", "shard", "flags", "timer", "repeats", "compile_s", "energy_j"),
    *("params", "tuning", "interval", "toolchain", "axes", "dtype", "notes"),
]
FLAGS = {
    "noisy": "the interval reaches more than 10% from the median on average",
    "busy_cpu": "other programs used the CPU",
    "busy_gpu": "another program had the GPU open",
    "throttled": "the GPU lowered its clock for power or heat",
    "near_empty_call": "the time is within 3x of an empty call's",
    "slow_on_unseen_inputs": "a call on new inputs took far longer than the samples",
    "overflowed": "an update in place left its type's range during the timed calls, as the spec's would",
    "mixed_cores": "it ran on fast and slow cores, so evenly split work waited for the slow ones",
    "above_roof": "the rate is more than 3% above the measured roof",
}
# A shard's flag, but no reason for doubt: measuring again would give the same.
_NARROW = "narrow_vectors"
_NOISY_HALF_WIDTH, _NEAR_EMPTY, _ABOVE_ROOF_PCT = 0.10, 3, 103
# Shards with no `energy_window` read NVML's counter over two of its 0.1 s steps. For calls of about that
# length, their reading can be off by a whole step: over 12% between these bounds, and up to half.
_ENERGY_BLIND_S = (0.024, 0.42)
_KEPT = (
    *AXES,
    "device",
    "status",
    "reason",
    "in_cache",
    "shard",
    "timer",
    "flops",
    "bytes",
    "items",
    "params",
    "tuning",
    "details",
    "toolchain",
)
_WORST_FIRST = ("wrong", "failed", "skipped", "ok")
_REALS = [
    "median_s",
    "mean_s",
    "ci_low_s",
    "ci_high_s",
    "error",
    "compile_s",
    "energy_j",
    "flops",
    "bytes",
    "items",
]


def _median_of(shards: list[Shard], name: str) -> float | None:
    values = [value for shard in shards if (value := columns(shard, name)[name]) is not None]
    return (values[0] if len(values) == 1 else float(np.median(values))) if values else None


def _dtype(shard: Shard) -> str:
    """As measured, or else as planned. Older shards record none, and all of the suite's were floats."""
    planned = shard["provenance"].get("job", {}).get("options", {}).get("details", {})
    usual = FLOATS.get(shard["width"] or 0, "") if shard["study"] in KERNEL_STUDIES else ""
    return str(shard["details"].get("dtype") or planned.get("dtype") or usual)


def _notes(details: dict[str, Any], flags: set[str]) -> Iterator[str]:
    """What a time holds for. Each follows the words "ran with"."""
    if _NARROW in flags:
        yield (
            f"{details['vector_bits']}-bit vectors on a {details['cpu_vector_bits']}-bit CPU "
            "that its compiler does not know"
        )
    if kinds := details.get("core_kinds"):
        yield listed(plural(count, f"{kind} core") for kind, count in kinds.items())


def _merge(shards: list[Shard]) -> dict[str, Any]:
    """One bad repeat spoils the cell."""
    lead = min(shards, key=lambda shard: _WORST_FIRST.index(shard["status"]))
    row = columns(lead, *_KEPT)
    row |= {"shards": shards, "repeats": len(shards), "samples": 0, "interval": ""}
    row |= {"axes": axes_text(lead["params"]), "dtype": _dtype(lead)}
    row["build"] = str(Selector(lead["backend"], toolchain=lead["toolchain"]))
    row |= {name: _median_of(shards, name) for name in ("compile_s", "energy_j")}
    row["error"] = max((shard["error"] for shard in shards if shard["error"] is not None), default=None)
    flags = {flag for shard in shards for flag in shard["flags"]} if lead["status"] == "ok" else set()
    row["notes"] = ";".join(_notes(lead["details"], flags))
    flags.discard(_NARROW)
    repeats = [shard["samples_s"] for shard in shards]
    if lead["status"] == "ok" and all(repeats):
        median, (low, high) = median_of_repeats(repeats), interval(median_draws(repeats, lead["shard"]))
        row |= {"samples": sum(map(len, repeats)), "median_s": median, "ci_low_s": low, "ci_high_s": high}
        row |= {"mean_s": sum(map(sum, repeats)) / row["samples"], "interval": coverage(repeats)}
        if (high - low) / 2 > _NOISY_HALF_WIDTH * median:
            flags.add("noisy")
        if _ENERGY_BLIND_S[0] <= median <= _ENERGY_BLIND_S[1] and "energy_window" not in lead["details"]:
            row["energy_j"] = None
        if median < _NEAR_EMPTY * (_median_of(shards, "empty_s") or 0):
            flags.add("near_empty_call")
    return row | {"flags": ";".join(sorted(flags))}


def cell_frame(shards: list[Shard]) -> pd.DataFrame:
    repeats: dict[tuple[Any, ...], list[Shard]] = {}
    for shard in shards:
        key = (*columns(shard, *AXES, "toolchain", "device").values(), canonical_json(shard["params"]))
        repeats.setdefault(key, []).append(shard)
    names = list(
        dict.fromkeys(
            [
                *_KEPT,
                "shards",
                "repeats",
                "samples",
                "flags",
                "interval",
                "axes",
                "dtype",
                "notes",
                "build",
                *_REALS,
            ]
        )
    )
    cells = pd.DataFrame([_merge(group) for group in repeats.values()], columns=names)
    cells = cells.astype(
        {"width": "Int64", "cores": "Int64", "in_cache": "boolean", **dict.fromkeys(_REALS, float)}
    )
    cells["gbps"] = cells["bytes"] / cells["median_s"] / 1e9
    cells["gflops"] = cells["flops"] / cells["median_s"] / 1e9
    cells["roof_pct"] = share_of_roof(cells, measured_roofs(cells))
    above = cells["roof_pct"] > _ABOVE_ROOF_PCT
    cells.loc[above, "flags"] = ("above_roof;" + cells.loc[above, "flags"]).str.rstrip(";")
    return cells
