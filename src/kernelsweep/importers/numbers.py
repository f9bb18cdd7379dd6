"""Numbers as tools and spreadsheets print them, in any locale."""

import math
import re
from collections.abc import Iterable

from kernelsweep.importers.log import LogError

_EXPONENT = r"(?:[eE][+-]?\d{1,3})?"
# The whole part may be grouped in threes, or in the Indian way: 12,34,567.
_GROUPED = r"[1-9]\d{{0,2}}(?:[{0}' \u2019]\d{{2,3}})*[{0}' \u2019]\d{{3}}"
_FORMS = {
    mark: re.compile(rf"\+?(?:(?:{_GROUPED.format(other)}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}", re.A)
    for mark, other in (".,", ",.")
}
_LONGEST = 64
_LARGEST_EXACT = 2**53


def _values(text: str) -> dict[str, float]:
    """What `text` means under each decimal mark that fits it. No tool here reports a negative figure."""
    text = text.strip()
    values = {}
    for mark, form in _FORMS.items():
        if len(text) <= _LONGEST and form.fullmatch(text):
            value = float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(mark, "."))
            if math.isfinite(value):
                values[mark] = value
    return values


def is_number(text: str) -> bool:
    return bool(_values(text))


def lacks_decimals(text: str, whole: str) -> bool:
    """Whether a figure has fewer decimals than one that its tool printed in the same format."""

    def decimals(figure: str) -> int:
        found = re.search(r"[.,](\d*)$", figure)
        return len(found[1]) if found else 0

    return is_number(text) and is_number(whole) and decimals(text) < decimals(whole)


def parse_count(text: str) -> int | None:
    """A whole number, in which a separator before three digits can only group thousands."""
    value = max(_values(text).values(), default=None)
    return int(value) if value is not None and value.is_integer() and value <= _LARGEST_EXACT else None


def parse_grouped(text: str) -> float | None:
    """A number from a tool that never prints three decimals, so `1,234` and `1.234` are both 1234."""
    return max(_values(text).values(), default=None)


def parse_decimal(text: str) -> float | None:
    """A number from a tool that always prints three decimals, so `1,234` and `1.234` are both below 2."""
    return min(_values(text).values(), default=None)


class NumberStyle:
    """Reads `1,234` by the decimal mark that the file's other numbers use."""

    def __init__(self, cells: Iterable[str], *, semicolons: bool = False) -> None:
        distinct = set(cells)
        self._marks = {mark for values in map(_values, distinct) if len(values) == 1 for mark in values}
        if not self._marks:
            if not any("," in cell and is_number(cell) for cell in distinct):
                self._marks = {"."}
            elif semicolons and not any("." in cell and is_number(cell) for cell in distinct):
                self._marks = {","}

    def parse(self, text: str, line: int) -> float | None:
        values = _values(text)
        if len(set(values.values())) < 2:
            return next(iter(values.values()), None)
        if len(self._marks) == 1:
            return values[next(iter(self._marks))]
        low, high = sorted(values.values())
        raise LogError(
            f"'{text}' may be {low:g} or {high:g}, and the other numbers do not tell which; "
            "write the file's numbers with a decimal point and no thousands separators",
            line,
        )
