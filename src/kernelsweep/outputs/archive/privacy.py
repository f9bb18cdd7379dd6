"""Keeps the user's name, the host's name and local folders out of an archive."""

import getpass
import re
import socket
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from kernelsweep.analysis.results import Results
from kernelsweep.core.files import RESULTS, canonical_json
from kernelsweep.outputs.archive.crate import Content, bytes_of

# One slash is Hydra's `override /rma`; after a colon it is a URL, after a brace an interpolation.
_FOLDERS_OF_A_PATH = re.compile(rb"""(?<![^\s\[,="'])~?(?:/(?! )[^\n/,:#\]"']+)+/(?=[^\s/,\]"'])""")
_UNREADABLE = (".parquet", ".png", ".pdf", ".html")


def without_folders(settings: bytes) -> bytes:
    """A YAML file with each absolute path cut down to its last part."""
    return _FOLDERS_OF_A_PATH.sub(b"", settings)


def _local_names() -> re.Pattern[bytes]:
    folders = [str(folder) for folder in (Path.cwd(), Path.home()) if folder != Path("/")]
    patterns = [rf"(?<![\w.]){re.escape(folder)}\b" for folder in folders]
    with suppress(KeyError, OSError):  # a container's user may have no name
        patterns.append(rf"\b{re.escape(getpass.getuser())}@")
    # A bare word such as `gpu` or `ubuntu` would be found everywhere.
    host = socket.gethostname()
    patterns.append(rf"@{re.escape(host)}\b" if host.isalpha() else rf"\b{re.escape(host)}\b")
    return re.compile("|".join(patterns).encode(errors="replace"))


def _texts(results: Results, members: Mapping[str, Content]) -> Iterator[tuple[str, bytes]]:
    for name in sorted(members):
        if not name.endswith(_UNREADABLE):
            yield name, bytes_of(members[name])
    for shard in results.shards:
        texts = [shard["reason"], shard["params"], shard["details"], shard["provenance"]]
        yield f"{RESULTS}/{shard['shard']}", canonical_json(texts).encode()


def leaks(results: Results, members: Mapping[str, Content]) -> list[str]:
    """Where users' own sources and messages name this machine. A digest forbids changing those."""
    local = _local_names()
    return [
        f"{name} holds '{found[0].decode(errors='replace')}'"
        for name, text in _texts(results, members)
        if (found := local.search(text))
    ]
