"""Lay out a working copy in DIR, with config and kernels for you to run and edit, or bring one up to date."""

import argparse
import shlex
from pathlib import Path

from kernelsweep.commands.init.layout import lay_out


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, nargs="?", default=Path(), metavar="DIR", help="made if need be (default: here)"
    )
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--bare", action="store_true", help="only a few files, and none of our algorithms")
    kind.add_argument(
        "--update", action="store_true", help="refresh the shipped files that you have not edited"
    )


def run(options: argparse.Namespace) -> int:
    folder: Path = options.folder
    if options.update:
        from kernelsweep.commands.init.updating import update

        print(*update(folder), sep="\n")
        return 0
    lay_out(folder, is_bare=options.bare)
    print("The working copy is ready. To try it:")
    if folder != Path():
        print(f"  cd {shlex.quote(str(folder))}")
    if options.bare:
        print("  kernelsweep new lengths")
    print("  kernelsweep run sweep=smoke")
    return 0
