"""Puts the page together from a run's results and the files already written to its folder."""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import jinja2
import yaml

from kernelsweep.analysis.combined import runs_of
from kernelsweep.analysis.results import Results
from kernelsweep.core.text import latex_safe, plural
from kernelsweep.outputs.report import glossary, overview
from kernelsweep.outputs.report.data import PageData
from kernelsweep.outputs.report.machine import machine_of
from kernelsweep.outputs.report.methods import methods_text
from kernelsweep.outputs.report.pictures import IMAGE_SUFFIXES, embed_figure, embed_image, weight_of
from kernelsweep.planning.registry import all_studies

_HERE = Path(__file__).parent
_CELLS = "tables/cells.csv"
# They share one scope, in this order.
_SCRIPTS = (
    "nodes.js",
    "filters.js",
    "export.js",
    "table.js",
    "cell.js",
    "algorithms.js",
    "address.js",
    "page.js",
)


@dataclass
class Section:
    name: str
    title: str
    findings: list[str] = field(default_factory=list)
    figures: list[Path] = field(default_factory=list)
    images: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    latex: list[Path] = field(default_factory=list)
    columns: Mapping[str, Mapping[str, list[Any]]] = field(default_factory=dict)  # by table


def _has_rows(table: Path) -> bool:
    with table.open(encoding="utf-8") as file:
        return bool(file.readline() and file.readline())


def _section(name: str, results: Results, files: list[Path], folder: Path) -> Section:
    study = all_studies().get(name)
    section = Section(name, study.title if study else name.capitalize())
    for label, run in runs_of(results).items():
        if study and study.findings and name in run.studies:
            findings = resolve_name(study.findings)(run)
            section.findings += [f"{label}: {each}" if label else each for each in findings]
    if study and study.page_columns:
        section.columns = resolve_name(study.page_columns)(results)
    kinds = {
        ("figures", ".png"): section.figures,
        ("tables", ".csv"): section.tables,
        ("tables", ".tex"): section.latex,
    }
    kinds |= {("images", suffix): section.images for suffix in IMAGE_SUFFIXES}
    for file in sorted(files):
        kinds.get((file.parts[0], file.suffix.lower()), []).append(folder / file)
    section.tables = [path for path in section.tables if path.stem == name or _has_rows(path)]
    section.figures.sort(key=lambda path: (-weight_of(path), not path.name.startswith(name)))
    for paths in (section.tables, section.latex):
        # A summary's rows lead to the first table of single cells, which must be the study's own.
        paths.sort(
            key=lambda path: ("headline" not in path.stem, "summary" not in path.stem, path.stem != name)
        )
    return section


def _sections(results: Results, files: Mapping[str, str], folder: Path) -> list[Section]:
    by_study: dict[str, list[Path]] = {study: [] for study in results.studies}
    for file in files.keys() - {_CELLS}:
        by_study.setdefault(files[file] or "imported", []).append(Path(file))
    return [_section(name, results, own, folder) for name, own in by_study.items()]


def _policy_hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def write_report(results: Results, files: Mapping[str, str], path: Path) -> None:
    """`files` are the run's, each with its study. The page is streamed, a table or picture at a time."""
    folder = path.parent
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "figure": embed_figure,
        "image": embed_image,
        "latex": lambda text: "\n\n".join(map(latex_safe, text.split("\n\n"))),
        "plural": plural,
        "table_title": glossary.title,
        "policy_hash": _policy_hash,
        "within_run": lambda file: str(file.relative_to(folder)),
    }
    template, style, *scripts = (
        (_HERE / name).read_text(encoding="utf-8") for name in ("page.html", "page.css", *_SCRIPTS)
    )
    runs = runs_of(results)
    page = environment.from_string(template).stream(
        run=results.config["run"],
        summary=overview.summary(results),
        machines={name: machine_of(run) for name, run in runs.items()},
        doubts=overview.doubts(results),
        sections=_sections(results, files, folder),
        cells_table=folder / _CELLS,
        methods="\n\n".join(methods_text(run) for run in runs.values()),
        config=yaml.safe_dump_all(
            [run.config for run in runs.values()], allow_unicode=True, default_flow_style=None
        ),
        data=PageData(results),
        style=style,
        script="\n".join(scripts),
    )
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        file.writelines(page)
