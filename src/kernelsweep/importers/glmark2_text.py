"""glmark2's console output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from kernelsweep.core.text import plural
from kernelsweep.importers.glmark2_scenes import BUILT_IN_SCENES, NO_FIGURES, scene_readings
from kernelsweep.importers.log import Line, LogError, squeezed
from kernelsweep.importers.numbers import parse_count
from kernelsweep.importers.reading import Devices, Reading

SIGNATURES = ("glmark2", "fps:", "frametime:")

_FULL_RUN_SCENES = 33
# Markdown hides "<default>" as an HTML tag. Option values hold commas and semicolons, but no colon.
# An option with no colon after it belongs to a CSV row.
_SCENE = re.compile(r'(?<!")\[(\w{1,32})\] ?((?:[a-z][\w-]*=[^:"]{0,999}:)++(?![\w-]+=)|<default>:|:)')
_RENDERER = re.compile(r"GL_RENDERER ?: ?(.*)")
_SCORE = re.compile(r"glmark2 Score ?: ?(.*)")
_VALUE = r" ?((?:\d{1,3}(?: \d{3})+(?:[.,]\d+)?(?!\S))|[^ %]*)"
_RESULT = re.compile(rf"FPS:{_VALUE} FrameTime:")
_FIELDS = {
    "fps": re.compile(f"FPS:{_VALUE}"),
    "frame_time": re.compile(f"FrameTime:{_VALUE}"),
    "user_time": re.compile(rf"\(User:{_VALUE}"),
    "system_time": re.compile(f"ms, System:{_VALUE}"),
    "cpu_busy": re.compile(f"CpuBusy:{_VALUE}"),
    "shader_time": re.compile(f"ShaderCompTime:{_VALUE}"),
}
_NOTHING_MEASURED = re.compile(r"Validation: \w+|^ ?done$")


@dataclass
class _Scene:
    """glmark2 prints the name, runs the scene, then prints the result: drivers write in between."""

    name: str
    lines: list[Line] = field(default_factory=list)

    def figures(self) -> dict[str, str]:
        results = [line for line in self.lines if _RESULT.search(line.text)]
        if len(results) > 1:
            raise _missing_scene(results[1])
        start = self.lines.index(results[0]) if results else 0
        text = " ".join(line.text for line in self.lines[start:])
        figures = {test: found[1] for test, pattern in _FIELDS.items() if (found := pattern.search(text))}
        if figures or any(_NOTHING_MEASURED.search(line.text) for line in self.lines):
            return figures
        return NO_FIGURES


def read(lines: list[Line]) -> Iterator[Reading]:
    lines = squeezed(lines)
    if not any("glmark2" in line.text or _match_scene(line.text) for line in lines):
        return
    devices = Devices("glmark2")
    scenes_in_run = 0
    for item in _split_at_scenes(lines):
        if isinstance(item, _Scene):
            scenes_in_run += 1
            yield from scene_readings(devices.latest(), item.name, item.figures())
        elif renderer := _RENDERER.search(item.text):
            devices.start(renderer[1])
            scenes_in_run = 0
        elif score := _SCORE.search(item.text):
            points = parse_count(score[1])
            case = "" if scenes_in_run in (0, _FULL_RUN_SCENES) else plural(scenes_in_run, "scene")
            yield devices.latest().reading("score", case, float(points) if points else None, "points")
            scenes_in_run = 0
        elif _RESULT.search(item.text):
            raise _missing_scene(item)


def _split_at_scenes(lines: list[Line]) -> Iterator[_Scene | Line]:
    """Each scene with the lines up to the next one, and the lines outside any scene."""
    scene = None
    for line in lines:
        found = _match_scene(line.text)
        if scene and (found or line.is_fence or _RENDERER.search(line.text) or _SCORE.search(line.text)):
            yield scene
            scene = None
        if found:
            scene = _Scene(f"[{found[1]}] {found[2][:-1] or '<default>'}")
            line = Line(line.number, line.text[found.end() :])
        if not scene:
            yield line
            continue
        scene.lines.append(line)
        # An interrupted run prints its score straight after the unfinished scene's name.
        if found and _SCORE.search(line.text):
            yield from (scene, line)
            scene = None
    if scene:
        yield scene


def _match_scene(text: str) -> re.Match[str] | None:
    found = _SCENE.search(text)
    # Drivers tag their messages in brackets too, so a scene of a fork must show its result to count.
    if found and (re.fullmatch(BUILT_IN_SCENES, found[1]) or text.startswith(" FPS:", found.end())):
        return found
    return None


def _missing_scene(line: Line) -> LogError:
    return LogError(
        "this result belongs to no scene; restore the name before it, such as '[build] use-vbo=true:'",
        line.number,
    )
