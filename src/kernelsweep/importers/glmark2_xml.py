"""glmark2's `--results-file` XML."""

from collections.abc import Iterator

from kernelsweep.importers.glmark2_scenes import NO_FIGURES, scene_readings
from kernelsweep.importers.log import Line, squeeze
from kernelsweep.importers.reading import Devices, Reading, runs_apart
from kernelsweep.importers.xml_trees import find_elements

SIGNATURES = ("<glmark2",)
DESCRIPTION = r"<\?xml"

_TESTS = {name: name for name in ("fps", "frame_time", "user_time", "system_time", "cpu_busy")}
_TESTS["shader_comp_time"] = "shader_time"


def read(lines: list[Line], used: set[int]) -> Iterator[Reading]:
    return runs_apart(_readings(lines, used))


def _readings(lines: list[Line], used: set[int]) -> Iterator[Reading]:
    devices = Devices("glmark2")
    for element in find_elements(lines, "glmark2", used):
        if not element.parent:
            about = next((child.texts() for child in element.children if child.tag == "info"), {})
            devices.start(squeeze(about.get("gl_renderer", "")))
        elif element.parent.tag == "info":
            used.add(element.line)
        elif element.tag == "benchmark" and (fields := element.texts()).get("name"):
            figures = {test: fields[tag] for tag, test in _TESTS.items() if tag in fields}
            used.update(child.line for child in element.children if child.tag in _TESTS)
            succeeded = fields.get("status", "").lower() == "success"
            yield from scene_readings(devices.latest(), fields["name"], figures if succeeded else NO_FIGURES)
