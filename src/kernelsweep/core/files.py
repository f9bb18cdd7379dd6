"""Digests, atomic writes and the layout of `results/`, all relative to the working directory."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

PACKAGE = Path(__file__).parents[1]
KERNELS = Path("kernels")
CONFIG = Path("config")
RESULTS = Path("results")
CACHE = RESULTS / ".cache"
# xz looks far enough back to find what shards have in common, which halves a slim archive.
SLIM_SUFFIX = ".tar.xz"
# What planning remembers. It lies outside results/, which a mere look at the workflow leaves alone.
NOTES = Path(".snakemake", "kernelsweep")
HOME_VARIABLE = "KERNELSWEEP_HOME"
_MFD_CLOEXEC = 1


def home() -> Path:
    """The working copy, with config/ and kernels/. Only a workflow that uses it as a module is elsewhere."""
    return Path(os.environ.get(HOME_VARIABLE, "."))


def shipped_files() -> Path:
    """The folder with the rules, and with what `init` lays out. An editable install uses the checkout."""
    template = PACKAGE / "template"
    return template if template.is_dir() else PACKAGE.parents[1]


def canonical_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def digest(value: object) -> str:
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def boot_id() -> str:
    """Tells this machine, since it last started, from any other."""
    return digest([Path("/proc/sys/kernel/random/boot_id").read_text(), os.uname().nodename])


def write_atomically(path: Path, content: bytes | str) -> None:
    """Write and then rename, so that a crash or a full disk never leaves half a file at `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")  # threads and nodes can share a process ID
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def memory_file(name: str) -> int:
    """The descriptor of a file that lives in memory. Conda's builds of Python lack `os.memfd_create`."""
    import ctypes

    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(name.encode(), _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def read_cache(path: Path) -> dict[str, Any]:
    """A JSON file that can be rebuilt, so a missing or damaged one counts as empty."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def keep_note(path: Path, value: object) -> None:
    """A note only saves time, so a folder that cannot be written to is no error."""
    with suppress(OSError):
        write_atomically(path, json.dumps(value))


def files_under(folder: Path) -> dict[str, Path]:
    return {str(path.relative_to(folder)): path for path in sorted(folder.rglob("*")) if path.is_file()}


def stays_inside(name: str) -> bool:
    """Whether a relative path cannot leave the folder that it starts from."""
    path = PurePosixPath(name)
    return not path.is_absolute() and ".." not in path.parts and "\0" not in name


def run_name(path: Path) -> str:
    """The name of a run's folder, or of its archive without the suffix."""
    return path.resolve().name.removesuffix(".tar.gz").removesuffix(SLIM_SUFFIX)
