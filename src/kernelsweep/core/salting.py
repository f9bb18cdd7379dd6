"""Digests of what may be secret. Anyone could test a guess against a plain digest, so these have a salt.

Each salt follows from the content and from a random key that stays on the user's machine. An archive that
packs such a file gives its salt, which lets `verify` check that file and tells nothing about any other.
"""

import hmac
import os
import secrets
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from kernelsweep.core.files import NOTES, digest

_KEY_FILE = "digest-key"


def _read_or_create(path: Path) -> bytes:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError), open(path, "x", opener=partial(os.open, mode=0o600)) as file:
            file.write(secrets.token_hex())
    return path.read_bytes().strip()


@cache
def _key(state_folder: Path) -> bytes:
    """The user's own serves all working copies. A container may have no home folder to write to."""
    for folder in (state_folder / "kernelsweep", NOTES):
        with suppress(OSError):
            if key := _read_or_create(folder / _KEY_FILE):
                return key
    return secrets.token_bytes()


def salt_of(name: str, plain_digest: str) -> str:
    """`name` is a variable's, or the last part of a path."""
    key = _key(Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"))
    return hmac.digest(key, os.fsencode(f"{name}\0{plain_digest}"), "sha256").hex()[:32]


def with_salt(salt: str, plain_digest: str) -> str:
    return digest([salt, plain_digest])


def salted(name: str, plain_digest: str) -> str:
    return with_salt(salt_of(name, plain_digest), plain_digest)
