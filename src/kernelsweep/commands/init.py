"""Lay out a working copy in DIR: the workflow, config and kernels, for you to run and edit."""

import argparse
import shlex
import shutil
from pathlib import Path

from kernelsweep.core.errors import UserError
from kernelsweep.core.files import PACKAGE

# pyproject.toml puts the same entries into the wheel.
_ENTRIES = ("Snakefile", "workflow", "profiles", "config", "kernels", "requirements", "docs", ".gitignore")


def _template() -> Path:
    """An editable install has none of its own: it runs from the checkout."""
    return PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="made if it does not exist")


def run(options: argparse.Namespace) -> int:
    folder: Path = options.folder
    entries = [entry for entry in _ENTRIES if entry != ".gitignore" or not (folder / entry).exists()]
    if taken := [entry for entry in entries if (folder / entry).exists()]:
        raise UserError(f"{folder} already has {', '.join(taken)}; nothing was written")
    folder.mkdir(parents=True, exist_ok=True)
    for entry in entries:
        source = _template() / entry
        if source.is_dir():
            shutil.copytree(source, folder / entry, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(source, folder / entry)
    print(f"The working copy is ready. To try it:\n  cd {shlex.quote(str(folder))}")
    print("  snakemake --cores 1 all --config sweep=smoke")
    return 0
