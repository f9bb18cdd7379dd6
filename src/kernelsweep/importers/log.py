"""Turns a file into numbered lines, without what terminals, shells and Markdown put around them."""

import json
import re
from pathlib import Path
from typing import NamedTuple

MAX_BYTES = 64 * 2**20
_SNIFFED_BYTES = 2**16

_BINARY = re.compile(r"[\x01-\x06\x0e-\x1a\x1c-\x1f]")
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z])")
_INVISIBLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\u200b\u200e\u200f\ufeff]")
_LINE_END = re.compile(r"\r\r?\n|\r|\n")
# Block quotes, bullets, the time stamps of CI logs, and the rank tags of mpirun.
_MARGIN = re.compile(r"(?:> *|[-*] +|\d{4}-\d\d-\d\dT[\d:.]+Z *|\[\d+,\d+\]<std(?:out|err)>: *)*")
_MARKUP = re.compile(r"</?(?:pre|code|br ?/?)>|^`(?!``)|(?<!`)`$|\\$")
_BOLD = re.compile(r"\*\*(?=\w)([^*]*[^*\s])\*\*")
_MARKDOWN_ESCAPE = re.compile(r"\\([_*\[\]<>#=-])")


class Line(NamedTuple):
    number: int
    text: str

    @property
    def is_fence(self) -> bool:
        return self.text.startswith(("```", "~~~"))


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


def split_lines(text: str) -> list[Line]:
    """The lines that hold anything. Outer tabs stay, since they may mark empty cells."""
    lines = (Line(number, _bare(raw)) for number, raw in enumerate(_LINE_END.split(text), 1) if raw)
    return [line for line in lines if line.text.strip()]


def _bare(text: str) -> str:
    text = _MARKUP.sub("", _INVISIBLE.sub("", text).strip(" "))
    if margin := _MARGIN.match(text):
        text = text[margin.end() :]
    if "**" in text:
        text = _BOLD.sub(r"\1", text)
    if "\\" in text:
        text = _MARKDOWN_ESCAPE.sub(r"\1", text)
    return text.strip(" ")


def squeeze(text: str) -> str:
    return " ".join(text.split())


def squeezed(lines: list[Line]) -> list[Line]:
    """Pasting changes runs of spaces and tabs, so most readers ignore their length."""
    return [Line(line.number, squeeze(line.text)) for line in lines]


def snake_case(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", text.lower()))
