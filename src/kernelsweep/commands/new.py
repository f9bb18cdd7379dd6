"""Write a small working algorithm into kernels/NAME, to edit into your own."""

import argparse
import shutil

from kernelsweep.core.errors import UserError
from kernelsweep.core.files import KERNELS, PACKAGE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="ASCII letters, digits, '_' and '-'")


def run(options: argparse.Namespace) -> int:
    from kernelsweep.planning.algorithms import require_valid_name

    name: str = options.name
    if not KERNELS.is_dir():
        raise UserError(f"there is no {KERNELS}/ here; `kernelsweep init DIR` lays out a working copy")
    require_valid_name(name)
    for taken in KERNELS.iterdir():
        if taken.name.removesuffix(".py").lower().lstrip("_") == name.lower():
            raise UserError(f"{taken} exists already; pick another name")
    shutil.copytree(
        PACKAGE / "planning" / "starter", KERNELS / name, ignore=shutil.ignore_patterns("__pycache__")
    )
    print(f"Wrote {KERNELS / name}/. The next run measures it; to try it alone:")
    print(f"  kernelsweep run sweep=smoke studies=speedup algorithms={name}")
    return 0
