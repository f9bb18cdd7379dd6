"""Digests, atomic writes and the layout of `results/`, all relative to the working directory."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent
KERNELS = Path("kernels")
CONFIG = Path("config")
RESULTS = Path("results")
CACHE = RESULTS / ".cache"


def canonical_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def digest(value: Any) -> str:
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def package_digest(*patterns: str) -> str:
    """One digest over this package's files that match the glob patterns."""
    paths = {path for pattern in patterns for path in PACKAGE.glob(pattern) if path.is_file()}
    return digest({str(path.relative_to(PACKAGE)): file_digest(path) for path in paths})


def boot_id() -> str:
    """Tells this machine, since it last started, from any other."""
    return digest([Path("/proc/sys/kernel/random/boot_id").read_text(), os.uname().nodename])


def write_atomically(path: Path, content: bytes | str) -> None:
    """Write and then rename, so that a crash or a full disk never leaves half a file at `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.partial")
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_cache(path: Path) -> dict[str, Any]:
    """A JSON file that can be rebuilt, so a missing or damaged one counts as empty."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
