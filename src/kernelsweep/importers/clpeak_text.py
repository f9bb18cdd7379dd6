"""clpeak's console output, versions 1.x and 2.x."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from kernelsweep.importers.clpeak_names import TRANSFER_CASES, clpeak_reading, device_name
from kernelsweep.importers.log import Line, LogError, squeezed
from kernelsweep.importers.numbers import NumberStyle, is_number
from kernelsweep.importers.reading import Device, Devices, Reading

_UNITS = ("gbps", "gflops", "tflops", "giops", "gops", "tops", "gtexels", "us", "ns", "ms")
SIGNATURES = ("kernel launch latency", r"\((?:gbps|[gt]flops|gi?ops|tops|gtexels)\)", r"\(ns\)\s")

_BACKEND = re.compile(r"Backend: (\w+)|=== (\w+) backend ===")
_DEVICE = re.compile(r"(?:(?:CUDA|Vulkan|Metal|ROCm|oneAPI) )?Device(?: \d+)? ?: ?(.*)")
_HEADING = re.compile(rf"(?:#+ )?(\w.*?) \(({'|'.join(_UNITS)})\)", re.IGNORECASE)
_LATENCY = re.compile(r"Kernel launch latency ?: ?(.*?)(?: ?[u\u00b5\u03bc]s)?")
_TRANSFERS = "|".join(map(re.escape, TRANSFER_CASES.values()))
_VECTOR_METRIC = re.compile(rf"((?:float|half|double|int|char|short)\d*|{_TRANSFERS}) ?: ?(.*)")
# The space before the colon tells clpeak's own lines from a driver's "warning: ...".
_ANY_METRIC = re.compile(r"(\w[\w ()/+.>,=-]{0,47}) :(?: |$)(.*)")
# Under a label that is not known, only clpeak's own forms of value count: /proc/cpuinfo has labels too.
_CLPEAK_VALUE = re.compile(
    r"-?[\d.,']+[.,]\d\d(?!\S)|-?(?:inf|nan)\b|1\.#|\[\w+\]|.*(?:fail|support|skip|not measurable)|$", re.I
)
_PROMPT = re.compile(r"(?:\S+ )?\[?[\w.-]+@[\w.-]+[: ][^$#]*[$#]|\$ |(?:PS )?[A-Z]:\S*>")
_WHOLE_TEST_SKIPPED = re.compile(r"\[(?:unsupported|skipped|error)\]")
# A figure may be followed by its change from a baseline, or by a user's remark.
_LEADING_FIGURE = re.compile(r"[\d.,']+[.,]\d\d(?= \D)")


@dataclass
class _Section:
    device: Device
    title: str
    unit: str
    metrics: dict[str, Line] = field(default_factory=dict)


def read(lines: list[Line]) -> Iterator[Reading]:
    sections = _sections(squeezed(lines))
    style = NumberStyle(figure.text for section in sections for figure in section.metrics.values())
    for section in sections:
        for label, figure in section.metrics.items():
            value = style.parse(figure.text, figure.number)
            yield clpeak_reading(section.device, section.title, label, value, section.unit)


def _sections(lines: list[Line]) -> list[_Section]:
    devices = Devices("clpeak")
    sections: list[_Section] = []
    section = None
    backend = ""
    name = None
    orphan = None
    for line in lines:
        if found := _BACKEND.fullmatch(line.text):
            backend, section = found[1] or found[2], None
        elif found := _DEVICE.fullmatch(line.text):
            name, section = device_name(found[1], backend), None
        elif line.is_fence or _PROMPT.match(line.text):
            backend, section = "", None
        elif line.text.startswith("Platform"):
            section = None
        elif found := _LATENCY.fullmatch(line.text) or _HEADING.fullmatch(line.text):
            # Other programs print "Device:" too, so one counts only once a test follows it.
            device = devices.latest() if name is None else devices.start(name)
            name = None
            if found.re is _HEADING:
                section = _Section(device, found[1], found[2])
            else:
                section = _Section(device, "Kernel launch latency", "us", {"": _figure(line, found[1])})
            sections.append(section)
        elif section:
            _add_line(section, line)
        elif not orphan and (found := _VECTOR_METRIC.fullmatch(line.text)) and is_number(found[2]):
            orphan = line
    # Many tools print a title with a unit; without a device or a known test, the file is not clpeak's.
    if not any(section.device.name or _is_clpeak_test(section) for section in sections):
        return []
    if orphan:
        raise _missing_heading(orphan)
    return sections


def _is_clpeak_test(section: _Section) -> bool:
    return bool(re.search("compute|memory bandwidth|^Transfer bandwidth|^Kernel launch", section.title))


def _add_line(section: _Section, line: Line) -> None:
    metrics = section.metrics
    vector = _VECTOR_METRIC.fullmatch(line.text)
    found = vector or _ANY_METRIC.fullmatch(line.text)
    if found and not vector and not _CLPEAK_VALUE.match(found[2]):
        return
    # A test with an empty label is complete on one line.
    if found and "" not in metrics:
        label = found[1].strip()
        if label in metrics and vector:
            raise _missing_heading(line)
        if label in metrics and is_number(metrics[label].text):
            raise LogError(f"'{label}' appears twice under '{section.title}'; remove one", line.number)
        metrics[label] = _figure(line, found[2])
    elif vector:
        raise _missing_heading(line)
    elif _WHOLE_TEST_SKIPPED.match(line.text) and not metrics:
        metrics[""] = line
    elif metrics and re.fullmatch(r"[\d.,]+[.,]\d\d(?: us)?", line.text):
        # 1.x prints the label before it measures, so a driver's message can push the figure down.
        label = next(reversed(metrics))
        if not is_number(metrics[label].text):
            metrics[label] = Line(line.number, line.text.removesuffix(" us"))


def _figure(line: Line, text: str) -> Line:
    leading = _LEADING_FIGURE.match(text)
    return Line(line.number, leading[0] if leading else text)


def _missing_heading(line: Line) -> LogError:
    return LogError(
        f"'{line.text[:60]}' belongs to no test; restore the heading above it, "
        "such as 'Global memory bandwidth (GBPS)'",
        line.number,
    )
