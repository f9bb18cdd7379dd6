"""Writes a whole run's folder from its shards alone: no Snakemake, no device, no plug-in code."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kernelsweep.analysis.combined import Combined
from kernelsweep.analysis.results import Results
from kernelsweep.core.errors import UserError, say
from kernelsweep.core.files import read_cache, write_atomically
from kernelsweep.core.manifest import ANALYSIS_VERSION, MANIFEST, REPORT
from kernelsweep.core.study import Output, Study
from kernelsweep.core.upgrade import upgrade
from kernelsweep.machine.locks import lock_machine
from kernelsweep.outputs.earlier_runs import refuse_another_run
from kernelsweep.outputs.listing import all_outputs
from kernelsweep.outputs.making import make
from kernelsweep.outputs.report.page import write_report
from kernelsweep.outputs.stamps import remove
from kernelsweep.planning.plan import recorded_plan
from kernelsweep.planning.registry import all_studies


def missing_studies(results: Results) -> list[str]:
    """The run's studies that are not installed here."""
    return [name for name in results.studies if name not in all_studies()]


def _figures_only(study: Study) -> Study:
    """A further file, such as an RMA CSV, has the layout of another tool, with no room for a second run."""
    return replace(study, outputs=lambda plan: [each for each in study.outputs(plan) if each.is_figure])


def _outputs(results: Results) -> list[Output]:
    studies = [study for name, study in all_studies().items() if name in results.studies]
    if isinstance(results, Combined):
        studies = [_figures_only(study) for study in studies]
    return all_outputs(studies, recorded_plan(results.manifest, results.shards))


def _write(outputs: Iterable[Output], results: Results, folder: Path) -> dict[str, str]:
    return {
        file: output.study
        for output in outputs
        for file in make(output, results.part(output.manifest), folder)
    }


def write_tables(results: Results, folder: Path) -> dict[str, str]:
    """Everything but the figures and the report, each with its study. The same shards give the same bytes."""
    return _write((output for output in _outputs(results) if not output.is_figure), results, folder)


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
    manifest = {**upgrade(results.manifest), "traits": traits, "files": files, "analysis": ANALYSIS_VERSION}
    write_atomically(folder / MANIFEST, json.dumps(manifest, indent=1, sort_keys=True) + "\n")


def write_outputs(results: Results, folder: Path) -> dict[str, str]:
    files = _write(_outputs(results), results, folder)
    finish_folder(results, folder, files)
    return files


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
