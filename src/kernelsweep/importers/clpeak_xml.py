"""clpeak's XML: 1.x names its elements after the tests, 2.x has run, test and metric elements."""

from collections.abc import Iterator

from kernelsweep.importers.clpeak_names import Figure, clpeak_readings, device_name
from kernelsweep.importers.log import Line, squeeze
from kernelsweep.importers.reading import Devices, Reading
from kernelsweep.importers.xml_trees import find_elements

SIGNATURES = ("<clpeak",)
DESCRIPTION = r"<\?xml"


def read(lines: list[Line], used: set[int]) -> Iterator[Reading]:
    return clpeak_readings(list(_figures(lines, used)))


def _figures(lines: list[Line], used: set[int]) -> Iterator[Figure]:
    devices = Devices("clpeak")
    for element in find_elements(lines, "clpeak", used):
        own, parent = element.attributes, element.parent
        value = Line(element.line, element.text if own.get("status", "ok") == "ok" else "")
        if element.tag in ("device", "run"):
            name = squeeze(own.get("device", own.get("name", "")))
            devices.start(device_name(name, own.get("backend", "")))
        elif element.tag == "kernel_launch_latency":
            used.add(element.line)
            yield Figure(devices.latest(), element.tag, "", value, own.get("unit", "us"))
        elif parent and (element.tag == "metric" or "unit" in parent.attributes):
            title, unit = parent.attributes.get("name", parent.tag), parent.attributes.get("unit", "")
            used.add(element.line)
            yield Figure(devices.latest(), title, own.get("name", element.tag), value, unit)
