"""Checks a variant in the host program, and writes all that this program needs to do so by itself."""

import shutil
import tempfile
from importlib.metadata import distribution
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from kernelsweep.backends.native import build, libraries
from kernelsweep.backends.native.program import write_files
from kernelsweep.backends.native.session import NativeSession
from kernelsweep.commands.export.plan import PlanWriter
from kernelsweep.core.cell import Job
from kernelsweep.core.errors import Skip, UserError
from kernelsweep.measure.pinning import pin
from kernelsweep.workers.kernel_cell import Harness, entering_wrong

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def _copy_host(host: build.Host, folder: Path) -> None:
    (folder / "src").mkdir()
    for path in (*host.sources, *host.sources[0].parent.glob("*.h")):
        shutil.copyfile(path, folder / "src" / path.name)
    if host.links_taichi:
        for part in ("include", "lib", "runtime"):
            shutil.copytree(libraries.taichi_folder() / part, folder / "taichi" / part)
        for file in distribution("taichi").files or ():
            if file.name == "LICENSE":
                shutil.copyfile(file.locate(), folder / "taichi" / file.name)


def _write(job: Job, harness: Harness, session: NativeSession, folder: Path) -> None:
    measurement, outcome = harness.prepare(job.options["candidates"][0])
    plan = PlanWriter(session, folder)
    if outcome.status == "ok":
        plan.write()
        write_files(folder, session.files)
        with entering_wrong(outcome):
            harness.check(measurement, outcome.tuning)
    if outcome.status != "ok":
        raise UserError(f"its result is wrong: {outcome.reason}")
    _copy_host(session.host, folder)
    facts = {"job": job, "outcome": outcome, "host": session.host, "unreferenced": plan.unreferenced}
    for name in ("Makefile", "README.md"):
        (folder / name).write_text(_TEMPLATES.get_template(f"{name}.jinja").render(facts, build=build))


def require_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists and is no empty folder; export writes over nothing")


def export(job: Job, folder: Path) -> None:
    """The folder gets its files only once all of them are written."""
    require_unused(folder)
    pin(job.cell.cores)
    folder.absolute().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=folder.absolute().parent) as partial:
        try:
            harness = Harness(job)
            if not isinstance(harness.session, NativeSession):
                raise UserError("its back end has no host program")
            try:
                _write(job, harness, harness.session, Path(partial))
            finally:
                harness.session.end_program()
        except Exception as error:  # the variant is the user's code, and may raise anything
            kind = "" if isinstance(error, Skip | UserError) else f"{type(error).__name__}: "
            cause = f"{kind}{' '.join(str(error).split())}"
            raise UserError(f"{job.cell.algorithm} ({job.cell.variant}) was not exported: {cause}") from error
        folder.mkdir(exist_ok=True)
        for path in Path(partial).iterdir():
            shutil.move(path, folder)
