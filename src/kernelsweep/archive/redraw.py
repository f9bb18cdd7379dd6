"""Writes a run's tables, figures and report again from its shards."""

import shutil
import tempfile
from pathlib import Path

from kernelsweep.analysis.results import MANIFEST, Results
from kernelsweep.errors import UserError
from kernelsweep.execution.locks import lock_machine
from kernelsweep.outputs import OUTPUT_NAMES, write_outputs


def redraw(results: Results, folder: Path) -> None:
    """Earlier outputs in `folder` go only once the new ones are whole; other files stay."""
    if folder.exists() and not (folder / MANIFEST).is_file() and any(folder.iterdir()):
        raise UserError(f"{folder} is neither empty nor a run's folder; name another with --out")
    lock_machine()  # drawing would disturb a measurement
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as fresh:
        write_outputs(results, Path(fresh))
        folder.mkdir(parents=True, exist_ok=True)
        for old in (folder / name for name in OUTPUT_NAMES):
            if old.is_dir():
                shutil.rmtree(old)
        for new in Path(fresh).iterdir():
            shutil.move(new, folder / new.name)
