"""Checks a variant in the host program, and writes all that this program needs to do so by itself."""

import shutil
import tempfile
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from kernelsweep.backends.native import build, libraries
from kernelsweep.backends.native.program import write_files
from kernelsweep.backends.native.session import NativeSession
from kernelsweep.commands.export.plan import PlanWriter
from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import UserError
from kernelsweep.workers.job_file import Header
from kernelsweep.workers.kernel_cell import Harness
from kernelsweep.workers.pool import Pool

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


def _check_and_write(harness: Harness, session: NativeSession, folder: Path) -> Outcome:
    measurement, outcome = harness.prepare(harness.job.options["candidates"][0])
    if outcome.status != "ok":
        return outcome
    plan = PlanWriter(session, folder)
    with harness.entering_wrong(outcome):
        plan.write(measurement)
        write_files(folder, session.files)
        measurement.check_more()
        harness.check_other_set_up(measurement, outcome.tuning)
    _copy_host(session.host, folder)
    facts = {"job": harness.job, "outcome": outcome, "host": session.host, "unreferenced": plan.unreferenced}
    for name in ("Makefile", "README.md"):
        (folder / name).write_text(_TEMPLATES.get_template(f"{name}.jinja").render(facts, build=build))
    return outcome


def write_folder(job: Job) -> Outcome:
    """A runner."""
    harness = Harness(job)
    if not isinstance(harness.session, NativeSession):
        raise UserError("its back end has no host program")
    try:
        return _check_and_write(harness, harness.session, Path(job.options["export_folder"]))
    finally:
        harness.session.end_program()


def require_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists and is no empty folder; export writes over nothing")


def export(job: Job, header: Header, folder: Path) -> None:
    """The folder gets its files only once all of them are written."""
    require_unused(folder)
    folder.absolute().parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix=".export-", dir=folder.absolute().parent) as partial,
        tempfile.TemporaryDirectory(prefix="kernelsweep-") as results,
        Pool(results=Path(results), foreground=True) as pool,
    ):
        options = {**job.options, "export_folder": partial}
        job = replace(job, runner=f"{__name__}:write_folder", options=options, is_timed=False)
        shard = pool.run(job, header)
        if shard["status"] != "ok":
            cause = (
                f"its result is wrong: {shard['reason']}" if shard["status"] == "wrong" else shard["reason"]
            )
            raise UserError(f"{job.cell.algorithm} ({job.cell.variant}) was not exported: {cause}")
        folder.mkdir(exist_ok=True)
        for path in Path(partial).iterdir():
            shutil.move(path, folder)
