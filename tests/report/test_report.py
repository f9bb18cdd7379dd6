import html
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support.runs import RunMaker, samples

from kernelsweep.core.cell import Outcome
from kernelsweep.core.text import latex_safe
from kernelsweep.outputs.folder import write_outputs, write_tables
from kernelsweep.report.data import pack_samples
from kernelsweep.report.methods import methods_paragraph
from kernelsweep.report.page import write_report


def section(page, name):
    return re.search(rf'<section id="study-{name}">(.*?)</section>', page, re.DOTALL)[1]


def test_each_file_stands_under_its_study(tmp_path):
    maker = RunMaker(tmp_path)
    maker.timed("c", 8, samples(1e-3), study="latency")
    results, folder = maker.results(["latency"]), tmp_path / "smoke"
    files = write_tables(results, folder)
    pictures = {"figures/tail.png": "latency", "figures/nbody.png": "speedup", "images/scene.png": "latency"}
    for name in (*pictures, "figures/mine.png"):
        (folder / name).parent.mkdir(exist_ok=True)
        Image.new("RGB", (8, 8)).save(folder / name)
    write_report(results, files | pictures, folder / "report.html")
    page = (folder / "report.html").read_text()
    assert all(name in section(page, owner) for name, owner in pictures.items())
    assert "mine.png" not in page


def test_a_run_with_no_ok_cell_has_a_report(tmp_path):
    maker = RunMaker(tmp_path, device="")
    maker.add("cuda", 8, Outcome(status="skipped", reason="no NVIDIA GPU"))
    write_outputs(maker.results(), tmp_path / "smoke")
    page = (tmp_path / "smoke" / "report.html").read_text()
    assert "<td>no NVIDIA GPU</td>" in page
    assert "Nothing was measured successfully" in page


def test_the_methods_follow_the_config_and_the_cells(tmp_path, run):
    maker = RunMaker(tmp_path, "Chip 9", "repeats=4 sampling.budget_s=7.5")
    maker.timed("c", 8, samples(1e-3), algorithm="fill")
    text, other = methods_paragraph(maker.results()), methods_paragraph(run)
    for phrase in ("Chip 9 (model 1)", "4 fresh processes", "7.5 s", "Student's t", "fill on c"):
        assert phrase in text
        assert phrase not in other
    assert "1 configuration that gave a wrong result" in other
    assert not re.search("left out 1|CUPTI|Roofs", text)


@given(st.lists(st.floats(1e-10, 1e4), min_size=1))
def test_samples_keep_four_digits(times):
    exponent, least, *above = pack_samples(times)
    assert [(least + steps) * 10.0**exponent for steps in above] == pytest.approx(times, rel=5.01e-4, abs=0)


def test_a_cell_adds_little_to_the_page(tmp_path):
    """1,000 cells of 500 samples must leave 2 of the page's 5 MiB for figures."""
    maker, page_bytes = RunMaker(tmp_path), []
    for first in (100, 120):
        for size in range(first, first + 20):
            maker.timed("c", size, samples(1.234e-3, 500, 0.05, seed=size))
        write_tables(maker.results([]), tmp_path / "smoke")
        write_report(maker.results([]), {}, tmp_path / "smoke" / "report.html")
        page_bytes.append((tmp_path / "smoke" / "report.html").stat().st_size)
    assert (page_bytes[1] - page_bytes[0]) / 20 < 3 * 2**20 / 1000


def test_the_latex_tables_and_methods_compile(run, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    tables = sorted((run.root / "smoke").glob("tables/*.tex"))
    assert tables
    page = (run.root / "smoke" / "report.html").read_text()
    methods = html.unescape(re.search(r'id="methods-latex">(.*?)</pre>', page, re.DOTALL)[1])
    body = "\n\n".join([methods, latex_safe("摩 \x1b þ"), *(table.read_text() for table in tables)])
    (tmp_path / "paper.tex").write_text(
        f"\\documentclass{{article}}\\begin{{document}}\n{body}\n\\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=120
    )
    assert done.returncode == 0, done.stdout
    assert (tmp_path / "paper.pdf").stat().st_size > 1000
