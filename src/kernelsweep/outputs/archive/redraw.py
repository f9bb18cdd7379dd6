"""Writes a run's tables, figures and report again from its shards."""

from pathlib import Path

from kernelsweep.analysis.results import Results
from kernelsweep.core.errors import UserError, say
from kernelsweep.core.files import read_cache
from kernelsweep.core.manifest import MANIFEST
from kernelsweep.machine.locks import lock_machine
from kernelsweep.outputs.earlier_runs import refuse_another_run
from kernelsweep.outputs.folder import missing_studies, write_outputs
from kernelsweep.outputs.making import remove


def redraw(results: Results, folder: Path) -> None:
    """An earlier run's files in `folder` go only once the new ones are whole; other files stay."""
    if folder.exists() and not (folder / MANIFEST).is_file() and any(folder.iterdir()):
        raise UserError(f"{folder} is neither empty nor a run's folder; name another with --out")
    refuse_another_run(folder, results.config["run"], results.manifest["shards"])
    lock_machine(shared=True)
    missing = missing_studies(results)
    for study in missing:
        say(f"the study '{study}' is not installed, so its cells are in tables/cells.csv alone")
    earlier = read_cache(folder / MANIFEST).get("files", {})
    written = write_outputs(results, folder)
    remove(folder, (file for file, study in earlier.items() if file not in written and study not in missing))
