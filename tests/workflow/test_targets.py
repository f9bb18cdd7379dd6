"""Each file is the output of a rule, and asking for it measures the cells that it needs and no others."""

import fcntl
import re
import shutil
import zipfile

import pytest
from support import BRIEF, ROOT, Project, needs

from kernelsweep.planning.registry import all_studies

GRID = "studies=[speedup,roofline,rma] algorithms=[fill] sizes.fill=64 backends=[c,numpy] timing=[external]"
SMALL = "studies=[speedup,rma] algorithms=[fill] sizes.fill=[64,99] backends=[c,numpy] timing=[external]"
SMALL += f" rma.bytes_in_exp_max=10 {BRIEF}"
WAIVED_LINT = "Specify a conda environment or container for each rule."


def measured(project):
    return sorted(path.split("/")[2] for path in project.shard_files())


@pytest.mark.slow
def test_a_table_needs_its_own_studys_cells(project):
    needs("cc")
    output = project.run("-m", "snakemake", "results/smoke/tables/speedup.csv", "--config", f"hydra={GRID}")
    assert "2 cells to measure" in output and measured(project) == ["speedup"] * 2
    assert not list(project.folder.glob("results/smoke/*.*"))
    assert "5 cells to measure" in project.snakemake(GRID, "--dry-run", target="rma")
    assert "not among" in project.snakemake(GRID, target="unroll", status=None)


@pytest.mark.slow
def test_an_rma_csv_is_measured_from_its_name(project):
    needs("cc")
    name = "results/smoke/rma/shm/seg64/8_1_get_simt_11-12_w5l20_t1024_.csv"
    assert "2 cells to measure" in project.snakemake(GRID, target=name)
    assert [line.split(",")[:3] for line in (project.folder / name).read_text().splitlines()[1:]] == [
        ["2048", "2", "1"],
        ["4096", "2", "1"],
    ]
    assert "Nothing to be done" in project.snakemake(GRID, target=name)
    refusal = project.snakemake(GRID, target=name.replace("get", "take"), status=None)
    assert "unknown operation 'take'" in refusal and "Traceback" not in refusal


@pytest.mark.slow
def test_a_users_rule_takes_a_table_on_a_fresh_tree(project):
    rule = 'rule mine:\n    input: f"{sweep.folder}/tables/cells.csv"\n    output: "mine.txt"\n'
    with (project.folder / "Snakefile").open("a") as snakefile:
        snakefile.write(f'\n{rule}    shell: "wc -l < {{input:q}} > {{output}}"\n')
    project.write({"mine.yaml": "sweep: smoke\nstudies: speedup\nalgorithms: [fill]\nbackends: [numpy]\n"})
    project.run("-m", "snakemake", "mine", "--configfile", "mine.yaml")
    assert (project.folder / "mine.txt").read_text() == "2\n"


COUNTING = """
from snakemake.scheduling.greedy import Scheduler

def select_jobs(self, jobs, *others, select=Scheduler.select_jobs):
    print("offered", sum(job.name == "measure" for job in jobs))
    return select(self, jobs, *others)

Scheduler.select_jobs = select_jobs
"""


@pytest.mark.slow
def test_the_scheduler_weighs_only_the_next_cell_however_many_are_ready(project):
    with (project.folder / "Snakefile").open("a") as snakefile:
        snakefile.write(COUNTING)
    grid = (
        f"studies=speedup algorithms=[fill] sizes.fill=[5,6,7,8] backends=[numpy] timing=[external] {BRIEF}"
    )
    output = project.snakemake(grid, target="results/smoke/tables/cells.csv")
    assert set(re.findall(r"offered (\d+)", output)) == {"0", "1"}
    assert re.findall(r"library n=(\d+)", output) == ["5", "6", "7", "8"]


@pytest.mark.slow
def test_a_table_is_made_from_its_rules_inputs(project):
    with (project.folder / "Snakefile").open("a") as snakefile:
        snakefile.write(
            "\nuse rule cells as fewer with:\n    input: [each for each in sweep.shards if 'n99' in each]\n"
            "\nruleorder: fewer > cells\n"
        )
    project.snakemake(f"{SMALL} studies=speedup backends=numpy", target="results/smoke/tables/cells.csv")
    assert list(project.table()["size"]) == [99] and len(project.shard_files()) == 1


