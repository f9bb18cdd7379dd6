"""Only what changed is measured again. Every run here is the real `snakemake`."""

import os
import re
import shutil
import time
from pathlib import Path

import pytest
from support import BRIEF, CELLS_TABLE, Project, needs

pytestmark = pytest.mark.slow

GRID = "studies=speedup algorithms=[saxpy,fill] backends=[c,numpy] timing=external sizes.fill=64 sizes.saxpy="
A, B = f"{BRIEF} {GRID}64", f"{BRIEF} {GRID}[64,100]"


def measure_once(project, target):
    needs("cc")
    output = project.snakemake(A, target=target)
    assert "4 cells to measure" in output and "[1/4, about " in output and "[4/4]" in output
    assert "4 ok" in output and "Results are in results/smoke/" in output
    return project


def moved(source, tmp_path):
    project = Project(tmp_path / "moved här", lay_out=False)
    shutil.copytree(
        source.folder, project.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".snakemake")
    )
    project.environment = source.environment | project.environment
    return project


@pytest.fixture(scope="module")
def measured_once(tmp_path_factory):
    return measure_once(Project(tmp_path_factory.mktemp("reruns") / "project"), "all")


@pytest.fixture(scope="module")
def measured_by_own_package(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("reruns") / "project")
    project.own_package()
    return measure_once(project, CELLS_TABLE)


@pytest.fixture
def project(measured_once, tmp_path):
    """Itself a moved folder."""
    return moved(measured_once, tmp_path)


@pytest.fixture
def with_package(measured_by_own_package, tmp_path):
    """The same with a copy of the package to edit, which makes each run start more slowly."""
    return moved(measured_by_own_package, tmp_path)


def measured_by(project, hydra, target=CELLS_TABLE):
    before = project.shard_files()
    project.snakemake(hydra, target=target)
    changed = [path for path, state in project.shard_files().items() if before.get(path) != state]
    return sorted(path.removeprefix("results/shards/speedup/").split("-external")[0] for path in changed)


def test_a_moved_folder_a_second_run_a_touch_and_lost_records_measure_nothing(with_package):
    project = with_package
    assert measured_by(project, A) == []
    report = project.folder / "results/smoke/tables/cells.csv"
    written = report.stat().st_mtime_ns
    assert measured_by(project, A) == []
    assert report.stat().st_mtime_ns == written

    later = time.time() + 5
    for path in [
        project.folder / "Snakefile",
        *project.folder.glob("[kcw]*/**/*"),
        *project.folder.glob("src/**/*.py"),
    ]:
        os.utime(path, (later, later))
    shutil.rmtree(project.folder / ".snakemake")
    shutil.rmtree(project.folder / "results/.cache")
    assert measured_by(project, A) == []


def test_an_edited_style_redraws_the_figures_alone(project):
    styled = f"{B} figures.style=paper.mplstyle"
    project.write({"paper.mplstyle": "lines.linewidth: 1"})
    project.snakemake(styled)
    written = project.files("results/smoke/*/*")
    project.write({"paper.mplstyle": "lines.linewidth: 3"})
    assert measured_by(project, styled, "all") == []
    changed = project.files("results/smoke/*/*").items() - written.items()
    assert {Path(name).parent.name for name, _ in changed} == {"figures"}


def test_edited_plotting_code_redraws_and_measures_nothing(with_package):
    project = with_package
    project.snakemake(B)
    (figure,) = project.folder.glob("results/smoke/figures/scaling_size*.png")
    before, written = figure.read_bytes(), project.files("results/smoke/*/*")
    project.edit("src/kernelsweep/studies/speedup/curve_figures.py", "Scaling with size", "Growth with size")
    assert measured_by(project, B, "all") == []
    assert figure.read_bytes() != before
    changed = project.files("results/smoke/*/*").items() - written.items()
    assert {Path(name).stem for name, _ in changed} == {
        path.stem for path in figure.parent.glob("*.png") if path.stem.startswith(("scaling_size", "time"))
    }  # those that this module draws


