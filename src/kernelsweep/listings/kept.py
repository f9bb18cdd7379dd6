"""The listings in a cell's shard: read, and written out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernelsweep.listings import ptx, sass, x86
from kernelsweep.listings.code import Code
from kernelsweep.text import slug

_READERS = {"sass": sass.read, "ptx": ptx.read, "asm": x86.read}


@dataclass(frozen=True)
class Listings:
    """`code` is by language, machine code first. `note` says why a language is absent."""

    code: dict[str, Code]
    note: str


def _texts(cell: Any) -> dict[str, str]:
    artifacts = next((shard["artifacts"] for shard in cell.shards if shard["artifacts"]), {})
    return {language: artifacts[language].decode() for language in _READERS if language in artifacts}


def read_listings(cell: Any) -> Listings:
    """`cell` is a row of `Results.cells`."""
    texts = _texts(cell)
    if "asm" in texts and not x86.HEADER.match(texts["asm"]):
        return Listings({}, "instructions are counted on x86-64 only")
    code = {language: _READERS[language](text) for language, text in texts.items()}
    return Listings(code, cell.details.get("no_listing", ""))


def write_listings(cell: Any, folder: Path) -> str:
    """Write them under the run's `folder`, and return their paths from there."""
    stem = slug("-".join([cell.case, cell.backend, cell.variant, cell.device]))
    paths = {f"listings/{cell.study}/{stem}.{language}": text for language, text in _texts(cell).items()}
    for path, text in paths.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return ";".join(paths)
