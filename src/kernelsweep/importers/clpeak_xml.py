"""clpeak's XML: 1.x names its elements after the tests, 2.x has run, test and metric elements."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from kernelsweep.importers.clpeak_names import clpeak_reading, device_name
from kernelsweep.importers.log import Line, LogError, squeeze
from kernelsweep.importers.numbers import NumberStyle
from kernelsweep.importers.reading import Device, Devices, Reading

SIGNATURES = ("<clpeak",)

_ROOT = re.compile(r"<clpeak(?![\w-])")


@dataclass
class _Figure:
    device: Device
    title: str
    label: str
    unit: str
    line: int
    pieces: list[str] = field(default_factory=list)
    usable: bool = False

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip() if self.usable else ""


def read(lines: list[Line]) -> Iterator[Reading]:
    devices = Devices("clpeak")
    figures: list[_Figure] = []
    document = None
    for line in lines:
        text = line.text
        if root := _ROOT.search(text):
            # Starting at the root leaves out any DOCTYPE, so no entity is ever expanded.
            document, text = _Document(devices, figures), text[root.start() :]
        if line.is_fence:
            document = None
        if document:
            inside, end, _ = text.partition("</clpeak>")
            document.feed(inside + end, line.number)
            if end:
                document = None
    style = NumberStyle(figure.text for figure in figures)
    for figure in figures:
        value = style.parse(figure.text, figure.line)
        yield clpeak_reading(figure.device, figure.title, figure.label, value, figure.unit)


class _Document:
    """Collects figures as their elements open, so the file of a run that crashed still gives them."""

    def __init__(self, devices: Devices, figures: list[_Figure]) -> None:
        self._devices = devices
        self._figures = figures
        self._open: list[tuple[str, dict[str, str]]] = []
        self._current: _Figure | None = None
        self._line = 0
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start
        self._parser.CharacterDataHandler = self._characters
        self._parser.EndElementHandler = self._end

    def feed(self, text: str, line: int) -> None:
        self._line = line
        try:
            self._parser.Parse(text + "\n", False)
        except expat.ExpatError as error:
            raise LogError(f"broken XML: {expat.ErrorString(error.code)}", line) from error

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        parent_tag, parent = self._open[-1] if self._open else ("", {})
        self._open.append((tag, attributes))
        self._current = None
        if tag in ("device", "run"):
            name = squeeze(attributes.get("device", attributes.get("name", "")))
            self._devices.start(device_name(name, attributes.get("backend", "")))
        elif tag == "kernel_launch_latency":
            self._begin_figure(tag, "", attributes.get("unit", "us"))
        elif tag == "metric" or "unit" in parent:
            self._begin_figure(
                parent.get("name", parent_tag), attributes.get("name", tag), parent.get("unit", "")
            )

    def _begin_figure(self, title: str, label: str, unit: str) -> None:
        self._current = _Figure(self._devices.latest(), title, label, unit, self._line)
        self._figures.append(self._current)

    def _characters(self, text: str) -> None:
        if self._current:
            self._current.pieces.append(text)

    def _end(self, _tag: str) -> None:
        _, attributes = self._open.pop()
        if self._current:
            self._current.usable = attributes.get("status", "ok") == "ok"
        self._current = None
