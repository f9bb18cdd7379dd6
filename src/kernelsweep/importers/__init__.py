"""Reads the logs of other benchmarks and profilers into one table. See docs/importing.md."""

import re
from functools import partial
from pathlib import Path
from types import ModuleType

from kernelsweep.core.errors import UserError, say
from kernelsweep.importers import (
    clpeak_records,
    clpeak_text,
    clpeak_xml,
    glmark2_csv,
    glmark2_xml,
    ncu_csv,
    ncu_text,
    nvprof,
    nvprof_trace,
    osu,
    rma_csv,
    scene_text,
)
from kernelsweep.importers.failures import cut_report, doubt_report, unread_report, why_no_figures
from kernelsweep.importers.log import Line, LogError, read_text, split_by_writer, squeeze
from kernelsweep.importers.reading import COLUMNS, Reading, join_readers
from kernelsweep.importers.wrapping import check_for_cuts, with_hint

__all__ = ["COLUMNS", "Reading", "read_log"]

# A format has:
# - `read(lines, used)`, which passes over other tools' lines, and adds the numbers of its own to `used`;
# - `DESCRIPTION`, a pattern for the start of its lines that hold no result, such as the driver's version;
# - `SIGNATURES`: patterns of which each such log, in lower case, holds one. They spare a large unrelated
#   file the parsing, and are quick to search because each starts with a literal;
# - perhaps `doubts(lines)`, which gives the lines that it reads although they may be cut, each with the sign.
_FORMATS = (
    *(clpeak_text, clpeak_xml, clpeak_records, scene_text, glmark2_csv, glmark2_xml),
    *(nvprof, nvprof_trace, ncu_text, ncu_csv, rma_csv, osu),
)


def read_log(path: Path) -> list[Reading]:
    """Every figure in the file, or a UserError that names the file, the line and the cause.

    Lines that hold a number and gave no figure are listed on the standard error stream.
    """
    try:
        readings, reports = _read_figures(read_text(path))
    except LogError as error:
        place = f"{path}, line {error.line}" if error.line else path
        raise UserError(f"{place}: {error}") from error
    for report in reports:
        say(f"{path}: {report}")
    return readings


def _read_figures(text: str) -> tuple[list[Reading], list[str]]:
    lowered = text.lower()
    formats = [each for each in _FORMATS if any(re.search(pattern, lowered) for pattern in each.SIGNATURES)]
    if not formats:
        raise why_no_figures(text)
    description = re.compile("|".join(each.DESCRIPTION for each in formats))
    readings: list[list[Reading]] = []
    unread: set[Line] = set()
    doubtful: set[Line] = set()
    maybe_cut: list[tuple[Line, str]] = []
    for lines in split_by_writer(text):
        used: set[int] = set()
        try:
            readings.append(_read_lines(formats, lines, used))
        except LogError as error:
            raise with_hint(error, lines) from error
        left = [
            line for line in lines if line.number not in used and not description.match(squeeze(line.text))
        ]
        numbers = {line.number for line in left}
        doubtful |= check_for_cuts(lines, readings[-1], numbers, partial(_read_lines, formats))
        unread.update(left)
        found = (doubt for each in formats if hasattr(each, "doubts") for doubt in each.doubts(lines))
        maybe_cut += [(line, sign) for line, sign in found if line.number in used]
    if not any(readings):
        raise why_no_figures(text)
    reports = [unread_report(sorted(unread - doubtful)), *map(doubt_report, sorted(doubtful))]
    reports += [cut_report(line, sign) for line, sign in maybe_cut]
    return join_readers(readings), [report for report in reports if report]


def _read_lines(formats: list[ModuleType], lines: list[Line], used: set[int]) -> list[Reading]:
    return join_readers(each.read(lines, used) for each in formats)
