"""Notices lines that a terminal or a mail program cut in two, since a piece of one may hold half a number.

A cut shows as a line that no reader used. Where that could also be other output, the log is read again with
the pieces joined.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice, pairwise

from kernelsweep.core.text import printable
from kernelsweep.importers.log import Line, LogError, squeeze
from kernelsweep.importers.reading import Reading

WRAPPED = "join the lines that a terminal wrapped, or run the tool again with its output sent to a file"

_REST_OF_A_FIGURE = re.compile(r"[.,]?\d|(?:%|[KMGT]?B?/?s|[KMG]?B|[mun]s?)(?:$| \d)")
# Starts as a sentence, a heading or a driver's message does. Joined to a name, it would only lengthen it.
_MESSAGE = re.compile(
    r"(?:\S+ )?[A-Z][a-z]*,? [a-z]{2,}(?:[ .:,!]|$)|(?:[a-z]+ ){3}|\d+[.):]? [A-Za-z]{3,}|[\W_]{3,}$"
    r"|\[\w+\] |==|#|<\w+>|(?:\w+ ){0,2}\w+:(?: |$)|(?i:.*\b(?:warning|error)\b)"
)
_BARE_NUMBER = re.compile(r"[\d.,]+")
_LONGEST_WORD = 30
# So many lines that break off at the margin need no further proof.
_ENOUGH_SUSPECTS = 3
# Each trial reads the whole log, so a long one gets fewer.
_MOST_LINES_IN_TRIALS = 100_000

Pieces = list[Line]
Read = Callable[[list[Line], set[int]], list[Reading]]


def _is_as_sound(joined: Sequence[Reading], apart: Sequence[Reading]) -> bool:
    after, before = (Counter(reading.status for reading in each) for each in (joined, apart))
    return after["ok"] >= before["ok"] and after["invalid"] <= before["invalid"]


def _joined(lines: Sequence[Line], series: Sequence[Pieces], joint: str) -> list[Line]:
    texts = {pieces[0].number: joint.join(piece.text for piece in pieces) for pieces in series}
    gone = {piece.number for pieces in series for piece in pieces[1:]}
    return [
        line._replace(text=texts.get(line.number, line.text)) for line in lines if line.number not in gone
    ]


def _trials(
    lines: Sequence[Line], series: Sequence[Pieces], read: Read
) -> Iterator[tuple[list[Reading], set[int]]]:
    """The readings and the used lines, were these pieces cut within a word or between two."""
    for joint in ("", " "):
        used: set[int] = set()
        try:
            readings = read(_joined(lines, series, joint), used)
        except LogError:
            continue
        yield readings, used


def _suspects(lines: Sequence[Line], unread: Collection[int]) -> list[Pieces]:
    """Each series of lines that could be one."""
    widest = max(line.width for line in lines)
    series: list[Pieces] = []
    for above, below in pairwise(lines):
        leftovers = [line for line in (above, below) if line.number in unread]
        if not leftovers or below.is_boundary:
            continue
        if len(leftovers) == 1 and (leftovers[0].is_boundary or _MESSAGE.match(squeeze(leftovers[0].text))):
            continue
        word = min(len(below.text.split()[0]), _LONGEST_WORD)
        had_no_room = below.number == above.number + 1 and above.width + word >= widest
        ends_a_figure = below.number in unread and _REST_OF_A_FIGURE.match(squeeze(below.text))
        starts_a_figure = above.number in unread and _BARE_NUMBER.fullmatch(above.text)
        if had_no_room or ends_a_figure or starts_a_figure:
            if not series or series[-1][-1] is not above:
                series.append([above])
            series[-1].append(below)
    return series


def _rest_of_the_line_above(line: Line) -> LogError:
    piece = printable(squeeze(line.text)[:40])
    return LogError(f"'{piece}' seems to be the rest of the line above; {WRAPPED}", line.number)


def refuse_wrapped(lines: list[Line], readings: list[Reading], unread: set[int], read: Read) -> None:
    """`readings` and `unread` are what `read` made of `lines` as they stand."""
    suspects = _suspects(lines, unread)
    # Neither piece of a wrapped heading is read. Unlike a writer's paragraph, it is read once joined.
    if wholly_unread := [pieces for pieces in suspects if all(each.number in unread for each in pieces)]:
        for _, used in _trials(lines, wholly_unread, read):
            if found := next((pieces for pieces in wholly_unread if pieces[0].number in used), None):
                raise _rest_of_the_line_above(found[1])
    partly_read = [pieces for pieces in suspects if any(each.number not in unread for each in pieces)]
    if sum(len(pieces) - 1 for pieces in partly_read) >= _ENOUGH_SUSPECTS:
        raise _rest_of_the_line_above(partly_read[0][1])
    parts = (
        list(part) for pieces in partly_read for part in dict.fromkeys([tuple(pieces), *pairwise(pieces)])
    )
    for pieces in islice(parts, 1 + _MOST_LINES_IN_TRIALS // len(lines)):
        for joined, _ in _trials(lines, [pieces], read):
            if joined != readings and _is_as_sound(joined, readings):
                raise _rest_of_the_line_above(pieces[1])


def with_hint(error: LogError, lines: Sequence[Line]) -> LogError:
    """A reader does not know why a line is short. Wrapping is likely if it lies at the log's margin."""
    widest = max(line.width for line in lines)
    near = [line for line in lines if error.line and abs(line.number - error.line) <= 1]
    if WRAPPED in str(error) or all(line.width < widest for line in near):
        return error
    return LogError(f"{error}. If the line is cut in two, {WRAPPED}", error.line)
