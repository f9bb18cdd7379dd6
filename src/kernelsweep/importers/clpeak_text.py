"""clpeak's console output, versions 1.x and 2.x."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest

from kernelsweep.importers.clpeak_names import (
    TRANSFER_CASES,
    Figure,
    clpeak_readings,
    device_name,
    known_test,
)
from kernelsweep.importers.log import Line, LogError, squeeze, squeezed
from kernelsweep.importers.numbers import is_number, lacks_decimals
from kernelsweep.importers.reading import Device, Devices, Reading

_UNITS = ("gbps", "gb/s", "gflops", "tflops", "giops", "gops", "tops", "gtexels", "us", "ns", "ms")
SIGNATURES = ("kernel launch latency", r"\((?:gbps|gb/s|[gt]flops|gi?ops|tops|gtexels)\)", r"\(ns\)\s")
DESCRIPTION = r"Platform|Driver version|Compute units|Clock frequency|V?RAM ?: ?\d+ ?[MG]i?B|No .* Skipped"

_BACKEND = re.compile(r"Backend: (\w+)|=== (\w+) backend ===")
_DEVICE = re.compile(r"(?:(?:CUDA|Vulkan|Metal|ROCm|oneAPI) )?Device(?: \d+)? ?: ?(.*)")
# A writer's remark may follow the unit.
_HEADING = re.compile(rf"(\w[^:]*?)[*_`]* ?\(({'|'.join(_UNITS)})\)(?:[*_`]*(?: [^:]*|:\D*))?", re.IGNORECASE)
_HEADING_WITH_ANY_UNIT = re.compile(r"([A-Z][^:]*) \(([A-Za-z][\w/]{0,11})\)")
_FIGURE_LINE = re.compile(r"[^:]+ : [\d.,']+[.,]\d\d")
_TWO_DECIMALS = re.compile(r"[.,]\d\d")
_LATENCY = re.compile(r"Kernel launch latency ?: ?(.*?)(?: ?[u\u00b5\u03bc]s)?")
_TRANSFERS = "|".join(map(re.escape, TRANSFER_CASES.values()))
_VECTOR_METRIC = re.compile(rf"((?:float|half|double|int|char|short)\d*|{_TRANSFERS}) ?: ?(.*)")
# The space before the colon tells clpeak's own lines from a driver's "warning: ...".
_ANY_METRIC = re.compile(r"(\w[\w ()/+.>,=-]{0,47}) :(?: |$)(.*)")
# Under a label that is not known, only clpeak's own forms of value count: /proc/cpuinfo has labels too.
_CLPEAK_VALUE = re.compile(
    r"-?[\d.,']+[.,]\d\d(?!\S)|-?(?:inf|nan)\b|1\.#|\[\w+\]|.*(?:fail|support|skip|not measurable)|$", re.I
)
# The tests that print each kind of label. Under any other that is known, its own heading was lost.
_INTEGER_TESTS = ("compute_int", "compute_int24", "compute_char", "compute_short", "compute_int8_dp")
_HOMES = {
    r"float\d*": ("global_bandwidth", "local_bandwidth", "image_bandwidth", "compute_sp"),
    r"half\d*": ("compute_hp",),
    r"double\d*": ("compute_dp",),
    r"mp\d*": ("compute_mp",),
    r"bf16\w*": ("compute_bf16",),
    r"(?:int|char|short)\d*|int8_dp\w*": _INTEGER_TESTS,
    rf"{_TRANSFERS}|[hd]2[hd]\w*": ("transfer_bandwidth",),
    "dispatch|roundtrip": ("launch_latency",),
}
_SKIPPED = re.compile("support|skip|fail", re.IGNORECASE)
_WHOLE_TEST_SKIPPED = re.compile(r"\[(?:unsupported|skipped|error)\]")
# A figure may be followed by its change from a baseline, or by a user's remark.
_LEADING_FIGURE = re.compile(r"[\d.,']+[.,]\d\d(?= \D)")


@dataclass
class _Section:
    device: Device
    title: str
    unit: str
    metrics: dict[str, Line] = field(default_factory=dict)
    has_ended: bool = False  # a paragraph has started below its figures, perhaps with a damaged heading


def read(lines: list[Line], used: set[int]) -> Iterator[Reading]:
    figures = [
        Figure(section.device, section.title, label, value, section.unit)
        for section in _sections(squeezed(lines), used)
        for label, value in section.metrics.items()
    ]
    if len(figures) > 1:
        before, last = figures[-2].value, figures[-1].value
        if last.number == lines[-1].number and lacks_decimals(last.text, before.text):
            figures[-1] = figures[-1]._replace(value=Line(last.number, ""))  # the file ends inside it
    return clpeak_readings(figures)


def doubts(lines: list[Line]) -> Iterator[tuple[Line, str]]:
    sections, by_number = _sections(squeezed(lines), set()), {line.number: line for line in lines}
    if sections and not known_test(title := sections[0].title) and title in squeeze(lines[0].text):
        yield lines[0], "starts the file, and is no heading that is known"
    values = [value for section in sections for value in section.metrics.values() if is_number(value.text)]
    short = [value for value in values if not _TWO_DECIMALS.search(value.text)]
    if len(short) < len(values) or len(values) == 1:  # else a writer has rounded them all
        for value in short:
            yield by_number[value.number], "lacks the two decimals that clpeak prints"


def _heading(line: Line, following: Line | None, section: _Section | None) -> re.Match[str] | None:
    """A unit that is not known makes a heading only where a figure follows it."""
    text = line.as_heading
    if known_test(unnumbered := text.lstrip("0123456789 ")):
        text = unnumbered
    if line.text.endswith(":") and _LATENCY.fullmatch(f"{text}:"):
        text += ":"  # the test never gave its figure
    if found := _LATENCY.fullmatch(text) or _HEADING.fullmatch(text):
        return found
    if not (section and following and _FIGURE_LINE.fullmatch(following.text)):
        return None
    is_remark = not section.metrics and _homes(following.text.partition(" :")[0])
    return None if is_remark else _HEADING_WITH_ANY_UNIT.fullmatch(text)


def _sections(lines: list[Line], used: set[int]) -> list[_Section]:
    devices = Devices("clpeak")
    sections: list[_Section] = []
    section = None
    backend = ""
    name = None
    orphan = None
    own: set[int] = set()
    filled = {line.number for line in lines}
    for line, following in zip_longest(lines, lines[1:]):
        if found := _BACKEND.fullmatch(line.text) or _BACKEND.fullmatch(line.as_heading):
            backend, section = found[1] or found[2], None
            own.add(line.number)
        elif found := _DEVICE.fullmatch(line.text) or _DEVICE.fullmatch(line.as_heading):
            name, section = device_name(found[1], backend), None
            own.add(line.number)
        elif line.is_fence and section and not section.metrics:
            continue  # the heading stands above a block of code
        elif line.is_fence or line.is_prompt:
            backend, section = "", None
        elif line.is_boundary or line.text.startswith("Platform"):
            # A back end's line stands above its platforms; only OpenCL has several, and 1.x names none.
            if section:
                backend, section = "", None
        elif found := _heading(line, following, section):
            # Other programs print "Device:" too, so one counts only once a test follows it.
            device = devices.latest() if name is None else devices.start(name)
            name = None
            if found.re is not _LATENCY:
                section = _Section(device, found[1], found[2])
            else:
                section = _Section(device, "Kernel launch latency", "us", {"": _figure(line, found[1])})
            sections.append(section)
            own.add(line.number)
        elif section:
            _add_line(section, line, starts_paragraph=line.number - 1 not in filled)
            own.update(value.number for value in section.metrics.values())
        elif not orphan and (found := _VECTOR_METRIC.fullmatch(line.text)) and is_number(found[2]):
            orphan = line
    # Many tools print a title with a unit; without a device or a known test, the file is not clpeak's.
    if not any(section.device.name or _is_clpeak_test(section) for section in sections):
        return []
    if orphan:
        raise _missing_heading(orphan)
    used |= own
    return sections


def _is_clpeak_test(section: _Section) -> bool:
    return bool(re.search("compute|memory bandwidth|^Transfer bandwidth|^Kernel launch", section.title))


def _homes(label: str) -> tuple[str, ...]:
    return next((tests for labels, tests in _HOMES.items() if re.fullmatch(labels, label)), ())


def _is_stray(label: str, section: _Section) -> bool:
    homes = _homes(label)
    return bool(homes and known_test(section.title) not in ("", *homes))


def _add_line(section: _Section, line: Line, *, starts_paragraph: bool) -> None:
    metrics = section.metrics
    vector = _VECTOR_METRIC.fullmatch(line.text)
    found = vector or _ANY_METRIC.fullmatch(line.text)
    if found and not vector and not _CLPEAK_VALUE.match(found[2]):
        return
    # A test with an empty label is complete on one line.
    if found and "" not in metrics:
        label = found[1].strip()
        if (label in metrics and vector) or _is_stray(label, section):
            raise _missing_heading(line)
        if section.has_ended and known_test(section.title) not in _homes(label):
            return  # it is reported
        if label in metrics and is_number(metrics[label].text):
            raise LogError(f"'{label}' appears twice under '{section.title}'; remove one", line.number)
        metrics[label] = _figure(line, found[2])
    elif vector:
        raise _missing_heading(line)
    elif known_test(line.as_heading) and ":" not in line.as_heading and not _SKIPPED.search(line.text):
        raise LogError(f"the heading '{line.text[:60]}' lacks its unit, such as '(GFLOPS)'", line.number)
    elif _WHOLE_TEST_SKIPPED.match(line.text) and not metrics:
        metrics[""] = line
    elif metrics and re.fullmatch(r"[\d.,]+[.,]\d\d(?: us)?", line.text):
        # 1.x prints the label before it measures, so a driver's message can push the figure down.
        label = next(reversed(metrics))
        if not is_number(metrics[label].text):
            metrics[label] = Line(line.number, line.text.removesuffix(" us"))
    elif metrics and starts_paragraph:
        section.has_ended = True


def _figure(line: Line, text: str) -> Line:
    leading = _LEADING_FIGURE.match(text)
    return Line(line.number, leading[0] if leading else text)


def _missing_heading(line: Line) -> LogError:
    return LogError(
        f"'{line.text[:60]}' belongs to no test; restore the heading above it, "
        "such as 'Global memory bandwidth (GBPS)'",
        line.number,
    )
