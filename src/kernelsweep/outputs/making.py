"""Runs one task, and puts its files in place only once they are whole."""

import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

from kernelsweep.analysis.results import Results
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import files_under, stays_inside
from kernelsweep.core.manifest import Task


def make(task: Task, results: Results, folder: Path) -> list[str]:
    """The files that it wrote: none for a figure with nothing to show. `results` are the task's own."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as fresh:
        (Path(fresh) / "tables").mkdir()
        resolve_name(task.make)(results, Path(fresh), **task.arguments)
        made = files_under(Path(fresh))
        for file in sorted(set(task.files) - made.keys()) if made or not task.is_figure else ():
            raise UserError(f"{task.make} did not write {file}")
        for name, path in made.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, folder / name)
    return list(made)


def remove(folder: Path, names: Iterable[str]) -> None:
    """These files of a run, and the folders that they leave empty."""
    for name in filter(stays_inside, names):
        if (folder / name).is_file():
            (folder / name).unlink()
            with suppress(OSError):
                for parent in Path(name).parents[:-1]:
                    (folder / parent).rmdir()
