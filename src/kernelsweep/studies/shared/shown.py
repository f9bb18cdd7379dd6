"""Which algorithms the figures show."""

from collections.abc import Iterable

from kernelsweep.core.errors import UserError, unknown_name
from kernelsweep.core.figure_settings import FigureSettings
from kernelsweep.core.files import KERNELS, home
from kernelsweep.core.study import Entry, Outline


def shown(entries: Iterable[Entry], outline: Outline) -> list[Entry]:
    chosen = FigureSettings.of(outline.config).algorithms
    return [entry for entry in entries if not chosen or entry.cell.algorithm.lower() in chosen]


def refuse_unknown_algorithms(outline: Outline) -> None:
    """One that the working copy has may be named also where this run leaves it out."""
    known = {entry.cell.algorithm.lower() for entry in outline.of("speedup")}
    for name in FigureSettings.of(outline.config).algorithms:
        if name not in known and not (home() / KERNELS / name).is_dir():
            raise UserError(
                f"config key figures.algorithms: {unknown_name('algorithm', name, sorted(known))}"
            )
