"""Each scene's frame time on each renderer: a figure for our scenes, and one for glmark2's."""

from kernelsweep.analysis.figures.side_by_side import device_looks, dot_plot, legend_inches
from kernelsweep.analysis.figures.style import Drawing, panels, shared_legend
from kernelsweep.analysis.results import Results
from kernelsweep.studies.render.cells import OURS
from kernelsweep.studies.render.tables import readings

_LINE_INCHES, _PLOT_INCHES, _LETTER_INCHES, _LONGEST_NAME = 0.17, 5, 0.05, 110


def draw(results: Results, suite: str) -> Drawing | None:
    rows = readings(results)
    scenes = rows[(rows["status"] == "ok") & (rows["suite"] == suite)]
    if scenes.empty:
        return None
    names = [
        name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}..."
        for name in scenes["scene"].unique()
    ]
    width = _PLOT_INCHES + _LETTER_INCHES * max(map(len, names))
    height = _LINE_INCHES * len(names) + legend_inches(scenes) + 0.5
    figure, (axes,) = panels(1, size=(width, height))
    dot_plot(axes, scenes, "scene", "frame_ms", device_looks(scenes))
    axes.set_yticklabels(names)
    axes.tick_params("y", labelsize=7)
    axes.set_xlabel("frame time (ms); lower is better")
    shared_legend(figure, columns=1)
    frame = f" at {scenes['frame'].iloc[0]}" if suite == OURS else ""
    return Drawing(figure, f"{suite}'s scenes{frame}")
