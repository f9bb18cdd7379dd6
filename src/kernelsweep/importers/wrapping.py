"""Notices lines that a terminal or a mail program cut in two, since a piece of one may hold half a number.

A cut shows as a line that no reader used. Where that could also be other output, the log is read again with
the pieces joined. It is refused if it then makes more sense, or as much where the line ended at the margin.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from kernelsweep.core.text import printable
from kernelsweep.importers.clpeak_names import is_usual_case, is_usual_test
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
# So many lines that break off at the margin need no further proof.
_ENOUGH_SUSPECTS = 3
# Each trial reads the whole log, so a long one gets fewer.
_MOST_LINES_IN_TRIALS, _MOST_LINES_IN_OTHER_TRIALS = 100_000, 20_000

Pieces = list[Line]
Read = Callable[[list[Line], set[int]], list[Reading]]


def _oddities(reading: Reading) -> int:
    """Counts what is rare in a whole log, and usual in a cut one."""
    names = (reading.device, reading.case)
    signs = [not reading.device]
    signs += [name.count(left) != name.count(right) for name in names for left, right in ("()", "<>")]
    if reading.tool == "clpeak":
        signs += [not is_usual_test(reading.test), not is_usual_case(reading.case)]
    elif reading.tool in ("nvprof", "ncu"):
        signs += [not reading.case, not reading.case.endswith(")")]
    return sum(signs)


class _Quality(NamedTuple):
    ok: int
    invalid: int
    oddities: float  # for each reading
    names: int  # a cut one counts beside the whole one

    @staticmethod
    def of(readings: Sequence[Reading]) -> "_Quality":
        ok = sum(reading.status == "ok" for reading in readings)
        oddities = sum(map(_oddities, readings)) / max(len(readings), 1)
        names = {name for reading in readings for name in (reading.device, reading.case)}
        return _Quality(ok, len(readings) - ok, oddities, len(names))

    def is_as_sound(self, other: "_Quality") -> bool:
        return self.ok >= other.ok and self.invalid <= other.invalid and self.oddities <= other.oddities

    def is_better(self, other: "_Quality") -> bool:
        """More rows alone are no sign: a stray word before a name splits a mean in two."""
        if self.invalid > other.invalid or self.oddities > other.oddities:
            return False
        if self.invalid < other.invalid or self.oddities < other.oddities or self.names < other.names:
            return True
        return self.ok > other.ok and self.names == other.names


def _joined(lines: Sequence[Line], series: Sequence[Pieces], joint: str) -> list[Line]:
    texts = {pieces[0].number: joint.join(piece.text for piece in pieces) for pieces in series}
    gone = {piece.number for pieces in series for piece in pieces[1:]}
    return [
        line._replace(text=texts.get(line.number, line.text)) for line in lines if line.number not in gone
    ]


def _trials(
    lines: Sequence[Line], series: Sequence[Pieces], read: Read
) -> Iterator[tuple[list[Reading], Pieces]]:
    """The readings, were the pieces cut within a word or between two, with the first series that is read."""
    for joint in ("", " "):
        used: set[int] = set()
        try:
            readings = read(_joined(lines, series, joint), used)
        except LogError:
            continue
        if found := next((pieces for pieces in series if pieces[0].number in used), None):
            yield readings, found


def _is_message(line: Line) -> bool:
    return line.starts_output or bool(_MESSAGE.match(squeeze(line.text)))


def _suspects(lines: Sequence[Line], unread: Collection[int], margin: int) -> list[Pieces]:
    """Each series of lines that breaks off at the margin, or within a figure."""
    series: list[Pieces] = []
    for above, below in pairwise(lines):
        leftovers = [line for line in (above, below) if line.number in unread]
        if not leftovers or below.starts_output or (len(leftovers) == 1 and _is_message(leftovers[0])):
            continue
        ends_a_figure = below.number in unread and _REST_OF_A_FIGURE.match(squeeze(below.text))
        starts_a_figure = above.number in unread and _BARE_NUMBER.fullmatch(above.text)
        if above.left_no_room_for(below, margin) or ends_a_figure or starts_a_figure:
            if not series or series[-1][-1] is not above:
                series.append([above])
            series[-1].append(below)
    return series


def _rest_of_the_line_above(line: Line) -> LogError:
    piece = printable(squeeze(line.text)[:40])
    return LogError(f"'{piece}' seems to be the rest of the line above; {WRAPPED}", line.number)


def _refuse_suspects(lines: list[Line], readings: list[Reading], unread: set[int], read: Read) -> None:
    suspects = _suspects(lines, unread, max(line.width for line in lines))
    # Neither piece of a wrapped heading is read. Unlike a writer's paragraph, it is read once joined.
    wholly_unread = [pieces for pieces in suspects if all(each.number in unread for each in pieces)]
    if wholly_unread and (trial := next(_trials(lines, wholly_unread, read), None)):
        raise _rest_of_the_line_above(trial[1][1])
    partly_read = [pieces for pieces in suspects if any(each.number not in unread for each in pieces)]
    if sum(len(pieces) - 1 for pieces in partly_read) >= _ENOUGH_SUSPECTS:
        raise _rest_of_the_line_above(partly_read[0][1])
    parts = (
        list(part) for pieces in partly_read for part in dict.fromkeys([tuple(pieces), *pairwise(pieces)])
    )
    apart = _Quality.of(readings)
    for pieces in islice(parts, 1 + _MOST_LINES_IN_TRIALS // len(lines)):
        for joined, _ in _trials(lines, [pieces], read):
            if joined != readings and _Quality.of(joined).is_as_sound(apart):
                raise _rest_of_the_line_above(pieces[1])


def _refuse_wrapped_passage(lines: list[Line], readings: list[Reading], unread: set[int], read: Read) -> None:
    """Prose around a log may be wider than the margin at which the log was wrapped."""
    margin = max((line.width for line in lines if line.number not in unread), default=0)
    if suspects := _suspects([line for line in lines if line.width <= margin], unread, margin):
        apart = _Quality.of(readings)
        for joined, pieces in _trials(lines, suspects, read):
            if (quality := _Quality.of(joined)).is_better(apart) and quality.ok >= apart.ok:
                raise _rest_of_the_line_above(pieces[1])


def _neighbours(lines: Sequence[Line], unread: Collection[int]) -> Iterator[tuple[Pieces, list[Line]]]:
    """Each two lines that could be one although nothing in their layout says so, with those not read."""
    for above, below in pairwise(lines):
        leftovers = [line for line in (above, below) if line.number in unread]
        is_apart = below.number > above.number + 1 or above.is_fence or above.is_prompt or below.starts_output
        if leftovers and not is_apart:
            yield [above, below], leftovers


def _renames_new_test(apart: list[Reading], joined: list[Reading]) -> bool:
    """The start of one of clpeak's headings looks like a sentence, and only known ones show a cut."""
    return any(
        before.tool == "clpeak" and before.test != after.test and not is_usual_test(before.test)
        for before, after in zip(apart, joined, strict=True)
    )


