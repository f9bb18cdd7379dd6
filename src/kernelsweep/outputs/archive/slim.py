"""Lays out a run for a repository: its tables, chosen figures, and an archive with no pictures."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from kernelsweep.core.errors import UserError
from kernelsweep.core.files import SLIM_SUFFIX, files_under
from kernelsweep.outputs.archive.opening import archived_run_folder, load_run
from kernelsweep.outputs.archive.pack import pack
from kernelsweep.outputs.archive.unpack import CRATE, unpacked
from kernelsweep.outputs.archive.verify import LEFT_OUT_OF_SLIM, verify_unpacked


def slim(archive: Path, target: Path, figures: Sequence[str]) -> Path:
    """`figures` are globs of names under figures/. Returns the slim archive's path."""
    if target.exists() and any(target.iterdir()):
        raise UserError(f"{target} is not empty; name another folder with --out")
    with unpacked(archive) as root:
        # Packing writes new checksums, which would hide what the old ones show.
        for problem in verify_unpacked(root).problems:
            raise UserError(f"{archive} does not verify: {problem}")
        folder = archived_run_folder(root)
        chosen = {pattern: list((folder / "figures").glob(pattern)) for pattern in figures}
        for pattern in (pattern for pattern, paths in chosen.items() if not paths):
            raise UserError(f"no figure of {archive} matches '{pattern}'")
        shutil.copytree(folder / "tables", target / "tables")
        for path in (path for paths in chosen.values() for path in paths):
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
