"""Runs a study's drawing function, and saves what it drew."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from kernelsweep.analysis.figures.style import Drawing, panels, save, save_with_caption, styled
from kernelsweep.analysis.results import Results
from kernelsweep.core.figure_settings import FigureSettings


def write_figure(results: Results, folder: Path, name: str, draw: str, arguments: Mapping[str, Any]) -> None:
    settings = FigureSettings.of(results.config)
    with styled(settings):
        if drawing := resolve_name(draw)(results, **arguments):
            save_with_caption(drawing, folder / "figures", name, titled=settings.titles)


def write_notice(folder: Path, name: str) -> None:
    """Snakemake was promised the file before its cells turned out wrong, failed or skipped."""
    figure, (axes,) = panels(1, size=(1, 1))
    axes.text(
        0.5,
        0.5,
        "Too few of this figure's cells are ok.\ntables/cells.csv says why.",
        ha="center",
        va="center",
    )
    axes.set_axis_off()
    save(Drawing(figure, name), folder / "figures", name)
