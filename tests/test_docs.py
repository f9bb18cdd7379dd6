"""The manual's links lead somewhere, and its reference tables are those of the code."""

import re
import runpy
import subprocess

import numpy as np
import pytest
from support import ROOT

from kernelsweep.analysis.cells import CSV_COLUMNS
from kernelsweep.outputs.report import glossary
from kernelsweep.planning.schema import Config
from kernelsweep.plugin import Problem, compare

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub names them."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_and_anchor_resolves(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page_and_the_code_names_no_other():
    pages = {f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")}
    assert set(re.findall(r"docs/[\w-]+\.md", (ROOT / "README.md").read_text())) == pages
    places = ["src", "kernels", "config", "profiles", "workflow", "benchmarks", "bootstrap"]
    command = ["grep", "-rIhoE", "--exclude=*.json", r"docs/[a-z-]+\.md", *places]
    assert set(subprocess.check_output(command, cwd=ROOT, text=True).split()) <= pages


def test_the_columns_of_cells_csv_have_the_reports_meanings():
    names_by_meaning = {}
    for column in CSV_COLUMNS:
        names_by_meaning.setdefault(glossary.meaning(column), []).append(f"`{column}`")
    table = "\n".join(f"| {', '.join(names)} | {meaning} |" for meaning, names in names_by_meaning.items())
    assert f"|---|---|\n{table}\n\n" in (ROOT / "docs/outputs.md").read_text(), f"Paste this:\n{table}"


def test_every_config_key_is_explained():
    first_cells = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/sweeps.md").read_text(), re.MULTILINE)
    assert set(Config.model_fields) - set(re.findall(r"`(\w+)", " ".join(first_cells))) == set()


def test_the_example_spec_passes_the_right_answer_and_no_other(tmp_path):
    page = (ROOT / "docs/adding-an-algorithm.md").read_text()
    (tmp_path / "spec.py").write_text(re.search(r"# kernels/normalise/spec.py\n(.*?)```", page, re.DOTALL)[1])
    spec, problem = runpy.run_path(str(tmp_path / "spec.py")), Problem(64)
    inputs = spec["inputs"](problem)
    right = inputs["x"] / inputs["x"].sum(axis=1, keepdims=True)
    for y, passes in ((right, True), (1.001 * right, False), (np.nan * right, False)):
        (invariant,) = spec["invariants"](problem, inputs, {"y": y})
        assert invariant.passed == passes
        assert compare("y", y, spec["reference"](problem, inputs)["y"]).passed == passes
