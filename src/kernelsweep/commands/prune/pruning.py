"""Finds the shards and searches under `results/` that no run names."""

import re
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from kernelsweep.core.errors import UserError
from kernelsweep.core.files import CACHE, RESULTS
from kernelsweep.core.manifest import MANIFEST, STALE_MARKER

_FOLDERS = ("shards", "searches")
_SHARD = re.compile(r"shards/[\w/-]+\.parquet")


class _Named(BaseModel):
    shards: list[str]
    searches: list[str] = []


def _named_by(manifest: Path) -> list[str]:
    try:
        named = _Named.model_validate_json(manifest.read_bytes())
    except ValidationError:
        raise UserError(
            f"{manifest} is damaged, so its shards are unknown; run its sweep again, or remove its folder"
        ) from None
    return [*named.shards, *named.searches]


def unnamed_shards() -> list[Path]:
    named = {shard for manifest in RESULTS.glob(f"*/{MANIFEST}") for shard in _named_by(manifest)}
    found = (path for folder in _FOLDERS for path in (RESULTS / folder).rglob("*.parquet"))
    return sorted(path for path in found if str(path.relative_to(RESULTS)) not in named)


def _is_unfinished(folder: Path) -> bool:
    if (folder / STALE_MARKER).exists():
        return True
    has_manifest, tables = (folder / MANIFEST).is_file(), folder.glob("tables/*.csv")
    if not has_manifest and (CACHE / "stamps" / folder.name).is_dir():
        return True
    in_tables = {shard for table in tables for shard in _SHARD.findall(table.read_text(errors="replace"))}
    return not in_tables <= set(_named_by(folder / MANIFEST) if has_manifest else ())


def unfinished_runs() -> list[Path]:
    """Their manifests, if any, lack shards that they need: the sweep broke off, or made only some targets."""
    return sorted(folder for folder in RESULTS.iterdir() if folder.is_dir() and _is_unfinished(folder))


def delete(shards: list[Path]) -> None:
    for shard in shards:
        shard.unlink()
        with suppress(OSError):  # it goes with its last shard
            shard.parent.rmdir()
