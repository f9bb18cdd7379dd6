"""Checked kernel benchmarks, from a sweep grid to tables and figures."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kernelsweep.outputs.archive.frames import Frames


def load(run: str | PathLike[str]) -> "Frames":
    """A run's `cells` and `samples` as data frames, from its folder or its archive."""
    from pkgutil import resolve_name

    # By name: every job imports this file, and what it imports is part of every cell's key.
    return resolve_name("kernelsweep.outputs.archive.frames:read_frames")(run)
