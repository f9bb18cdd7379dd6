"""glmark2's `--results-file` CSV. It has no header: a row about the run, then a row per scene."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from kernelsweep.importers.glmark2_scenes import BUILT_IN_SCENES, NO_FIGURES, scene_readings
from kernelsweep.importers.log import Line, LogError
from kernelsweep.importers.numbers import parse_count, parse_decimal
from kernelsweep.importers.reading import Devices, Reading, runs_apart
from kernelsweep.importers.tables import DELIMITERS, split_cells, without_padding
from kernelsweep.importers.wrapping import WRAPPED

_SCENE = re.compile(rf"\[(?:{BUILT_IN_SCENES})\] ")
SIGNATURES = ("glmark2", _SCENE.pattern)
DESCRIPTION = r"glmark2 \d{4}\.\d"

_EXECUTABLE = re.compile(r"glmark2[\w.-]*")
_STATUSES = ("success", "unsupported", "failure", "unknown")
_END_OF_A_ROW = re.compile(r'\d","Success"$')
_CPU = ("frame_time", "user_time", "system_time", "cpu_busy")
# `--results` chooses the columns, and their number tells the choices apart, except for five.
_LAYOUTS: dict[int, tuple[str, ...]] = {
    0: (),
    1: ("shader_time",),
    2: ("fps", "frame_time"),
    3: ("fps", "frame_time", "shader_time"),
    4: _CPU,
    5: ("fps", *_CPU),
    6: ("fps", *_CPU, "shader_time"),
}
_RESULTS_OPTION = re.compile(r"--results[ =](\S+)")


def read(lines: list[Line], used: set[int]) -> Iterator[Reading]:
    return runs_apart(_readings(lines, used))


def _readings(lines: list[Line], used: set[int]) -> Iterator[Reading]:
    devices = Devices("glmark2")
    command = None
    for line, following in zip_longest(lines, lines[1:]):
        if line.is_boundary:
            command = None
        if _END_OF_A_ROW.search(line.text) and not re.search(r"\[\w+\]", line.text):
            raise LogError(f"the row does not start with a scene, such as '[build]'; {WRAPPED}", line.number)
        if command is None and "[" not in line.text and "glmark2" not in line.text:
            continue
        rows = [_cells(line, delimiter) for delimiter in DELIMITERS]
        if run := next((row for row in rows if len(row) > 4 and _EXECUTABLE.fullmatch(row[1])), None):
            command = run[0]
            if line.text.count('"') % 2:
                raise LogError(f"the row ends inside a cell; {WRAPPED}", line.number)
            devices.start(run[4])
            used.add(line.number)
            continue
        named = [row for row in rows if row and _SCENE.match(row[0])]
        candidates = named if command is None else rows
        if row := next((row for row in candidates if len(row) > 1 and row[-1].lower() in _STATUSES), None):
            used.add(line.number)
            figures = _figures(row[1:-1], command, line) if row[-1].lower() == "success" else NO_FIGURES
            yield from scene_readings(devices.latest(), row[0], figures)
        elif named and command is not None and not re.search(r":( |$)", line.text):
            if following and following.text.endswith('"') and "glmark2" not in following.text:
                raise LogError(f"the row has no status, such as 'Success'; {WRAPPED}", line.number)
            # The run was killed before it finished this row.
            used.add(line.number)
            yield from scene_readings(devices.latest(), min((row[0] for row in named), key=len), NO_FIGURES)


def _cells(line: Line, delimiter: str) -> list[str]:
    cells = without_padding(split_cells(line, delimiter))
    return cells[next((index for index, cell in enumerate(cells) if cell), 0) :]


def _figures(cells: list[str], command: str | None, line: Line) -> dict[str, str]:
    option = _RESULTS_OPTION.search(command or "")
    layout = _LAYOUTS.get(len(cells))
    if len(cells) == 5 and option and "shader" in option[1]:
        layout = (*_CPU, "shader_time")
    if layout is None or (command is not None and not option and len(cells) not in (0, 2)):
        raise LogError(
            f"{len(cells)} figures where FPS and frame time belong; "
            "put quotes around cells that hold the delimiter",
            line.number,
        )
    figures = dict(zip(layout, cells, strict=True))
    _refuse_lost_decimal_point(figures, line)
    return figures


def _refuse_lost_decimal_point(figures: dict[str, str], line: Line) -> None:
    """A spreadsheet that expects decimal commas turns 4.754 ms into 4754."""
    fps, frame_time = parse_count(figures.get("fps", "")), parse_decimal(figures.get("frame_time", ""))
    if fps and frame_time and (fps - 1) * frame_time > 100_000:
        raise LogError(
            f"a frame time of {figures['frame_time']} ms contradicts {fps} FPS; "
            "a spreadsheet may have dropped its decimal point, so import the original file",
            line.number,
        )
