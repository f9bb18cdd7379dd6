"""The console output of glmark2, and of vkmark, which prints its scenes in the same way."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from kernelsweep.core.text import plural
from kernelsweep.importers.glmark2_scenes import BUILT_IN_SCENES, NO_FIGURES, scene_readings
from kernelsweep.importers.log import Line, LogError, squeezed
from kernelsweep.importers.numbers import parse_count
from kernelsweep.importers.reading import Device, Reading, runs_apart

SIGNATURES = ("glmark2", "vkmark", "fps:", "frametime:")

FULL_RUN_SCENES = {"glmark2": 33, "vkmark": 13}
_ONLY_IN_VKMARK = "cube|vertex"
# Markdown hides "<default>" as an HTML tag. Option values hold commas and semicolons, but no colon.
# An option with no colon after it belongs to a CSV row.
_SCENE = re.compile(r'(?<!")\[(\w{1,32})\] ?((?:[a-z][\w-]*=[^:"]{0,999}:)++(?![\w-]+=)|<default>:|:)')
_BANNER = re.compile(r"(glmark2|vkmark) \d{4}\.\d\S*")
_RENDERER = re.compile(r"GL_RENDERER ?: ?(.*)")
_VULKAN_VENDOR, _VULKAN_DEVICE = (
    re.compile(r"(?:Vendor|Device) ID ?: ?0x\w+"),
    re.compile(r"Device Name ?: ?(.*)"),
)
_SCORE = re.compile(r"(glmark2|vkmark) Score ?: ?(.*)")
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


@dataclass
class _Run:
    """An excerpt may lack any part, so `tool` comes from whichever it has."""

    tool: str = ""
    device: str = ""
    scenes: list[_Scene] = field(default_factory=list)
    score: str | None = None

    def readings(self, index: int) -> Iterator[Reading]:
        has_vkmark_scene = any(re.match(rf"\[(?:{_ONLY_IN_VKMARK})\]", scene.name) for scene in self.scenes)
        device = Device(self.tool or ("vkmark" if has_vkmark_scene else "glmark2"), index, self.device)
        for scene in self.scenes:
            yield from scene_readings(device, scene.name, scene.figures())
        if self.score is not None:
            count, points = len(self.scenes), parse_count(self.score)
            case = "" if count in (0, FULL_RUN_SCENES[device.tool]) else plural(count, "scene")
            yield device.reading("score", case, float(points) if points else None, "points")


def read(lines: list[Line]) -> Iterator[Reading]:
    lines = squeezed(lines)
    if any("glmark2" in line.text or "vkmark" in line.text or _match_scene(line.text) for line in lines):
        yield from runs_apart(each for index, run in enumerate(_runs(lines)) for each in run.readings(index))


def _opening(line: Line) -> tuple[str, str] | None:
    """The tool and the device, as far as a line above a run's scenes tells them."""
    if banner := _BANNER.fullmatch(line.text):
        return banner[1], ""
    if renderer := _RENDERER.search(line.text):
        return "glmark2", renderer[1]
    return ("vkmark", "") if _VULKAN_VENDOR.fullmatch(line.text) else None


def _runs(lines: list[Line]) -> list[_Run]:
    runs = [_Run()]
    for item in _split_at_scenes(lines):
        run = runs[-1]
        if isinstance(item, _Scene):
            run.scenes.append(item)
        elif opening := _opening(item):
            runs.append(_Run(*opening))
        elif run.tool == "vkmark" and not run.scenes and (named := _VULKAN_DEVICE.fullmatch(item.text)):
            run.device = named[1]
        elif score := _SCORE.search(item.text):
            if run.scenes and run.tool not in ("", score[1]):
                cause = f"{score[1]}'s score ends a run of {run.tool}; restore the lines between the two"
                raise LogError(cause, item.number)
            run.device, run.tool, run.score = run.device * (run.tool == score[1]), score[1], score[2]
            runs.append(_Run())
        elif item.is_prompt and run.scenes:
            runs.append(_Run())
        elif _RESULT.search(item.text):
            raise _missing_scene(item)
    return runs


def _split_at_scenes(lines: list[Line]) -> Iterator[_Scene | Line]:
    """Each scene with the lines up to the next one, and the lines outside any scene."""
    scene = None
    for line in lines:
        found = _match_scene(line.text)
        if scene and (found or line.is_boundary or _opening(line) or _SCORE.search(line.text)):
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
    if found and (
        re.fullmatch(f"{BUILT_IN_SCENES}|{_ONLY_IN_VKMARK}", found[1])
        or text.startswith(" FPS:", found.end())
    ):
        return found
    return None


def _missing_scene(line: Line) -> LogError:
    return LogError(
        "this result belongs to no scene; restore the name before it, such as '[build] use-vbo=true:'",
        line.number,
    )
