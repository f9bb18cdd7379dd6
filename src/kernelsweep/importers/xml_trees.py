"""Finds XML documents among other lines. The file of a run that crashed gives the elements that it has."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from kernelsweep.importers.log import Line, LogError


@dataclass
class Element:
    tag: str
    attributes: dict[str, str]
    line: int
    parent: "Element | None"
    children: list["Element"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)
    is_closed: bool = False

    @property
    def text(self) -> str:
        """Empty if the file ends inside it, since half a number is a wrong one."""
        return "".join(self.pieces).strip() if self.is_closed else ""

    def texts(self) -> dict[str, str]:
        return {child.tag: child.text for child in self.children}


class _Document:
    def __init__(self) -> None:
        self.elements: list[Element] = []
        self._open: list[Element] = []
        self._line = 0
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start
        self._parser.CharacterDataHandler = lambda text: self._open[-1].pieces.append(text)
        self._parser.EndElementHandler = self._end

    def feed(self, text: str, line: int) -> None:
        self._line = line
        try:
            self._parser.Parse(text + "\n", False)
        except expat.ExpatError as error:
            raise LogError(f"broken XML: {expat.ErrorString(error.code)}", line) from error

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag, attributes, self._line, self._open[-1] if self._open else None)
        if element.parent:
            element.parent.children.append(element)
        self._open.append(element)
        self.elements.append(element)

    def _end(self, _tag: str) -> None:
        self._open.pop().is_closed = True


def find_elements(lines: list[Line], root: str) -> Iterator[Element]:
    """Every element of each document with this root, in the order in which they open."""
    opening = re.compile(rf"<{root}(?![\w-])")
    documents, document = [], None
    for line in lines:
        text = line.text
        if found := opening.search(text):
            # Starting at the root leaves out any DOCTYPE, so no entity is ever expanded.
            document, text = _Document(), text[found.start() :]
            documents.append(document)
        elif line.is_boundary:
            document = None
        if document:
            inside, end, _ = text.partition(f"</{root}>")
            document.feed(inside + end, line.number)
            if end:
                document = None
    return (element for document in documents for element in document.elements)
