"""Finds every run of the working copy, wherever it was moved, and the shards that it needs."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from kernelsweep.core.errors import UserError
from kernelsweep.core.files import CACHE, RESULTS, read_cache
from kernelsweep.core.manifest import MANIFEST, STALE_MARKER
from kernelsweep.outputs.earlier_runs import KEPT, STARTED
from kernelsweep.outputs.shard_claims import STORES

_SHARD = re.compile(r"shards/[\w/-]+\.parquet")
_NO_RUNS = {RESULTS / name for name in (*STORES, "logs")}


class _Named(BaseModel):
    shards: list[str]
    searches: list[str] = []


def _named_in(file: Path) -> set[str]:
    if not file.is_file():
        return set()
    try:
        named = _Named.model_validate_json(file.read_bytes())
    except ValidationError:
        if not file.is_relative_to(RESULTS):
            return set()  # some other program's
        raise UserError(
            f"{file} is damaged, so its shards are unknown; run its sweep again, or remove its folder"
        ) from None
    return {*named.shards, *named.searches}


def _walk(top: Path) -> Iterator[Path]:
    """Links are followed under results/ only: elsewhere they may lead to a whole file system."""
    seen: set[Path] = set()
    for name, children, files in os.walk(top, followlinks=top == RESULTS):
        folder = Path(name)
        if folder.resolve() in seen or "pyvenv.cfg" in files:
            children.clear()
            continue
        seen.add(folder.resolve())
        children[:] = sorted(
            child
            for child in children
            if not child.startswith(".") and folder / child not in {*_NO_RUNS, RESULTS}
        )
        is_marked = STALE_MARKER in files and top == RESULTS
        if MANIFEST in files or KEPT in files or is_marked or folder.parent == RESULTS:
            yield folder


def run_folders() -> list[Path]:
    return [*_walk(RESULTS), *_walk(Path())]


def shards_of(folder: Path) -> set[str]:
    named = _named_in(folder / MANIFEST) | _named_in(folder / KEPT)
    if folder.parent == RESULTS:
        named.update(read_cache(STARTED / f"{folder.name}.json").get("shards", []))
    return named


def is_unfinished(folder: Path) -> bool:
    """It may need shards that it does not name: the sweep broke off, or made only some targets."""
    if (folder / KEPT).is_file() or not folder.is_relative_to(RESULTS):
        return False
    if (folder / STALE_MARKER).exists():
        return True
    if not (folder / MANIFEST).is_file() and (CACHE / "stamps" / folder.name).is_dir():
        return True
    tables = folder.glob("tables/*.csv")
    in_tables = {shard for table in tables for shard in _SHARD.findall(table.read_text(errors="replace"))}
    return not in_tables <= _named_in(folder / MANIFEST)
