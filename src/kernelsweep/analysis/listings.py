"""The listings in a cell's shard: read, and written out."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from kernelsweep.analysis.measured import MeasuredCell
from kernelsweep.core.text import slug
from kernelsweep.toolchain.instructions import ptx, sass, x86
from kernelsweep.toolchain.instructions.code import Code

_READERS = {"sass": sass.read, "ptx": ptx.read, "asm": x86.read}


@dataclass(frozen=True)
class Listings:
    """`code` is by language, machine code first. `note` says why a language is absent."""

    code: dict[str, Code]
    paths: str  # from the run's folder, joined by semicolons
    note: str


def _texts(cell: MeasuredCell) -> dict[str, str]:
    artifacts = max((shard["artifacts"] for shard in cell.shards), key=len)
    return {language: artifacts[language].decode() for language in _READERS if language in artifacts}


def _files(cell: MeasuredCell) -> dict[str, str]:
    stem = slug("-".join([cell.case, cell.build, cell.variant, cell.device]))[:200]
    return {f"listings/{cell.study}/{stem}.{language}": text for language, text in _texts(cell).items()}


def read_listings(cell: MeasuredCell) -> Listings:
    texts, paths = _texts(cell), ";".join(_files(cell))
    if "asm" in texts and not x86.HEADER.match(texts["asm"]):
        return Listings({}, paths, "instructions are counted on x86-64 only")
    code = {language: _READERS[language](text) for language, text in texts.items()}
    return Listings(code, paths, cell.details.get("no_listing", ""))


def write_listings(cells: Iterable[MeasuredCell], folder: Path) -> None:
    for cell in cells:
        for path, text in _files(cell).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
