"""The unroll study's tables, listings and findings."""

import math
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from kernelsweep.analysis.listings import read_listings, write_listings
from kernelsweep.analysis.measured import MeasuredCell
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import each_row, write_csv
from kernelsweep.core.text import joined_flags, listed, plural
from kernelsweep.studies.unroll.cells import AXES
from kernelsweep.toolchain.instructions.loops import main_loop

# A build is a back end with its toolchain, such as `c@clang`. The files have a column for each of the two.
_LOOP = ["device", "backend", "toolchain", "kernel"]
_HELD = [*_LOOP, *(axis for axis in AXES if axis != "factor")]
# An interval from one process leaves out how processes differ, which is about this much.
_LEAST_LEAD = 1.02
_COPIED = ["backend", "toolchain", "build", "device", "size", "status", "median_s", "ci_low_s", "ci_high_s"]
_ORIGIN = ["reason", "flags", "shard", "interval"]
_CODE_TYPES = {
    "code_bytes": "Int64",
    "instructions": "Int64",
    "integer_per_element": "float",
    "registers": "Int64",
    "spill_bytes": "Int64",
    "copies": "Int64",
    "unrolled": "boolean",
    "vector_lanes": "Int64",
    "vectorised": "boolean",
    "fused": "boolean",
}
_COLUMNS = [
    "kernel",
    *AXES,
    "trips",
    *_COPIED,
    "gflops",
    "language",
    *_CODE_TYPES,
    "listings",
    "listings_note",
    *_ORIGIN,
    "may_reorder",
]
_SUMMARY_COLUMNS = [
    *_LOOP,
    *AXES[1:],
    "factors",
    "best_factor",
    "tied_factors",
    "gflops",
    "speedup_over_off",
    "flags",
]