@pytest.mark.slow
def test_it_is_a_module_of_a_workflow_in_another_folder(project, tmp_path):
    paper = tmp_path / "paper"
    paper.mkdir()
    grid = {"sweep": "smoke", "studies": ["speedup"], "algorithms": ["fill"], "backends": ["numpy"]}
    (paper / "Snakefile").write_text(
        f'module sweep:\n    snakefile: "../project/Snakefile"\n    config: {grid}\n\n'
        "use rule * from sweep as sweep_*\n\n"
        'rule paper:\n    input: "results/smoke/tables/cells.csv", rules.sweep_archive.output\n'
    )
    command = ["-m", "snakemake", "--cores", "1", "paper"]
    assert "1 ok" in project.run(*command, cwd=paper)
    assert (paper / "results/smoke/report.html").exists() and not (project.folder / "results").exists()
    project.run("-m", "kernelsweep", "verify", paper / "results/smoke.tar.gz")
    assert "0 cells to measure" in project.run(*command, "--dry-run", cwd=paper)
    project.edit("kernels/fill/spec.py", "def cost", "EDITED = 1\n\n\ndef cost")
    assert "1 cell to measure" in project.run(*command, "--dry-run", cwd=paper)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A run with a failed cell, which the next run would measure again."""
    needs("cc")
    project = Project(tmp_path_factory.mktemp("looking") / "project")
    project.write({"kernels/fill/cpu_broken.c": "not C"})
    project.snakemake(SMALL, status=None)
    return project


@pytest.mark.parametrize("flag", ["--dag", "--list-rules", "--summary", "--dry-run"])
@pytest.mark.slow
def test_looking_changes_nothing(finished, flag):
    before = finished.files()
    with (finished.folder / "results/.cache/run.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "speedup_tables" in finished.snakemake(SMALL, flag, "--workflow-profile", "none")
    assert finished.files() == before


@pytest.mark.slow
def test_touch_removes_nothing_and_leaves_no_marker(finished, project):
    shutil.copytree(finished.folder / "results", project.folder / "results")
    project.write({"kernels/fill/cpu_broken.c": "not C"})
    before = project.files().keys()
    project.snakemake(SMALL, "--touch")
    assert project.files().keys() == before


@pytest.mark.slow
def test_snakemakes_report_has_the_figures_and_tables(finished, tmp_path):
    before = finished.files()
    finished.snakemake(SMALL, "--report", str(tmp_path / "report.zip"))
    with zipfile.ZipFile(tmp_path / "report.zip") as report:
        names = {name.rpartition("/")[2] for name in report.namelist()}
    kinds = ("*/*.png", "*/*.csv", "rma/*/*.csv")
    written = {path.name for kind in kinds for path in (finished.folder / "results/smoke").glob(kind)}
    assert len(written) >= 8 and written <= names and finished.files() == before


def edges(dot):
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', dot))
    return {(names[start], names[end]) for start, end in re.findall(r"(\d+) -> (\d+)", dot)}


@pytest.mark.slow
def test_a_job_of_very_many_shards_waits_for_the_tables_only_if_those_are_asked_for(project):
    needs("cc")
    grid = "studies=[speedup] algorithms=[fill] backends=[c,numpy] timing=[external] repeats=10 "
    grid += f"sizes.fill=[{','.join(map(str, range(100, 151)))}]"
    whole, alone = (edges(project.snakemake(grid, "--rulegraph", target=each)) for each in ("all", "cells"))
    assert {("speedup_tables", "speedup_figure"), ("speedup_tables", "cells")} < whole
    assert ("measure", "cells") not in whole and alone == {("measure", "cells")}


@pytest.mark.slow
def test_the_picture_in_the_docs_is_the_rule_graph(project):
    needs("cc", "opencl", "egl")
    drawn = edges(
        project.snakemake("algorithms=[saxpy,p2g]", "--rulegraph", target="archive", sweep="default")
    )
    assert drawn == edges((ROOT / "docs/rulegraph.dot").read_text())
    assert {("search", "measure"), ("measure", "rma_csv"), ("speedup_figure", "report")} < drawn


@pytest.mark.parametrize("study", all_studies())
def test_a_studys_rule_names_the_tables_that_it_writes(study):
    outputs = re.findall(r'report\(f"\{TABLES\}/([^"]+)"', (ROOT / f"workflow/rules/{study}.smk").read_text())
    assert tuple(outputs) == all_studies()[study].tables


@pytest.mark.slow
def test_a_quiet_dry_run_prints_only_the_forecast(project):
    output = project.snakemake(GRID, "--dry-run", "--quiet", "all")
    assert "cells to measure" in output and len(output.splitlines()) <= 3


@pytest.mark.slow
def test_snakemake_has_one_lint_which_is_waived(project):
    """Cells must run in the environment that was probed and keyed, so no rule brings its own."""
    output = project.run("-m", "snakemake", "--lint", "--config", "sweep=smoke", status=None)
    titles = set(re.findall(r"^    \* (.+):$", output, re.MULTILINE))
    assert titles == {WAIVED_LINT} and not (project.folder / "results").exists()
