"""Finds XML documents among other lines. The file of a run that crashed gives the elements that it has."""

import re
from dataclasses import dataclass, field
from xml.parsers import expat

from kernelsweep.importers.log import Line, LogError
from kernelsweep.importers.numbers import is_number
from kernelsweep.importers.wrapping import WRAPPED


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
        self._line, self._ends_in_quotes = 0, False
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start
        self._parser.CharacterDataHandler = lambda text: self._open[-1].pieces.append(text)
        self._parser.EndElementHandler = self._end

    def feed(self, text: str, line: int) -> None:
        # XML would make a space of the line's end, in the middle of a name or a unit.
        if self._ends_in_quotes:
            raise LogError(f"an attribute is cut in two; {WRAPPED}", self._line)
        self._line, self._ends_in_quotes = line, text.count('"') % 2 == 1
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
        element = self._open.pop()
        element.is_closed = True
        if not element.children and "\n" in element.text:
            raise LogError(f"the text of <{element.tag}> is cut in two; {WRAPPED}", self._line)


def find_elements(lines: list[Line], root: str, used: set[int]) -> list[Element]:
    """Every element of each document with this root, in the order in which they open.

    The line of an element that holds a number is left for the caller to count as used.
    """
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
            used.add(line.number)
            if end:
                document = None
    elements = [element for document in documents for element in document.elements]
    used -= {element.line for element in elements if is_number(element.text)}
    return elements
