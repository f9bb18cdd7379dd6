"""Runs a study's drawing function, and saves what it drew."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import matplotlib as mpl

mpl.use("Agg")
# seaborn would import SciPy's statistics for plots that we never draw, which takes longer than a figure.
if "scipy" not in sys.modules:
    sys.modules["scipy"] = None  # type: ignore[assignment]
    import seaborn  # noqa: F401

    del sys.modules["scipy"]

from kernelsweep.analysis.cells import records
from kernelsweep.analysis.figures.style import Drawing, panels, save, save_with_caption, styled
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.wording import Names, cache_note
from kernelsweep.core.figure_settings import FigureSettings


def write_figure(results: Results, folder: Path, name: str, draw: str, arguments: Mapping[str, Any]) -> None:
    settings = FigureSettings.of(results.config)
    with styled(settings):
        if drawing := resolve_name(draw)(results, **arguments):
            cells = [cell for cell in records(results.cells) if cell.samples and cell.algorithm != "roof"]
            if drawn := set(drawing.algorithms):
                cells = [cell for cell in cells if cell.algorithm in drawn]
            drawing = replace(
                drawing, caption=f"{drawing.caption} {cache_note(cells, Names(results).algorithm)}"
            )
            save_with_caption(drawing, folder / "figures", name, titled=settings.titles)


def write_notice(folder: Path, name: str) -> None:
    """Snakemake was promised the file before its cells turned out wrong, failed or skipped."""
    with styled(FigureSettings()):
        figure, (axes,) = panels(1, size=(1, 1))
        notice = "Too few of this figure's cells are ok.\ntables/cells.csv says why."
        axes.text(0.5, 0.5, notice, ha="center", va="center")
        axes.set_axis_off()
        save(Drawing(figure, name), folder / "figures", name)
