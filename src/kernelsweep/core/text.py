"""Escapes that keep users' text as text, and short forms of numbers."""

import re
from collections.abc import Iterable

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    **{character: "\\" + character for character in "&%$#_{}"},
}
_BEYOND_PDFLATEX = re.compile("[^ -~©®™°µÀ-ÏÑ-Ýß-ïñ-ý]")


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else text


def latex_safe(text: str) -> str:
    """A character that pdfLaTeX has no glyph for would stop it, so it is given by its number."""
    escaped = "".join(_LATEX.get(character, character) for character in " ".join(text.split()))
    return _BEYOND_PDFLATEX.sub(lambda found: f"(U+{ord(found[0]):04X})", escaped)


def markdown_safe(text: str) -> str:
    # An underscore inside a word is no emphasis, and names like taichi_cpu read better bare.
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))


def printable(text: str) -> str:
    """Text from someone else's files could hold codes that rewrite the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def slug(text: str) -> str:
    """A form of `text` that is safe in a file name and a shell."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-")


def duration(seconds: float) -> str:
    for unit, scale in (("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= scale:
            return f"{seconds / scale:.3g} {unit}" if seconds / scale < 999.5 else f"1000 {unit}"
    return f"{seconds * 1e9:.3g} ns"


def byte_size(count: float) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= scale:
            return f"{significant(count / scale)} {unit}"
    return f"{count:.0f} B"


def significant(value: float) -> str:
    """Three significant digits, or every whole one up to a billion."""
    return f"{value:,.0f}" if 100 <= value < 1e9 else f"{value:.3g}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def natural_order(texts: Iterable[str]) -> list[str]:
    """With `k=8` before `k=16`."""

    def parts(text: str) -> list[str | float]:
        split = re.split(r"(\d+(?:\.\d+)?(?:e-?\d+)?)", text)
        return [float(part) if place % 2 else part for place, part in enumerate(split)]

    return sorted(sorted(texts), key=parts)


def joined_flags(*flags: str) -> str:
    """Each flag of these cells once, in the form of the column `flags`."""
    return ";".join(sorted(set(";".join(flags).split(";")) - {""}))


def listed(items: Iterable[object], last: str = "and") -> str:
    *others, final = map(str, items)
    return f"{', '.join(others)} {last} {final}" if others else final
