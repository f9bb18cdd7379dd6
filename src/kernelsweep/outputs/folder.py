"""Writes a whole run's folder from its shards alone: no Snakemake, no device, no plug-in code."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kernelsweep.analysis.combined import Combined
from kernelsweep.analysis.results import Results
from kernelsweep.core.files import write_atomically
from kernelsweep.core.manifest import ANALYSIS_VERSION, MANIFEST, REPORT, Task
from kernelsweep.core.study import Outline, Study
from kernelsweep.outputs.making import make
from kernelsweep.outputs.report.page import write_report
from kernelsweep.outputs.tasks import all_tasks, entry_of_shard
from kernelsweep.studies.registry import all_studies


def missing_studies(results: Results) -> list[str]:
    """The run's studies that are not installed here."""
    return [name for name in results.studies if name not in all_studies()]


def _figures_only(study: Study) -> Study:
    """A further file, such as an RMA CSV, has the layout of another tool, with no room for a second run."""
    return replace(study, outputs=lambda outline: [each for each in study.outputs(outline) if each.is_figure])


def _tasks(results: Results) -> list[Task]:
    entries = [entry_of_shard(shard) for shard in results.shards]
    outline = Outline(entries, results.config, results.manifest["imported"], results.roles, results.traits)
    studies = [study for name, study in all_studies().items() if name in results.studies]
    return all_tasks(map(_figures_only, studies) if isinstance(results, Combined) else studies, outline)


def _write(tasks: Iterable[Task], results: Results, folder: Path) -> dict[str, str]:
    return {file: task.study for task in tasks for file in make(task, results.part(task.manifest), folder)}


def write_tables(results: Results, folder: Path) -> dict[str, str]:
    """Everything but the figures and the report, each with its study. The same shards give the same bytes."""
    return _write((task for task in _tasks(results) if not task.is_figure), results, folder)


def finish_folder(results: Results, folder: Path, files: dict[str, str]) -> None:
    """The report, and the manifest with the list of `files`."""
    partial = folder / f".{REPORT}.partial"
    try:
        write_report(results, files, partial)
        partial.replace(folder / REPORT)
    finally:
        partial.unlink(missing_ok=True)
    used = set(results.cells["backend"])
    traits = {name: each for name, each in results.traits.items() if name in used}
    manifest = {**results.manifest, "traits": traits, "files": files, "analysis": ANALYSIS_VERSION}
    write_atomically(folder / MANIFEST, json.dumps(manifest, indent=1, sort_keys=True) + "\n")


def write_outputs(results: Results, folder: Path) -> dict[str, str]:
    files = _write(_tasks(results), results, folder)
    finish_folder(results, folder, files)
    return files
