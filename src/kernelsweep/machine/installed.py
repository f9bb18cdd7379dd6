"""Where Python finds modules, and the content of an installed package without reading all of it."""

import base64
import csv
import hashlib
import os
import re
import site
import sys
from collections.abc import Iterator
from pathlib import Path

from kernelsweep.core.digests import Digests, signature
from kernelsweep.core.files import digest, home


def _standard_site_folders() -> list[str]:
    return [site.getusersitepackages(), *site.getsitepackages()]


def site_folders() -> set[str]:
    """Those that installers write to, also by `pip install --target`."""
    folders = set(_standard_site_folders())
    for entry in sys.path:
        folder = Path(entry).absolute()
        has_packages = folder.name.endswith("-packages") or any(folder.glob("*.dist-info/INSTALLER"))
        if has_packages and not home().resolve().is_relative_to(folder):
            folders.add(str(folder))
    return folders


def module_path() -> list[str]:
    """What a worker starts with. `sys.path` itself differs between the planner and a worker."""
    folders = [".", *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    for folder in _standard_site_folders():
        folders.append(folder)
        for path_file in sorted(Path(folder).glob("*.pth")):
            lines = path_file.read_text(errors="replace").splitlines()
            folders += [
                f"{Path(folder, line)}" for line in lines if line and not line.startswith(("#", "import"))
            ]
    return [os.path.abspath(folder) for folder in (*folders, str(home()))]  # noqa: PTH100


def _files(path: str) -> Iterator[tuple[str, os.stat_result]]:
    if not os.path.isdir(path):  # noqa: PTH112 (pathlib is too slow for all files of a package)
        yield path, os.stat(path)  # noqa: PTH116
        return
    with os.scandir(path) as entries:
        for entry in entries:
            if entry.is_file():
                yield entry.path, entry.stat()
            elif entry.is_dir(follow_symlinks=False) and entry.name != "__pycache__":
                yield from _files(entry.path)


def _recorded(record: Path) -> dict[str, tuple[str, str, int]]:
    written_ns = record.stat().st_mtime_ns
    with record.open(newline="", errors="replace") as lines:
        return {row[0]: (row[1], row[2], written_ns) for row in csv.reader(lines) if len(row) == 3}


def _content(package: Path, files: list[tuple[str, os.stat_result]]) -> str:
    """The installer's own checksum serves for each file that has not been touched since."""
    versions = []
    recorded: dict[str, tuple[str, str, int]] = {}
    own_line = re.compile(b"^" + re.escape(os.fsencode(package.name)) + b"[/,]", re.MULTILINE)
    for record in sorted(package.parent.glob("*.dist-info/RECORD")):
        if own_line.search(record.read_bytes()):
            recorded |= _recorded(record)
            versions.append(record.parent.stem.rpartition("-")[2])
    checksums = {}
    for path, facts in files:
        name = path.removeprefix(f"{package.parent}/")
        checksum, size, written_ns = recorded.get(name, ("", "", 0))
        if not checksum or size != str(facts.st_size) or facts.st_mtime_ns > written_ns:
            with Path(path).open("rb") as file:
                taken = hashlib.file_digest(file, "sha256").digest()
            checksum = "sha256=" + base64.urlsafe_b64encode(taken).decode().rstrip("=")
        checksums[name] = checksum
    return f"{versions[0]} {digest(checksums)}" if len(versions) == 1 else digest(checksums)


def package_digest(path: str, digests: Digests) -> str:
    """`path` is a folder or a file at the top of a site folder. Its version, if it has one, comes first."""
    files = sorted(_files(path))
    state = digest([(name, signature(facts)) for name, facts in files])
    changed_ns = max((facts.st_ctime_ns for _, facts in files), default=0)
    return digests.remembered(path, state, changed_ns, lambda: _content(Path(path), files))
