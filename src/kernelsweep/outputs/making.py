"""Makes one output, and puts its files in place only once they are whole."""

import shutil
import tempfile
from pathlib import Path
from pkgutil import resolve_name

from kernelsweep.analysis.results import Results
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import files_under
from kernelsweep.core.study import Output


def make(output: Output, results: Results, folder: Path) -> list[str]:
    """The files that it wrote: none for a figure with nothing to show. `results` are the output's own."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as fresh:
        (Path(fresh) / "tables").mkdir()
        if output.is_figure:
            from kernelsweep.outputs.drawing import write_figure  # tables need not wait for Matplotlib

            write_figure(results, Path(fresh), output.name, output.make, output.arguments)
        else:
            resolve_name(output.make)(results, Path(fresh), **output.arguments)
        made = files_under(Path(fresh))
        missing = [file for file in output.files if file not in made]
        if missing and (made or not output.is_figure):
            raise UserError(f"{output.make} did not write {missing[0]}")
        for name, path in made.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, folder / name)
    return list(made)
