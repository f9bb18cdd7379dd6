"""The files of a new working copy, and the record by which an update tells whether they were edited."""

import json
import shutil
from pathlib import Path
from typing import TypedDict

from kernelsweep.core.errors import UserError
from kernelsweep.core.files import file_digest, files_under, shipped_files, write_atomically

RECORD = ".kernelsweep.json"
# pyproject.toml puts the same entries into the wheel.
_FULL = ("Snakefile", "profiles", "config", "kernels", "requirements", "docs", ".gitignore")
_SHARED_WITH_BARE = ("Snakefile", "profiles/default", ".gitignore")


class Record(TypedDict):
    is_bare: bool
    files: dict[str, str]  # each with its digest as it was shipped


def template(*, is_bare: bool) -> dict[str, Path]:
    """Each file's source, by its name in a working copy."""
    files = files_under(Path(__file__).with_name("bare")) if is_bare else {}
    for entry in _SHARED_WITH_BARE if is_bare else _FULL:
        source = shipped_files() / entry
        if source.is_dir():
            files |= {f"{entry}/{name}": path for name, path in files_under(source).items()}
        else:
            files[entry] = source
    return {name: path for name, path in files.items() if "__pycache__" not in Path(name).parts}


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)  # it may be a link to a file that others use
    shutil.copy(source, target)


def write_record(folder: Path, record: Record) -> None:
    write_atomically(folder / RECORD, json.dumps(record, indent=1, sort_keys=True) + "\n")


def lay_out(folder: Path, *, is_bare: bool) -> None:
    files = template(is_bare=is_bare)
    entries = sorted({Path(name).parts[0] for name in files} - {".gitignore"})
    if taken := [entry for entry in entries if (folder / entry).exists()]:
        is_working_copy = {"Snakefile", "config"} <= set(taken)
        hint = ". `kernelsweep init --update` brings a working copy up to date" if is_working_copy else ""
        raise UserError(f"{folder} already has {', '.join(taken)}; nothing was written{hint}")
    for name, source in files.items():
        if not (folder / name).exists():
            copy(source, folder / name)
    write_record(folder, Record(is_bare=is_bare, files={name: file_digest(files[name]) for name in files}))
