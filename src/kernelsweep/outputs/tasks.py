"""Lists the jobs that write a run's tables and figures. Planning imports this, so it needs no pandas."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.cell import CELL_FIELDS, Cell, Job
from kernelsweep.core.errors import UserError
from kernelsweep.core.figure_settings import FIGURES
from kernelsweep.core.files import stays_inside
from kernelsweep.core.manifest import Manifest, Task
from kernelsweep.core.sides import traits_of
from kernelsweep.core.study import Entry, Outline, Output, Study
from kernelsweep.shard import Shard, columns

CELLS_TABLE, IMPORTED_TABLE = "tables/cells.csv", "tables/imported.csv"


def entry_of_job(job: Job) -> Entry:
    return Entry(
        job.cell, job.shard, job.device, bool(job.device and not job.skip), job.options.get("details", {})
    )


def entry_of_shard(shard: Shard) -> Entry:
    """As it was planned. A shard that does not record its job counts by what came of it."""
    cell, job = Cell(**columns(shard, *CELL_FIELDS)), shard["provenance"].get("job")
    runs = not job["skip"] if job else shard["status"] == "ok"
    details = job["options"].get("details", {}) if job else shard["details"]
    return Entry(cell, shard["shard"], shard["device"], bool(shard["device"] and runs), details)


def _task(study: str, output: Output, outline: Outline, keys: tuple[str, ...] = ()) -> Task:
    for file in output.files:
        if not stays_inside(file):
            raise UserError(f"the study '{study}' names the file {file!r}, which is outside the run's folder")
    own, context = ([entry.shard for entry in entries] for entries in (output.entries, output.context))
    backends = {entry.cell.backend for entry in output.entries}
    figures = outline.config.get(FIGURES, {})
    if not output.is_figure:  # LaTeX tables use the labels, and nothing else of the section
        figures = {"labels": figures.get("labels", {}) if study else {}}
    manifest: Manifest = {
        "config": {key: outline.config[key] for key in (study, *keys) if key in outline.config}
        | {FIGURES: figures},
        "studies": [study],
        "imported": [dict(reading) for reading in outline.imported],
        "shards": [*own, *context],
        "roles": {name: role for name, role in outline.roles.items() if name in backends},
        "traits": {name: each for name, each in outline.traits.items() if name in backends},
    }
    make, arguments, modules = output.make, output.arguments, []
    if output.is_figure:
        arguments = {"name": PurePosixPath(output.files[0]).stem, "draw": make, "arguments": arguments}
        make, modules = f"{__package__}.drawing:write_figure", [make.partition(":")[0]]
    return Task(
        study=study,
        files=list(output.files),
        make=make,
        manifest=manifest,
        context=context,
        arguments=arguments,
        modules=modules,
        is_figure=output.is_figure,
    )


def table_files(study: Study) -> tuple[str, ...]:
    return tuple(f"tables/{name}" for name in study.tables)


def study_tasks(study: Study, outline: Outline) -> Iterator[Task]:
    outline = replace(outline, traits=traits_of(all_backends()) | dict(outline.traits))
    entries, context = study.table_entries(outline) if study.table_entries else (outline.of(study.name), ())
    tables = Output(table_files(study), study.write_tables, entries, context)
    yield replace(_task(study.name, tables, outline, study.shared_keys), remark=study.remark(outline))
    for output in study.outputs(outline):
        yield _task(study.name, output, outline, study.shared_keys)


def all_tasks(studies: Iterable[Study], outline: Outline) -> list[Task]:
    """Everything but the report."""
    common = (CELLS_TABLE, *[IMPORTED_TABLE] * bool(outline.imported))
    tasks = [_task("", Output(common, f"{__package__}.common_tables:write_tables", outline.entries), outline)]
    tasks += [task for study in studies for task in study_tasks(study, outline)]
    owners: dict[str, Task] = {}
    for task in tasks:
        for file in task.files:
            if owners.setdefault(file, task) is not task:
                raise UserError(f"{file} is named twice, the second time by the study '{task.study}'")
    return tasks
