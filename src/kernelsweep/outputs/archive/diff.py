"""Whether a rebuilt file says the same as the archived one, where their bytes differ."""

import csv
import io
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from PIL import Image

_NUMBER = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?(?:e[-+]?\d+)?)(?![\w.])")
# Tables have seven significant digits, and NumPy's versions and CPUs may round the last another way.
_LAST_DIGIT = 1.5e-6
_LONGEST_QUOTED = 40
_MACRO = re.compile(r"^(?:\\expandafter)?\\def\\(ks\w+|csname ks:\S+?\\endcsname)\{.*\n", re.MULTILINE)


def _same_number(archived: str, rebuilt: str) -> bool:
    """Whole numbers are sizes and counts, so they must be equal."""
    both_whole = archived.isdigit() and rebuilt.isdigit()
    return not both_whole and math.isclose(float(archived), float(rebuilt), rel_tol=_LAST_DIGIT)


def _line_difference(archived: str, rebuilt: str) -> str:
    # Splitting on a group puts the numbers in the odd places.
    parts = itertools.zip_longest(_NUMBER.split(archived), _NUMBER.split(rebuilt), fillvalue="")
    for place, (old, new) in enumerate(parts):
        if old != new and not (place % 2 and old and new and _same_number(old, new)):
            return f"{old[:_LONGEST_QUOTED]!r} where the shards give {new[:_LONGEST_QUOTED]!r}"
    return ""


def _pixels(path: Path) -> tuple[tuple[int, int], bytes] | None:
    try:
        with Image.open(path, formats=["PNG"]) as image:
            return image.size, image.convert("RGBA").tobytes()
    except (OSError, Image.DecompressionBombError):
        return None


def _text(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape")


def _rows(path: Path) -> list[list[str]]:
    return list(csv.reader(io.StringIO(_text(path), newline=""))) or [[]]


def column_names(table: Path) -> list[str]:
    return _rows(table)[0]


def arrange_like(rebuilt: Path, names: Sequence[str], renamed: Mapping[str, str]) -> None:
    """Rewrites a table to start with an older one's columns, under the `names` that they had."""
    header, *body = _rows(rebuilt)
    places = {
        name: header.index(renamed.get(name, name)) for name in names if renamed.get(name, name) in header
    }
    places |= {name: place for place, name in enumerate(header) if place not in places.values()}
    with rebuilt.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        rows = [[row[place] for place in places.values()] for row in body]
        csv.writer(file, lineterminator="\n").writerows([list(places), *rows])


def added_macros(archived: Path, rebuilt: Path) -> set[str]:
    """Those that only the rebuilt LaTeX file defines."""
    if archived.suffix != ".tex":
        return set()
    return set(_MACRO.findall(_text(rebuilt))) - set(_MACRO.findall(_text(archived)))


def _without(path: Path, columns: Sequence[str], flags: Sequence[str]) -> str:
    (header, *body), text = _rows(path), io.StringIO()
    if "flags" in header:
        place = header.index("flags")
        for row in (row for row in body if len(row) > place):
            row[place] = ";".join(flag for flag in row[place].split(";") if flag not in flags)
    dropped = {place for place, name in enumerate(header) if name in columns}
    csv.writer(text, lineterminator="\n").writerows(
        [value for place, value in enumerate(row) if place not in dropped] for row in (header, *body)
    )
    return text.getvalue()


def difference(
    archived: Path, rebuilt: Path, ignored_columns: Sequence[str] = (), ignored_flags: Sequence[str] = ()
) -> str:
    """The first difference that is more than rounding, PNG compression or an added macro; else empty."""
    if archived.suffix == ".png":
        pixels = _pixels(archived)
        return "" if pixels and pixels == _pixels(rebuilt) else "the shards give another image"
    is_partial = ignored_columns or ignored_flags
    texts = (
        _without(path, ignored_columns, ignored_flags) if is_partial else _text(path)
        for path in (archived, rebuilt)
    )
    added = added_macros(archived, rebuilt)
    old, new = (
        _MACRO.sub(lambda line: "" if line[1] in added else line[0], text).split("\n") for text in texts
    )
    for number, (old_line, new_line) in enumerate(zip(old, new, strict=False), 1):
        if old_line != new_line and (found := _line_difference(old_line, new_line)):
            return f"line {number} has {found}"
    return "" if len(old) == len(new) else f"it has {len(old):,} lines where the shards give {len(new):,}"
