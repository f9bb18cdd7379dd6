"""Writes a run's folder from its shards alone: no device, no plug-in code."""

import importlib
import importlib.util
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kernelsweep.analysis.cells import write_common_tables
from kernelsweep.analysis.results import MANIFEST, Results
from kernelsweep.report.page import write_report
from kernelsweep.studies import study_names

REPORT = "report.html"
OUTPUT_NAMES = (MANIFEST, "tables", "figures", "rma", "listings", "images", REPORT)


def study_modules(results: Results, layer: str) -> Iterator[tuple[str, Any]]:
    """Each of the run's studies with its module in `analysis` or `figures`."""
    for study in study_names():
        name = f"kernelsweep.{layer}.{study}"
        if study in results.studies and importlib.util.find_spec(name):
            yield study, importlib.import_module(name)


def write_tables(results: Results, folder: Path) -> None:
    """Everything but the figures and the report: the same shards give the same bytes."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MANIFEST).write_text(json.dumps(results.manifest, indent=1, sort_keys=True) + "\n")
    write_common_tables(results, folder)
    for _, analysis in study_modules(results, "analysis"):
        analysis.write_tables(results, folder)


def write_outputs(results: Results, folder: Path) -> None:
    write_tables(results, folder)
    for _, figures in study_modules(results, "figures"):
        figures.draw(results, folder / "figures")
    findings = {study: analysis.findings(results) for study, analysis in study_modules(results, "analysis")}
    write_report(results, findings, folder / REPORT)
