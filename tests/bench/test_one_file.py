"""A `Benchmark` in a file under kernels/ is an algorithm."""

import pytest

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
