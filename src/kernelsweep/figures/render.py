"""Each scene's frame time on each renderer: a figure for our scenes, and one for glmark2's."""

from pathlib import Path

from kernelsweep.analysis.render import OURS, readings
from kernelsweep.analysis.results import Results
from kernelsweep.figures.side_by_side import device_looks, dot_plot, legend_inches
from kernelsweep.figures.style import panels, save, shared_legend

_LINE_INCHES, _PLOT_INCHES, _LETTER_INCHES, _LONGEST_NAME = 0.17, 5, 0.05, 110


def draw(results: Results, folder: Path) -> None:
    rows = readings(results)
    rows = rows[rows["status"] == "ok"]
    looks = device_looks(rows)
    for suite, scenes in rows.groupby("suite"):
        names = [
            name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}..."
            for name in scenes["scene"].unique()
        ]
        width = _PLOT_INCHES + _LETTER_INCHES * max(map(len, names))
        height = _LINE_INCHES * len(names) + legend_inches(scenes) + 0.5
        figure, (axes,) = panels(1, size=(width, height))
        dot_plot(axes, scenes, "scene", "frame_ms", looks)
        axes.set_yticklabels(names)
        axes.tick_params("y", labelsize=7)
        axes.set_xlabel("frame time (ms); lower is better")
        shared_legend(figure, columns=1)
        if suite == OURS:
            save(figure, folder, "render_scenes", f"kernelsweep's scenes at {scenes['frame'].iloc[0]}")
        else:
            save(figure, folder, "render_glmark2", "glmark2's scenes")