def check_for_cuts(lines: list[Line], readings: list[Reading], unread: set[int], read: Read) -> set[Line]:
    """Refuse a wrapped log. Returns the lines that may be other output, or as well a piece of a name.

    `readings` and `unread` are what `read` made of `lines` as they stand.
    """
    _refuse_suspects(lines, readings, unread, read)
    _refuse_wrapped_passage(lines, readings, unread, read)
    apart, values = _Quality.of(readings), [reading.value for reading in readings]
    doubtful: set[Line] = set()
    for pieces, leftovers in islice(_neighbours(lines, unread), _MOST_LINES_IN_OTHER_TRIALS // len(lines)):
        is_message = any(map(_is_message, leftovers))
        for joined, _ in _trials(lines, [pieces], read):
            quality, has_same_values = _Quality.of(joined), [reading.value for reading in joined] == values
            if joined == readings or (is_message and not has_same_values):
                continue
            if quality == apart and has_same_values:
                is_harmless = is_message and leftovers != pieces and not _renames_new_test(readings, joined)
                doubtful.update(() if is_harmless else leftovers)
            elif leftovers == pieces or quality == apart or quality.is_better(apart):
                raise _rest_of_the_line_above(pieces[1])
    return doubtful


def with_hint(error: LogError, lines: Sequence[Line]) -> LogError:
    """A reader does not know why a line is short. Wrapping is likely if it lies at the log's margin."""
    widest = max(line.width for line in lines)
    near = [line for line in lines if error.line and abs(line.number - error.line) <= 1]
    if WRAPPED in str(error) or all(line.width < widest for line in near):
        return error
    return LogError(f"{error}. If the line is cut in two, {WRAPPED}", error.line)
