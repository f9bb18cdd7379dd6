"""Reads the logs of other benchmarks and profilers into one table. See docs/importing.md."""

import re
from pathlib import Path

from kernelsweep.core.errors import UserError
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
from kernelsweep.importers.failures import why_no_figures
from kernelsweep.importers.log import LogError, read_text, split_by_writer
from kernelsweep.importers.reading import COLUMNS, Reading, join_readers

__all__ = ["COLUMNS", "Reading", "read_log"]

# A format has `read(lines)`, which passes over other tools' lines, and `SIGNATURES`: patterns of
# which each such log, in lower case, holds one. They spare a large unrelated file the parsing, and are
# quick to search because each starts with a literal.
_FORMATS = (
    *(clpeak_text, clpeak_xml, clpeak_records, scene_text, glmark2_csv, glmark2_xml),
    *(nvprof, nvprof_trace, ncu_text, ncu_csv, rma_csv, osu),
)


def read_log(path: Path) -> list[Reading]:
    """Every figure in the file, or a UserError that names the file, the line and the cause."""
    try:
        return _read_figures(read_text(path))
    except LogError as error:
        place = f"{path}, line {error.line}" if error.line else path
        raise UserError(f"{place}: {error}") from error


def _read_figures(text: str) -> list[Reading]:
    lowered = text.lower()
    formats = [each for each in _FORMATS if any(re.search(pattern, lowered) for pattern in each.SIGNATURES)]
    streams = split_by_writer(text) if formats else []
    readings = join_readers(each.read(lines) for each in formats for lines in streams)
    if not readings:
        raise why_no_figures(text)
    return readings
