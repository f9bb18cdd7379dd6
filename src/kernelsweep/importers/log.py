"""Turns a file into numbered lines, without what terminals, shells and Markdown put around them."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from kernelsweep.importers.prefixes import without_prefixes

MAX_BYTES = 64 * 2**20
_SNIFFED_BYTES = 2**16
_LONGEST_EMPHASISED = 400
_LONGEST_WORD = 30

_BINARY = re.compile(r"[\x01-\x06\x0e-\x1a\x1c-\x1f]")
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z])")
_INVISIBLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\u200b\u200e\u200f\ufeff]")
_LINE_END = re.compile(r"\r\r?\n|\r|\n")
_MARKUP = re.compile(
    r"</?(?:pre|code|br ?/?|b|i|u|em|strong|h[1-6]|summary)>|\[/?(?:code|b)\]|^`(?!``)|(?<!`)`$|\\$"
)
_EMPHASIS = re.compile(r"(\*{1,3}|_{1,3})(?=[^\s*_]|[*_]+\w)(.*\S)\1")
_BOLD = re.compile(r"\*\*(?=\w)([^*]*[^*\s])\*\*")
_MARKDOWN_ESCAPE = re.compile(r"\\([_*\[\]<>#=-])")
_HEADING_MARKS = re.compile(
    r"^(?:#+ ?|=+ )?[*_`]*(?:(?:\d+(?:\.\d+)*[.)]|\d+(?:\.\d+)+|\(\w\)|[a-z]\)) [*_`]*)?"
)
_PROMPT = re.compile(
    r"(?:\S+ )?\[?[\w.-]+@[\w.-]+[: ][^$#]*[$#]|[$%\u276f] (?! *\d)|(?:PS )?[A-Z]:\S*>|\w+:/\S* [$#] "
)
# How each tool's output starts.
_OPENING = re.compile(
    r"(?:glmark2|vkmark) \d|(?:# ?)?OSU |==\d+== (?:NVPROF|.*result:$)|\[\d+\] [^@]+@\S+$|==PROF== "
    r'|(?:Platform|Backend): |<\?xml|<clpeak|<glmark2|\{\s*"format_version"'
)
_LAUNCH = re.compile(r", Context \d+, Stream \d")


class Line(NamedTuple):
    number: int
    text: str
    width: int = 0  # in the file, with its indentation and prefixes

    @property
    def indent(self) -> int:
        """With its prefixes, and any spaces at its end."""
        return self.width - len(self.text)

    @property
    def is_fence(self) -> bool:
        return self.text.startswith(("```", "~~~"))

    @property
    def is_prompt(self) -> bool:
        return bool(_PROMPT.match(self.text))

    @property
    def starts_output(self) -> bool:
        return self.is_fence or self.is_prompt or bool(_OPENING.match(self.text))

    @property
    def is_boundary(self) -> bool:
        """Whether the output before it has ended, so that what follows cannot belong to its tables."""
        return self.starts_output or bool(_LAUNCH.search(self.text))

    def left_no_room_for(self, below: "Line", margin: int) -> bool:
        """Whether a program that wraps at this width would have started the line `below`."""
        word = min(len(below.text.split()[0]), _LONGEST_WORD)
        return below.number == self.number + 1 and self.width + word >= margin

    @property
    def as_heading(self) -> str:
        """Without the marks and the number that a writer gives a heading."""
        return _HEADING_MARKS.sub("", self.text).rstrip("#=*_`: ")


class LogError(Exception):
    """Why a file cannot be imported, and on which line if one is to blame."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            # The size of a pipe is unknown, so the read is bounded too.
            data = None if path.stat().st_size > MAX_BYTES else file.read(MAX_BYTES + 1)
    except OSError as error:
        raise LogError(f"cannot be read: {error.strerror}") from error
    if data is None or len(data) > MAX_BYTES:
        raise LogError(f"larger than the limit of {MAX_BYTES >> 20} MiB; cut it down to the tool's results")
    encoding = json.detect_encoding(data)
    start = data[:_SNIFFED_BYTES].decode(encoding, errors="replace")
    if len(_BINARY.findall(start)) > _SNIFFED_BYTES // 20:
        raise LogError("unknown format: this is not text; unpack or export it first")
    text = data.decode(encoding, errors="replace")
    return _TERMINAL_CODE.sub("", text).replace("\xa0", " ").replace("\u202f", " ")


def split_by_writer(text: str) -> list[list[Line]]:
    """The lines that hold anything, apart for each rank or process that labelled its own.

    Outer tabs stay, since they may mark empty cells.
    """
    raw_lines = _LINE_END.split(text)
    stripped = (_MARKUP.sub("", _INVISIBLE.sub("", raw).strip(" ")) for raw in raw_lines)
    filled = {number: raw for number, raw in enumerate(stripped, 1) if raw.strip()}
    prefixed = without_prefixes(list(filled.values()))
    several = len({writer for writer, _ in prefixed} - {""}) > 1
    streams: dict[str, list[Line]] = {}
    seen: dict[str, int] = {}
    boundary = above = None
    writer_above = ""
    labelled = [number for number, (writer, _) in zip(filled, prefixed, strict=True) if writer]
    margin = max((len(raw_lines[number - 1]) for number in labelled), default=0)
    for number, (writer, rest) in zip(filled, prefixed, strict=True):
        line = Line(number, _bare(rest), len(raw_lines[number - 1]))
        if not several:
            writer = ""
        if not line.text.strip():
            continue
        if not writer and above and above.left_no_room_for(line, margin) and not line.starts_output:
            writer = writer_above  # the rest of a wrapped line has no label
        above, writer_above = line, writer
        stream = streams.setdefault(writer, [])
        if several and not writer and (line.is_fence or line.is_prompt):
            boundary = line  # it ends every writer's output
        elif boundary and seen.get(writer) != boundary.number:
            stream.append(boundary)
            seen[writer] = boundary.number
        stream.append(line)
    return list(streams.values())


def _bare(text: str) -> str:
    text = text.strip(" ")
    while len(text) <= _LONGEST_EMPHASISED and (emphasised := _EMPHASIS.fullmatch(text)):
        text = emphasised[2]
    if "**" in text:
        text = _BOLD.sub(r"\1", text)
    if "\\" in text:
        text = _MARKDOWN_ESCAPE.sub(r"\1", text)
    return text.strip(" ")


def squeeze(text: str) -> str:
    return " ".join(text.split())


def squeezed(lines: list[Line]) -> list[Line]:
    """Pasting changes runs of spaces and tabs, so most readers ignore their length."""
    return [line._replace(text=squeeze(line.text)) for line in lines]


def snake_case(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", text.lower()))