def code_facts(cell: MeasuredCell) -> dict[str, Any]:
    """From the machine code, or from the PTX where that is all there is."""
    listings, params = read_listings(cell), cell.params
    facts: dict[str, Any] = {"listings": listings.paths, "listings_note": listings.note}
    if not listings.code:
        return facts
    language, code = next(iter(listings.code.items()))
    facts |= {"language": language, "instructions": len(code.instructions)}
    if language != "ptx":
        facts |= {"code_bytes": code.size_bytes, "registers": code.registers, "spill_bytes": code.spill_bytes}
    per_trip = params["lanes"] * params["tile"]
    if loop := main_loop(code, per_trip * params["trips"]):
        # More than the trips means that the compiler also put several items side by side.
        copies = min(max(loop.multiplies // per_trip, 1), params["trips"])
        facts |= {"copies": copies, "unrolled": copies > 1, "fused": loop.fused}
        facts |= {"vector_lanes": loop.lanes, "vectorised": loop.lanes > 1}
        facts["integer_per_element"] = loop.integer_instructions / loop.multiplies
    return facts


def axis_order(value: int | str) -> tuple[int, int]:
    """Factors run from off through the numbers to full and auto."""
    named = {"off": 0, "full": 2, "auto": 3}
    return (named[str(value)], 0) if value in named else (1, int(value))


@lru_cache(maxsize=1)  # the tables, figures and findings all start here, and listings are slow to read
def table(results: Results) -> pd.DataFrame:
    rows: list[dict[str, Any]] = [
        cell.columns(*_COPIED, *_ORIGIN)
        | {"gflops": (cell.flops or math.nan) / cell.median_s / 1e9}
        | cell.params
        | {"kernel": cell.case, "factor": str(cell.params["factor"])}
        | {"may_reorder": cell.shards[0]["provenance"].get("fast_math")}
        | code_facts(cell)
        for cell in results.cells_of("unroll")
    ]
    rows.sort(key=lambda row: [row["kernel"], row["build"], *(axis_order(row[axis]) for axis in AXES[::-1])])
    return pd.DataFrame(rows, columns=_COLUMNS).astype(_CODE_TYPES | {"may_reorder": "boolean"})


def leaders(curve: pd.DataFrame) -> pd.DataFrame:
    """The fastest row, and the rows that the intervals do not separate from it."""
    fastest = curve.sort_values("median_s").iloc[0]
    overlaps = curve["ci_low_s"] <= fastest["ci_high_s"]
    return curve[overlaps | (curve["median_s"] < _LEAST_LEAD * fastest["median_s"])]


def _along(rows: pd.DataFrame, axis: str) -> list[pd.DataFrame]:
    """Each set of two or more timed rows that differ in `axis` alone."""
    if axis == "fma":  # Taichi may ignore the switch, and then the two sides would not be what they say
        rows = rows[(rows["fused"] == rows["fma"]).fillna(True)]
    groups = rows[rows["status"] == "ok"].groupby(
        [*_LOOP, *(each for each in AXES if each != axis)], sort=False
    )
    return [curve for _, curve in groups if len(curve) > 1]


def curves(results: Results, axis: str) -> list[pd.DataFrame]:
    """For each loop on each back end, its longest curve along `axis`; of equals, the nearest to the base."""
    base = results.config["unroll"]["base"]

    def merit(curve: pd.DataFrame) -> tuple[int, int]:
        return len(curve), sum(str(curve[each].iloc[0]) == str(base[each]) for each in AXES if each != axis)

    by_loop: dict[tuple[str, ...], list[pd.DataFrame]] = {}
    for curve in _along(table(results), axis):
        by_loop.setdefault(tuple(curve[_LOOP].iloc[0]), []).append(curve)
    return [max(candidates, key=merit) for candidates in by_loop.values()]


def _verdict(curve: pd.DataFrame) -> dict[str, Any]:
    tied, off = list(leaders(curve)["factor"]), curve.loc[curve["factor"] == "off", "median_s"]
    return {name: curve[name].iloc[0] for name in (*_LOOP, *AXES[1:])} | {
        "factors": len(curve),
        "best_factor": tied[0] if len(tied) == 1 else "",
        "tied_factors": " ".join(tied) if len(tied) > 1 else "",
        "gflops": curve["gflops"].max(),
        "speedup_over_off": off.min() / curve["median_s"].min(),
        "flags": joined_flags(*curve["flags"]),
    }


def summary(results: Results) -> pd.DataFrame:
    """A row for each comparison of factors."""
    return pd.DataFrame(map(_verdict, _along(table(results), "factor")), columns=_SUMMARY_COLUMNS)


def write_tables(results: Results, folder: Path) -> None:
    write_csv(table(results).drop(columns="build"), folder / "tables" / "unroll.csv")
    write_csv(summary(results), folder / "tables" / "unroll_summary.csv")
    write_listings(results.cells_of("unroll"), folder)


def _in_words(verdict: dict[str, Any]) -> str:
    choice = f"factor {verdict['best_factor']} is fastest"
    if verdict["tied_factors"]:
        choice = (
            f"no best factor, as the intervals do not separate {verdict['tied_factors'].replace(' ', ', ')}"
        )
    gain = verdict["speedup_over_off"]
    over_off = f", {gain:.2f}x the speed of off" if pd.notna(gain) and verdict["best_factor"] != "off" else ""
    doubt = f", flagged {verdict['flags'].replace(';', ' and ')}" if verdict["flags"] else ""
    return f"its {verdict['kernel']} loop: {choice} ({verdict['gflops']:,.1f} GFLOP/s{over_off}{doubt})"


def _best_factors(results: Results) -> Iterator[str]:
    verdicts: dict[str, list[str]] = {}
    for curve in curves(results, "factor"):
        where = f"{curve['build'].iloc[0]} on {curve['device'].iloc[0]}"
        verdicts.setdefault(where, []).append(_in_words(_verdict(curve)))
    yield from (
        f"The unrolling study's own kernels, for {where}. In {'; in '.join(parts)}."
        for where, parts in verdicts.items()
    )


def _surprises(rows: pd.DataFrame) -> Iterator[str]:
    """Where the code is not what the source asked for."""
    read = rows[rows["copies"].notna()]
    for what, found in {
        "unrolled the loop although the factor is off": (read["factor"] == "off") & read["unrolled"],
        "left the loop rolled despite a factor": ~read["factor"].isin(["off", "auto"]) & ~read["unrolled"],
        "left the lanes scalar": (read["lanes"] > 1) & ~read["vectorised"],
        "vectorised scalar source": (read["lanes"] == 1) & read["vectorised"],
        "fused no multiply-add although FMA is on": read["fma"] & ~read["fused"],
        "fused multiply-adds although FMA is off": ~read["fma"] & read["fused"],
        "spilled registers": read["spill_bytes"].fillna(0) > 0,
    }.items():
        counts = read[found.astype(bool)].groupby("build", sort=False).size()
        if not counts.empty:
            where = ", ".join(f"{plural(count, 'cell')} of {backend}" for backend, count in counts.items())
            yield f"The compiler {what} in {where}."


def _arithmetic(rows: pd.DataFrame) -> str:
    fusing = {True: "fused", False: "unfused"}
    order = "which it may reorder" if rows["may_reorder"].any() else "in the source's order"
    return f"{listed(fusing[each] for each in rows['fused'].unique())} multiply-adds {order}"


def _unlike_arithmetic(results: Results) -> Iterator[str]:
    """Of the back ends whose factors share a figure."""
    if not (compared := curves(results, "factor")):
        return
    for device, rows in pd.concat(compared).dropna(subset=["fused", "may_reorder"]).groupby("device"):
        kinds = {str(backend): _arithmetic(own) for backend, own in rows.groupby("build")}
        if len(set(kinds.values())) > 1:
            each = "; ".join(f"{backend} has {kind}" for backend, kind in kinds.items())
            yield f"On {device!s} the arithmetic differs, so compare factors and not back ends: {each}."


def findings(results: Results) -> list[str]:
    return [*_best_factors(results), *_unlike_arithmetic(results), *_surprises(table(results))]


def method(results: Results) -> Iterator[str]:
    yield "The unrolled loops hold float32 multiplications and additions, and no other float operation."
    if (results.ok("unroll")["backend"] == "taichi_cuda").any():
        yield (
            "Taichi's CUDA code fuses them whatever is asked. It also keeps approximate division and "
            "square roots without fast math, but these loops have neither."
        )
    yield from _unlike_arithmetic(results)


def page_columns(results: Results) -> dict[str, dict[str, list[Any]]]:
    rows = table(results)
    behind = {key: list(own["shard"]) for key, own in rows[rows["status"] == "ok"].groupby(_HELD)}
    return {
        "unroll_summary.csv": {"sums_up": [behind[tuple(row)] for row in each_row(summary(results)[_HELD])]}
    }
