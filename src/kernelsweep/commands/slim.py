"""Lay out an archive's tables, chosen figures and a slim copy of it, small enough for a repository."""

import argparse
import shutil
from collections.abc import Sequence
from pathlib import Path

from kernelsweep.core.errors import UserError
from kernelsweep.core.files import SLIM_SUFFIX, files_under


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("archive", type=Path, metavar="ARCHIVE", help="a results/<run>.tar.gz")
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="a new or empty folder")
    parser.add_argument(
        "--figure",
        action="append",
        default=[],
        metavar="GLOB",
        help="figures to keep, such as 'roofline*.png'",
    )


def slim(archive: Path, target: Path, figures: Sequence[str]) -> Path:
    """`figures` are globs of names under figures/. Returns the slim archive's path."""
    from kernelsweep.outputs.archive.opening import archived_run_folder, load_run
    from kernelsweep.outputs.archive.pack import pack
    from kernelsweep.outputs.archive.unpack import CRATE, unpacked
    from kernelsweep.outputs.archive.verify import LEFT_OUT_OF_SLIM, verify_unpacked

    if target.exists() and any(target.iterdir()):
        raise UserError(f"{target} is not empty; name another folder with --out")
    with unpacked(archive) as root:
        # Packing writes new checksums, which would hide what the old ones show.
        if problems := verify_unpacked(root).problems:
            raise UserError(f"{archive} does not verify: {problems[0]}")
        folder, chosen = archived_run_folder(root), []
        for pattern in figures:
            if not (paths := list((folder / "figures").glob(pattern))):
                raise UserError(f"no figure of {archive} matches '{pattern}'")
            chosen += paths
        shutil.copytree(folder / "tables", target / "tables")
        for path in chosen:
            (target / "figures").mkdir(exist_ok=True)
            shutil.copy(path, target / "figures")
        members = {
            name: path
            for name, path in files_under(root).items()
            if name != CRATE and not any(path.is_relative_to(folder / part) for part in LEFT_OUT_OF_SLIM)
        }
        slim_archive = target / f"{folder.name}{SLIM_SUFFIX}"
        pack(load_run(folder), members, slim_archive)
    return slim_archive


def run(options: argparse.Namespace) -> int:
    archive = slim(options.archive, options.out, options.figure)
    print(f"The slim archive is {archive} ({archive.stat().st_size / 2**20:.1f} MiB)")
    return 0
