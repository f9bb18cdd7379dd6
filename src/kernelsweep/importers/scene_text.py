"""The console output of glmark2, and of vkmark, which prints its scenes in the same way."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from kernelsweep.core.text import plural
from kernelsweep.importers.glmark2_scenes import BUILT_IN_SCENES, NO_FIGURES, scene_readings
from kernelsweep.importers.log import Line, LogError, squeezed
from kernelsweep.importers.numbers import parse_count
from kernelsweep.importers.reading import Device, Reading, runs_apart
from kernelsweep.importers.wrapping import WRAPPED

SIGNATURES = ("glmark2", "vkmark", "fps:", "frametime:")
DESCRIPTION = (
    r"(?:glmark2|vkmark) \d{4}\.\d|GL_VENDOR|GL_VERSION|Surface (?:Config|Size)"
    r"|(?:Vendor|Device) (?:UU)?ID|Driver Version"
)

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
# What shows that a figure is whole: its unit, the next figure's name, or all three decimals of a time.
_AFTER_FIGURE = re.compile(r" ?(?:ms|%|FrameTime:)|(?<=[.,]\d{3})")
# A scene's whole line, with or without its spaces, which are lost where a terminal wraps it.
_WHOLE_LINE = re.compile(
    r"\[\w+\] ?(?:(?:[a-z][\w-]*=[^:=\[]*:)+|<default>:) ?(?:Unsupported|(?=\w)"
    r"(?:FPS: ?\d+ ?)?(?:FrameTime: ?[\w.,]+ ?ms ?)?"
    r"(?:\(User: ?[\d.,]+ ?ms, ?System: ?[\d.,]+ ?ms\) ?CpuBusy: ?\d+% ?)?(?:ShaderCompTime: ?[\d.,]+ ?ms)?)"
)
_BETWEEN_WORDS = re.compile(
    r"(?<=\S)(?=FPS:|FrameTime:|\(User:|System:|CpuBusy:|ShaderCompTime:)|(?<=\d)(?=ms)"
)
_PIECE_OF_OPTIONS = re.compile(r"[\w-]*=[^\s:=]*:\S*")
_MOST_PIECES = 12
_NOTHING_MEASURED = re.compile(r"Validation: \w+|^ ?done$")


@dataclass
class _Scene:
    """glmark2 prints the name, runs the scene, then prints the result: drivers write in between."""

    name: str
    lines: list[Line] = field(default_factory=list)

    def figures(self, used: set[int], *, has_frame_times: bool) -> dict[str, str]:
        """`has_frame_times` is false for a log that gives the FPS alone."""
        results = [line for line in self.lines if _RESULT.search(line.text)]
        if len(results) > 1:
            raise _missing_scene(results[1])
        if options := next((line for line in self.lines[1:] if _PIECE_OF_OPTIONS.fullmatch(line.text)), None):
            raise LogError(f"these options belong to the scene above; {WRAPPED}", options.number)
        used.add(self.lines[0].number)
        figures: dict[str, str] = {}
        for line in self.lines[self.lines.index(results[0]) if results else 0 :]:
            for test, pattern in _FIELDS.items():
                if test not in figures and (found := pattern.search(line.text)):
                    is_whole = _AFTER_FIGURE.match(line.text, found.end()) or not has_frame_times
                    figures[test] = found[1] if is_whole else ""
                    used.add(line.number)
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

    def readings(self, index: int, used: set[int]) -> Iterator[Reading]:
        has_vkmark_scene = any(re.match(rf"\[(?:{_ONLY_IN_VKMARK})\]", scene.name) for scene in self.scenes)
        device = Device(self.tool or ("vkmark" if has_vkmark_scene else "glmark2"), index, self.device)
        has_frame_times = any("FrameTime" in line.text for scene in self.scenes for line in scene.lines)
        for scene in self.scenes:
            yield from scene_readings(
                device, scene.name, scene.figures(used, has_frame_times=has_frame_times)
            )
        if self.score is not None:
            count, points = len(self.scenes), parse_count(self.score)
            case = "" if count in (0, FULL_RUN_SCENES[device.tool]) else plural(count, "scene")
            yield device.reading("score", case, float(points) if points else None, "points")


def read(lines: list[Line], used: set[int]) -> Iterator[Reading]:
    lines = list(_unwrapped(squeezed(lines), used))
    if any("glmark2" in line.text or "vkmark" in line.text or _match_scene(line.text) for line in lines):
        runs = _runs(lines, used)
        yield from runs_apart(each for index, run in enumerate(runs) for each in run.readings(index, used))


def _unwrapped(lines: list[Line], used: set[int]) -> Iterator[Line]:
    """A scene's line is often wider than a terminal. Its pieces are joined where they make a whole one."""
    index = 0
    while index < len(lines):
        line, count = lines[index], 1
        if line.text.startswith("["):
            pieces = [piece.text for piece in lines[index : index + _MOST_PIECES]]
            counts = (n for n in range(len(pieces), 1, -1) if _WHOLE_LINE.fullmatch("".join(pieces[:n])))
            count = next(counts, 1)
        if count > 1:
            used.update(piece.number for piece in lines[index : index + count])
            line = line._replace(text=_BETWEEN_WORDS.sub(" ", "".join(pieces[:count])))
        yield line
        index += count


def _opening(line: Line) -> tuple[str, str] | None:
    """The tool and the device, as far as a line above a run's scenes tells them."""
    if banner := _BANNER.fullmatch(line.text):
        return banner[1], ""
    if renderer := _RENDERER.search(line.text):
        return "glmark2", renderer[1]
    return ("vkmark", "") if _VULKAN_VENDOR.fullmatch(line.text) else None


def _runs(lines: list[Line], used: set[int]) -> list[_Run]:
    runs = [_Run()]
    for item in _split_at_scenes(lines):
        run = runs[-1]
        if isinstance(item, _Scene):
            run.scenes.append(item)
        elif opening := _opening(item):
            runs.append(_Run(*opening))
            used.add(item.number)
        elif run.tool == "vkmark" and not run.scenes and (named := _VULKAN_DEVICE.fullmatch(item.text)):
            run.device = named[1]
            used.add(item.number)
        elif score := _SCORE.search(item.text):
            if run.scenes and run.tool not in ("", score[1]):
                cause = f"{score[1]}'s score ends a run of {run.tool}; restore the lines between the two"
                raise LogError(cause, item.number)
            if run.tool != score[1]:
                run.device = ""
            run.tool, run.score = score[1], score[2]
            used.add(item.number)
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