def test_one_more_size_runs_alone_and_a_removed_size_leaves_the_tables(project):
    assert measured_by(project, B, "all") == ["saxpy/c-tuned-n100", "saxpy/numpy-library-n100"]
    assert set(project.table()["size"]) == {64, 100}
    project.write({"results/smoke/figures/mine.svg": "<svg/>"})
    shutil.rmtree(project.folder / ".snakemake")
    shutil.rmtree(project.folder / "results/.cache")
    assert measured_by(project, A, "all") == []
    assert set(project.table()["size"]) == {64}
    kept = {path.name.split("_")[0] for path in project.folder.glob("results/smoke/figures/*")}
    assert kept == {"mine.svg", "time"}
    assert measured_by(project, B) == [] and set(project.table()["size"]) == {64, 100}


def test_an_edited_kernel_reruns_its_own_back_end_alone(project):
    project.edit("kernels/saxpy/cpu.c", "void run", "// edited\nvoid run")
    forecast = project.snakemake(A, "--dry-run")
    assert "1 cell to measure (1 whose sources" in forecast and "3 cached" in forecast
    assert measured_by(project, A) == ["saxpy/c-tuned-n64"]


def test_edited_measuring_code_reruns_everything(with_package):
    project = with_package
    project.edit("src/kernelsweep/measure/sampling.py", "_WARM_UP_S = 0.02", "_WARM_UP_S = 0.03")
    assert len(measured_by(project, A)) == 4


def test_another_library_version_reuses_no_shard(with_package):
    project = with_package
    (project.folder / "src/numpy-9.9.dist-info").mkdir()
    (project.folder / "src/numpy-9.9.dist-info/METADATA").write_text("Name: numpy\nVersion: 9.9\n")
    assert len(measured_by(project, A)) == 4


def test_another_device_reuses_no_shard(with_package):
    project = with_package
    project.edit(
        "src/kernelsweep/machine/probes/host.py", "    # Virtual", '    name = "Other CPU"\n    # Virtual'
    )
    assert len(measured_by(project, A)) == 4
    assert set(project.table()["device"]) == {"Other CPU"}


def test_a_deleted_or_edited_output_is_written_again(project):
    (project.folder / "results/smoke/tables/cells.csv").write_text("stale")
    (project.folder / "results/smoke/notes.txt").write_text("mine")
    assert measured_by(project, A, "all") == []
    assert len(project.table()) == 4
    assert (project.folder / "results/smoke/notes.txt").read_text() == "mine"


def test_a_deleted_shard_is_measured_again_and_reaches_the_tables(project):
    before = project.table()
    (project.folder / "results" / before["shard"][0]).unlink()
    assert len(measured_by(project, A)) == 1
    assert list(project.table()["median_s"] == before["median_s"]) == [False, True, True, True]


def test_forcerun_is_forecast_and_done(project):
    forecast = project.snakemake(A, "--dry-run", "--forcerun", "measure")
    assert "4 cells to measure (4 that Snakemake is to run again)" in forecast and "0 cached" in forecast
    before = project.table()
    output = project.snakemake(A, "--forcerun", f"results/{before['shard'][3]}", target=CELLS_TABLE)
    assert "1 cell to measure" in output and "3 cached" in output and "[1/1]" in output
    assert list(project.table()["median_s"] == before["median_s"]) == [True, True, True, False]


def test_a_figure_that_raises_fails_alone_and_names_itself(with_package):
    project = with_package
    project.edit("src/kernelsweep/studies/speedup/curve_figures.py", '"Scaling with size"', "1 / 0")
    output = project.snakemake(B, status=None)
    assert re.search(r"figures/scaling_size\S+png cannot be made: ZeroDivisionError", output)
    assert ".parquet" not in output
    assert set(project.table()["size"]) == {64, 100} and project.table("speedup").empty
    assert (project.folder / "results/smoke/INCOMPLETE.txt").exists()
