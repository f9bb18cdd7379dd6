"""A small paper, made of a run's tables, macros and methods."""

import html
import re
import shutil
import subprocess

import pytest
from support import ROOT

from kernelsweep.analysis import latex
from kernelsweep.core.text import latex_safe
from kernelsweep.outputs.archive import open_run
from kernelsweep.studies.speedup import paper


def compiled(folder, tables, text, columns="onecolumn"):
    """The log of a paper with every table."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    shutil.copytree(tables, folder / "paper", dirs_exist_ok=True)
    inputs = [rf"\input{{{path.name}}}" for path in sorted(tables.glob("*.tex")) if "macros" not in path.name]
    start = rf"\documentclass[{columns}]{{article}}\input{{speedup_macros}}\begin{{document}}"
    (folder / "paper/paper.tex").write_text("\n\n".join([start, text, *inputs, r"\end{document}"]))
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(
        command, cwd=folder / "paper", capture_output=True, text=True, errors="replace", timeout=120
    )
    return done.stdout


@pytest.mark.slow
def test_the_published_tables_fit_one_column_and_two_and_the_readme_has_their_headline(tmp_path):
    with open_run(ROOT / "results/published/h100") as results:
        paper.write_tables(results, tmp_path)
    mpm2d = r"\ksValue{nvidia-h100-80gb-hbm3/taichi_cuda/mpm2d/best}"
    text = rf"\typeout{{[\ksAllSizes/\ksHeadline/{mpm2d}]}}\ksSubject"
    for columns in ("onecolumn", "twocolumn"):
        log = compiled(tmp_path, tmp_path / "tables", text, columns)
        assert "Output written" in log and "Overfull" not in log, log
    all_sizes, largest, own = re.search(r"\[(\d+)/(\d+)/(\d+)\]", log).groups()
    interval = r"\([\d.]+ to [\d.]+\)"
    row = rf"\| `mpm2d` \|.* us \| \d+ {interval} \| {own} {interval} \| \|"
    assert re.search(row, (ROOT / "docs/results.md").read_text())
    readme = (ROOT / "README.md").read_text()
    assert f"over all sizes | {all_sizes}% (" in readme and f"largest sizes | **{largest}% (" in readme


def test_a_tall_table_comes_in_parts_that_keep_every_row():
    rows = [[latex.wrapping(f"Attention shape=16x{place}x1024"), str(place)] for place in range(60)]
    text = latex.table("Title", [latex.text_column(0.2), "r"], [["Name", "Place"]], [rows], "Note")
    assert re.findall(r"& (\d+) ", text) == [str(place) for place in range(60)]
    assert text.count("Name & Place") == text.count("Title (continued)") + 1 > 2


def test_users_text_compiles(run, tmp_path):
    page = (run.root / "smoke" / "report.html").read_text()
    methods = html.unescape(re.search(r'id="methods-latex"[^>]*>(.*?)</pre>', page, re.DOTALL)[1])
    text = rf"{{\raggedright {methods} {latex_safe('摩 þ' + chr(27))} \ksDevice\par}}"
    assert "Output written" in compiled(tmp_path, run.root / "smoke/tables", text)


def test_a_value_that_the_run_lacks_stops_the_paper(varied, tmp_path):
    log = compiled(tmp_path, varied.root / "smoke/tables", r"\ksValue{chip-9/taichi_cpu/gemm/best}")
    assert "kernelsweep has no value chip-9/taichi_cpu/gemm/best" in log and "Output written" not in log


def test_a_table_has_times_the_baseline_and_no_row_twice(varied):
    tables = varied.root / "smoke/tables"
    (table,) = (path.read_text() for path in tables.glob("speedup_chip-9_taichi_cpu_*.tex"))
    assert re.search(r"saxpy & \$2\^\{24\}\$ & \S*C & 976\\,\$\\mu\$s & 1\.22\\,ms & 80\.0 & 7\S+--8", table)
    assert "one-process" in table
    assert (tables / "speedup_summary.tex").read_text().count("fill &") == 1
