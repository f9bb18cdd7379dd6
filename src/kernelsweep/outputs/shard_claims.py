"""Which working copy needs which shards, where several share `results/shards` through a link or a mount.

One cannot see another's runs. So each keeps a list inside the shared folder, and `prune` takes a shard only
if it is on no list but this copy's own. Release 0.1 kept no lists, so a shard on none may be anybody's.
"""

import json
from collections.abc import Iterable
from pathlib import Path

from kernelsweep.core.files import RESULTS, digest, read_cache, write_atomically

STORES = ("shards", "searches")
_CLAIMS = ".claims"


def _is_borrowed(store: str) -> bool:
    """Whether the folder really lies elsewhere."""
    return any(folder.is_symlink() or folder.is_mount() for folder in (RESULTS, RESULTS / store))


def _own_list(store: str) -> Path:
    # The owner's list has a fixed name, so that it stays its own when the working copy is moved.
    name = digest(str(Path.cwd())) if _is_borrowed(store) else "owner"
    return RESULTS / store / _CLAIMS / f"{name}.json"


def own_claims(store: str) -> set[str]:
    return set(read_cache(_own_list(store)).get("shards", []))


def other_claims(store: str) -> dict[Path, set[str]]:
    lists = sorted(set((RESULTS / store / _CLAIMS).glob("*.json")) - {_own_list(store)})
    return {path: set(read_cache(path).get("shards", [])) for path in lists}


def _write(store: str, shards: set[str]) -> None:
    if shards != own_claims(store):
        write_atomically(_own_list(store), json.dumps({"shards": sorted(shards)}))


def claim(shards: Iterable[str]) -> None:
    shards = set(shards)
    for store in STORES:
        _write(store, own_claims(store) | {shard for shard in shards if shard.startswith(f"{store}/")})


def release(shards: Iterable[str]) -> None:
    shards = set(shards)
    for store in STORES:
        _write(store, own_claims(store) - shards)
