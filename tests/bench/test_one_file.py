"""A `Benchmark` in a file under kernels/ is an algorithm."""

import pytest
from support import plan_for

from kernelsweep.core.errors import BadSpec, UserError
from kernelsweep.planning.benchmarks import Placement, Placements
from kernelsweep.workers.kernel_cell import Harness

BENCHMARK = """
import numpy as np
import kernelsweep as ks
from mine import fast

def plain(x):
    return np.array([row.sum() for row in x])

BENCHMARK = ks.Benchmark(
    [plain, fast, ks.candidate(lambda x: x[:, 1:].sum(axis=1), name="short")],
    inputs=lambda columns, dtype: (np.random.default_rng().normal(size=(40, columns)).astype(dtype),),
    axes={"columns": [16], "dtype": [np.float32, np.float64]},
)
"""
GRID = "studies=[speedup] algorithms=[rows] sampling.budget_s=0.01"


@pytest.mark.slow
def test_its_cells_are_cached_checked_and_compared_with_the_first(project):
    project.write({"kernels/rows.py": BENCHMARK, "mine.py": "def fast(x):\n    return x.sum(axis=1)\n"})
    table = "results/smoke/tables/speedup.csv"
    output = project.snakemake(GRID, "results/smoke/tables/cells.csv", target=table, status=1)
    assert "kernels/rows.py, line 10" in output
    cells = project.table()
    assert cells.groupby("variant")["status"].agg(set).to_dict() == {
        "plain": {"ok"},
        "fast": {"ok"},
        "short": {"wrong"},
    }
    assert sorted(cells[cells["variant"] == "fast"]["width"]) == [32, 64] and cells["gflops"].isna().all()
    speedups = project.table("speedup")
    assert set(speedups["baseline_variant"]) == {"plain"} and speedups["speedup_pct"].notna().sum() == 2
    assert "0 cells to measure" in project.snakemake(GRID, "--dry-run", target=table)
    assert "6 cells to measure" in project.snakemake(f"{GRID} axes.rows.columns=[16,32]", "-n", target=table)
    project.edit("mine.py", "axis=1", "axis=-1")
    assert "6 cells to measure" in project.snakemake(GRID, "--dry-run", target=table)


PLACED = """
import os
import numpy as np
import kernelsweep as ks

def inputs({axis}):
    return (np.ones(8, {dtype}),)

BENCHMARK = ks.Benchmark([np.square], inputs=inputs, axes={{"{axis}": {values}}})
"""


@pytest.fixture
def planned(project, monkeypatch):
    monkeypatch.chdir(project.folder)

    def plan(axis, values, dtype, keys=""):
        if not (project.folder / "kernels/placed.py").exists():
            project.write({"kernels/placed.py": PLACED.format(axis=axis, values=values, dtype=dtype)})
        return plan_for(f"studies=[speedup] algorithms=[placed] {keys}", home=project.folder)

    return plan


def test_an_axis_of_numbers_may_choose_the_type(planned):
    jobs = planned("bits", [16, 32, 64], 'f"float{bits}"').jobs
    assert [(job.cell.params["bits"], job.cell.width) for job in jobs] == [(16, 16), (32, 32), (64, 64)]


@pytest.mark.slow
def test_the_planned_type_follows_a_file_and_a_variable(planned, project, monkeypatch):
    def width():
        (job,) = planned("n", [8], 'os.getenv("TYPE") or open("type.txt").read()').jobs
        return job.cell.width

    project.write({"type.txt": "float32"})
    assert width() == 32
    project.write({"type.txt": "float64"})
    assert width() == 64
    monkeypatch.setenv("TYPE", "float16")
    assert width() == 16


def test_a_cell_whose_type_the_plan_missed_gets_no_time_and_the_remedy(planned, project):
    *_, last = planned("n", [1, 2, 3], '"float64" if n == 3 else "float32"').jobs
    with pytest.raises(BadSpec, match=r"float64 here, but the cell was planned for float32.*type names"):
        Harness(last)


def test_a_cost_that_raises_is_named_with_its_file(planned, project):
    source = PLACED.format(axis="n", values=[8], dtype="float").replace("axes=", "cost=lambda n: n.no, axes=")
    project.write({"kernels/placed.py": source})
    with pytest.raises(UserError, match=r"placed.py: `cost` at n=8 fails: AttributeError"):
        planned("n", [8], "float")


def test_an_axis_may_move_a_function_to_the_gpu(planned, monkeypatch):
    def at(_, points):
        return [Placement("float32", ["square"] if point.get("device") == "cuda" else []) for point in points]

    monkeypatch.setattr(Placements, "at", at)
    jobs = planned("device", ["cpu"], '"float32"', "axes.placed.device=[cpu,cuda]").jobs
    backends = {(job.cell.params["device"], job.cell.backend) for job in jobs}
    assert backends == {("cpu", "function"), ("cuda", "function_cuda")}


@pytest.mark.parametrize("axis", ["n", "size", "width"])
def test_an_axis_with_the_name_of_one_of_ours_selects_cells(planned, axis):
    (job,) = planned(axis, [100, 200], '"float32"').select([f"{axis}=200"]).jobs
    assert job.cell.label().endswith(f" {axis}=200") and "n=1 " not in job.cell.label()
