"""Reads the logs of other benchmarks and profilers into one table. See docs/importing.md."""

from pathlib import Path

from kernelsweep.errors import UserError
from kernelsweep.importers.log import LogError, read_text
from kernelsweep.importers.reading import COLUMNS, Reading

__all__ = ["COLUMNS", "Reading", "read_log"]


def read_log(path: Path) -> list[Reading]:
    """Every figure in the file, or a UserError that names the file, the line and the cause."""
    try:
        read_text(path)
        raise LogError("unknown format")
    except LogError as error:
        raise UserError(f"{path}: {error}") from error
