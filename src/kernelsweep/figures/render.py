"""Each scene's frame time on each renderer: a figure for our scenes, and one for glmark2's."""

import textwrap
from pathlib import Path

from kernelsweep.analysis.render import OURS, readings
from kernelsweep.analysis.results import Results
from kernelsweep.figures.side_by_side import device_looks, dot_plot, legend_inches
from kernelsweep.figures.style import panels, save, shared_legend

_LINE_INCHES, _LONGEST_LINE = 0.2, 60


def draw(results: Results, folder: Path) -> None:
    rows = readings(results)
    rows = rows[rows["status"] == "ok"]
    looks = device_looks(rows)
    for suite, scenes in rows.groupby("suite"):
        names = [textwrap.fill(scene, _LONGEST_LINE, max_lines=2) for scene in scenes["scene"]]
        height = _LINE_INCHES * scenes["scene"].nunique() + legend_inches(scenes) + 0.5
        figure, (axes,) = panels(1, size=(8, height))
        dot_plot(axes, scenes, "scene", "frame_ms", looks)
        axes.set_yticklabels(dict(zip(scenes["scene"], names, strict=True)).values(), linespacing=0.85)
        axes.tick_params("y", labelsize=7)
        axes.set_xlabel("frame time (ms); lower is better")
        shared_legend(figure, columns=1)
        if suite == OURS:
            save(figure, folder, "render_scenes", f"kernelsweep's scenes at {scenes['frame'].iloc[0]}")
        else:
            save(figure, folder, "render_glmark2", "glmark2's scenes")
