"""The files of a comparison, and whether a folder may take them."""

from collections.abc import Iterable
from pathlib import Path

from kernelsweep.core.errors import UserError
from kernelsweep.core.files import digest

MARKDOWN, BENCHER, GITHUB_ACTION = "compare.md", "bencher.json", "github-action-benchmark.json"
FIGURE_FILES = ("compare.png", "compare.pdf", "compare.txt")
FILES = (MARKDOWN, BENCHER, GITHUB_ACTION, "compare.csv", "provenance.csv", *FIGURE_FILES)


def refuse_overwriting(folder: Path, names: Iterable[str]) -> None:
    if taken := next((folder / name for name in names if (folder / name).exists()), None):
        raise UserError(f"{taken} would be overwritten; remove it, or name another folder with --out")


def mark_of(a: Path, b: Path) -> str:
    """The last line of the Markdown, by which a later comparison of these runs knows the files as its own."""
    return f"<!-- kernelsweep compare {digest([str(a.resolve()), str(b.resolve())])} -->\n"


def require_room(folder: Path, mark: str) -> None:
    earlier = folder / MARKDOWN
    if not (earlier.is_file() and earlier.read_bytes().endswith(mark.encode())):
        refuse_overwriting(folder, FILES)
