"""An explanation as text, and its code as files."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from kernelsweep.analysis.cells import cell_frame
from kernelsweep.analysis.roofs import nearer_roof, with_roofs
from kernelsweep.analysis.statistics.ratio import Ratio
from kernelsweep.backends.inspector import LOOP_REPORT
from kernelsweep.backends.launches import Launch
from kernelsweep.commands.explain.counters import COUNTERS
from kernelsweep.commands.explain.explanation import Explanation
from kernelsweep.commands.explain.reading import read
from kernelsweep.commands.explain.running import ExplainedCell
from kernelsweep.core.files import write_atomically
from kernelsweep.core.sides import Selector
from kernelsweep.core.text import duration, plural, printable, slug
from kernelsweep.planning.selection import cell_of

_LONGEST_NAME, _LONGEST_REMARK, _MOST_LOOP_LINES = 48, 140, 30
_SUFFIXES = ("asm", "sass", "ptx", "ll", "taichi-ir", "ttgir", LOOP_REPORT)


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "   ".join(text.ljust(width) for text, width in zip(row, widths, strict=True)).rstrip()


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."


def _rate(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _title(side: ExplainedCell) -> str:
    return str(Selector(side.shard["backend"], side.shard["variant"], side.shard["toolchain"]))


def _under_the_roofline(cell: Any) -> dict[str, str]:
    intensity = cell.flops / cell.bytes if cell.bytes else float("inf")
    rows = {"intensity": f"{intensity:.3g} FLOP a byte"}
    if pd.isna(cell.roof_gbps) or pd.isna(cell.roof_gflops):
        return rows
    moved = f"{cell.gbps / cell.limit_gbps:.0%} of {_rate(cell.limit_gbps)} GB/s"
    if cell.roof_gbps < cell.limit_gbps < cell.roof_cache_gbps:
        moved += " (some of its data stays in the cache)"
    if math.isinf(cell.roof_gflops):
        return rows | {"memory roof": f"{moved}; {cell.dtype} has no compute roof"}
    if cell.bound == "compute":
        unit = "tensor cores" if cell.roof_gflops == cell.roof_tensor_gflops else "compute"
        limit = f"{unit}: {cell.gflops / cell.roof_gflops:.0%} of {_rate(cell.roof_gflops)} GFLOP/s"
    else:
        limit = f"{cell.bound}: {moved}"
    return rows | {"ridge": f"{cell.roof_gflops / cell.roof_gbps:.3g} FLOP a byte", "limiting roof": limit}


def _facts(side: ExplainedCell, cell: Any) -> dict[str, str]:
    facts = {
        "time": f"{duration(cell.median_s)} ({duration(cell.ci_low_s)} to {duration(cell.ci_high_s)})",
        "samples": f"{cell.samples:,}, by the {cell.timer} timer",
    }
    if side.earlier:
        facts["in the sweep"] = duration(pd.Series(side.earlier["samples_s"]).median())
    facts["first call"] = duration(cell.compile_s) if pd.notna(cell.compile_s) else ""
    facts["parameters"] = " ".join(f"{name}={value}" for name, value in cell.tuning.items())
    facts["flags"] = cell.flags.replace(";", ", ")
    if pd.isna(cell.flops):  # the spec has no cost
        return facts
    facts["rate"] = f"{_rate(cell.gbps)} GB/s, {_rate(cell.gflops)} GFLOP/s"
    return facts | _under_the_roofline(cell)


def _side_by_side(explanation: Explanation) -> Iterator[str]:
    sides = explanation.sides
    cells = cell_frame([*(side.shard for side in sides), *explanation.roofs])
    cells = with_roofs(cells, cells).assign(bound=nearer_roof)
    columns = [_facts(side, cell) for side, cell in zip(sides, cells.itertuples(), strict=False)]
    names = dict.fromkeys(name for column in sorted(columns, key=len, reverse=True) for name in column)
    rows = [[name, *(column.get(name, "") for column in columns)] for name in names]
    titles = [_title(sides[0]), *(f"{_title(side)} (baseline)" for side in sides[1:])]
    yield from _table([["", *titles], *(row for row in rows if any(row[1:]))])
    if len(sides) > 1:
        subject, baseline = ([side.shard["samples_s"]] for side in sides)
        ratio = Ratio.of_samples(baseline, subject, seed=sides[0].shard["shard"])
        yield ""
        yield (
            f"  {_title(sides[0])} has {ratio.value:.1%} of its baseline's speed "
            f"({ratio.low:.1%} to {ratio.high:.1%}, within one process of each)."
        )


def _launches(side: ExplainedCell) -> Iterator[str]:
    launches = side.launches
    total = sum(launch.seconds for launch in launches) or 1
    rows = [
        [
            _short(each.name),
            f"{each.count}",
            duration(each.seconds),
            f"{each.seconds / total:.0%}",
            each.shape,
        ]
        for each in launches
    ]
    if rows:
        yield from _table([["launch", "count", "time", "share", ""], *rows])


def _machine_code(side: ExplainedCell) -> Iterator[str]:
    readings = [(listing, reading) for listing in side.listings if (reading := read(listing))]
    if not readings:
        return
    rows = [
        [
            _short(listing.name),
            f"{reading.instructions:,}",
            f"{reading.registers}",
            f"{reading.spill_bytes:,} B",
            f"{reading.vector_bits} bits" if reading.vector_bits else "scalar",
        ]
        for listing, reading in readings
    ]
    on_cpu = readings[0][0].suffix == "asm"
    heads = ("vector registers", "vector width") if on_cpu else ("registers", "widest access")
    yield ""
    yield from _table([["code", "instructions", heads[0], "spills", heads[1]], *rows])
    if looping := [(listing, reading) for listing, reading in readings if reading.loop]:
        longest = max(side.launches, key=lambda launch: launch.seconds, default=Launch("", 0)).name
        # A kernel's further functions are named `kernel.part`, and its launches start with its name.
        listing, reading = max(
            looping, key=lambda pair: (longest.startswith(pair[0].name.partition(".")[0]), pair[1].loop_work)
        )
        yield ""
        length = plural(len(reading.loop), "instruction")
        yield f"  The widest inner loop, in {_short(listing.name)} ({length}):"
        yield from (f"    {line}" for line in reading.loop[:_MOST_LOOP_LINES])
        if len(reading.loop) > _MOST_LOOP_LINES:
            yield "    ..."


def _loop_report(side: ExplainedCell) -> Iterator[str]:
    lines = [line for each in side.listings if each.suffix == LOOP_REPORT for line in each.text.splitlines()]
    if lines:
        yield ""
        yield "  What the compiler says of each loop:"
        yield from (f"    {textwrap.shorten(line, _LONGEST_REMARK)}" for line in lines[:_MOST_LOOP_LINES])
    if len(lines) > _MOST_LOOP_LINES:
        yield "    ..."


def _counters(side: ExplainedCell) -> Iterator[str]:
    for kernel, values in side.counters.items():
        yield ""
        yield f"  Nsight Compute, {_short(kernel)}:"
        rows = [[f"  {name}", f"{values[name]:.1f}"] for name in COUNTERS if name in values]
        yield from _table(rows)


def write_code(side: ExplainedCell) -> list[str]:
    """A file for each form, with all of the side's functions. Returns their names."""
    files: dict[str, str] = {}
    for each in side.listings:
        name = f"code.{slug(each.suffix)}"
        files[name] = files.get(name, "") + f"==== {each.name}\n{each.text}\n"
    for suffix in _SUFFIXES:  # those of an earlier explanation
        (side.folder / f"code.{suffix}").unlink(missing_ok=True)
    for name, text in files.items():
        write_atomically(side.folder / name, text)
    return list(files)


def _lines(explanation: Explanation, with_code: bool) -> Iterator[str]:
    shard = explanation.sides[0].shard
    yield f"{cell_of(shard).label()} on {shard['device']}"
    yield ""
    yield from (
        _side_by_side(explanation) if shard["status"] == "ok" else [f"  {shard['status']}: {shard['reason']}"]
    )
    yield from (f"  {note}" for note in explanation.notes)
    for side in (side for side in explanation.sides if side.shard["status"] != "failed"):
        yield from ("", _title(side), *_launches(side), *_machine_code(side), *_loop_report(side))
        yield from _counters(side)
        yield from (f"  {note}" for note in dict.fromkeys(side.notes))
        for place, name in enumerate(write_code(side)):
            if with_code or not place:
                yield ""
            yield f"  {side.folder / name}"
            if with_code:
                yield from (side.folder / name).read_text().expandtabs().splitlines()


def show(explanation: Explanation, *, with_code: bool) -> None:
    print(*map(printable, _lines(explanation, with_code)), sep="\n")
