"""Puts the page together from a run's results and the files already written to its folder."""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import yaml

from kernelsweep.analysis.results import Results
from kernelsweep.report import overview
from kernelsweep.report.data import PageData
from kernelsweep.report.methods import methods_paragraph
from kernelsweep.report.pictures import IMAGE_SUFFIXES, embed_figure, embed_image
from kernelsweep.text import latex_safe, plural

_HERE = Path(__file__).parent
# A file belongs to the study whose name it starts with, or to the one given here.
_STUDY_OF_PREFIX = {"nbody": "speedup", "scaling": "speedup"}
_TITLES = {"rma": "Remote memory access"}


@dataclass
class Section:
    name: str
    findings: list[str] = field(default_factory=list)
    figures: list[Path] = field(default_factory=list)
    images: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    latex: list[Path] = field(default_factory=list)

    @property
    def title(self) -> str:
        return _TITLES.get(self.name, self.name.replace("_", " ").capitalize())


def _sections(folder: Path, studies: list[str], findings: Mapping[str, list[str]]) -> list[Section]:
    sections = {study: Section(study, findings.get(study, [])) for study in studies}
    owners = _STUDY_OF_PREFIX | {study: study for study in studies}

    def section_of(path: Path, otherwise: str) -> Section:
        start = path.relative_to(folder).parts[1]
        prefix = max((prefix for prefix in owners if start.startswith(prefix)), key=len, default="")
        name = owners.get(prefix, otherwise)
        return sections.setdefault(name, Section(name))

    for path in sorted(folder.glob("figures/**/*.png")):
        section_of(path, "other").figures.append(path)
    for path in sorted(folder.glob("images/**/*")):
        if path.suffix.lower() in IMAGE_SUFFIXES:
            section_of(path, "images").images.append(path)
    for path in sorted(folder.glob("tables/**/*.csv")):
        if path != folder / "tables" / "cells.csv":
            section_of(path, "imported" if path.stem == "imported" else "other").tables.append(path)
    for path in sorted(folder.glob("tables/**/*.tex")):
        section_of(path, "other").latex.append(path)
    for section in sections.values():
        section.figures.sort(key=lambda path: not path.name.startswith(section.name))
        section.tables.sort(key=lambda path: "summary" not in path.stem)
    return list(sections.values())


def _policy_hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def write_report(results: Results, findings: Mapping[str, list[str]], path: Path) -> None:
    """The page is streamed, so that no more than one table or picture is in memory."""
    folder = path.parent
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "figure": embed_figure,
        "image": embed_image,
        "latex": latex_safe,
        "plural": plural,
        "policy_hash": _policy_hash,
        "within_run": lambda file: str(file.relative_to(folder)),
    }
    template, style, script = (
        (_HERE / f"page.{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js")
    )
    page = environment.from_string(template).stream(
        run=results.config["run"],
        summary=overview.summary(results),
        devices=overview.devices(results),
        software=overview.software(results),
        doubts=overview.doubts(results),
        sections=_sections(folder, results.studies, findings),
        cells_table=folder / "tables" / "cells.csv",
        methods=methods_paragraph(results),
        config=yaml.safe_dump(results.config, allow_unicode=True, default_flow_style=None),
        data=PageData(results),
        style=style,
        script=script,
    )
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        file.writelines(page)
