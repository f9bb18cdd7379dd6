"""The main job end to end: real kernels in, tables and figures out."""

import json

import pytest
from support import BRIEF, machine, needs

from kernelsweep.shard import read_shard

pytestmark = pytest.mark.slow

CONTRACT_COLUMNS = (
    "study,algorithm,case,backend,variant,size,timing,width,cores,device,status,reason,samples,median_s,"
    "mean_s,ci_low_s,ci_high_s,gbps,gflops,roof_pct,in_cache,error,shard,"
)


def test_speedups_roofline_and_provenance(project):
    needs("cc")
    project.snakemake(
        "studies=[speedup,roofline] algorithms=saxpy sizes.saxpy=5000 timing=kernel backends=[c,taichi_cpu]"
        " sampling.budget_s=0.001"
    )
    cells, speedups = project.table(), project.table("speedup")
    assert ",".join(cells.columns).startswith(CONTRACT_COLUMNS)
    assert set(cells["status"]) == {"ok"} and cells["roof_pct"].notna().all()
    assert ((cells["ci_low_s"] <= cells["median_s"]) & (cells["median_s"] <= cells["ci_high_s"])).all()
    assert set(speedups["variant"]) == {"plain", "tuned"} and set(speedups["baseline"]) == {"c"}
    assert list(speedups["speedup_pct"]) == pytest.approx(
        list(100 * speedups["baseline_s"] / speedups["subject_s"]), 1e-5
    )
    assert {"read", "fma", "nest256"} <= set(project.table("roofline")["case"])
    for pattern in (
        "figures/speedup*.png",
        "figures/speedup*.pdf",
        "figures/roofline*.png",
        "tables/*.tex",
        "tables/*.md",
    ):
        assert list((project.folder / "results/smoke").glob(pattern)), pattern

    row = cells.query("backend == 'c' and algorithm == 'saxpy' and case == ''").iloc[0]
    shard = read_shard(project.folder / "results" / row["shard"])
    assert len(shard["samples_s"]) == row["samples"] and shard["compile_s"] > 0
    provenance = shard["provenance"]
    assert set(provenance["sources"]) == {"kernels/saxpy/cpu.c", "kernels/saxpy/spec.py"}
    assert {"kernels/_lanes/team.h", "package numpy"} < provenance["read"].keys()
    assert set(provenance["environment"]) == {"cpu", "numpy", "cc"} and "-O3" in provenance["flags"][0]


def test_a_kernel_that_skips_its_last_element_is_wrong_and_enters_no_ratio(project):
    needs("cc")
    project.edit("kernels/saxpy/cpu.c", "i < n; i++", "i < n - 1; i++")
    grid = "studies=speedup algorithms=saxpy sizes.saxpy=5003 timing=external backends=[c,numpy,taichi_cpu]"
    output = project.snakemake(f"{grid} {BRIEF}", status=None)
    wrong = project.table().query("backend == 'c'").iloc[0]
    assert (wrong["status"], wrong["samples"]) == ("wrong", 0) and "y[5002]" in wrong["reason"]
    assert "wrong: speedup saxpy c tuned" in output
    assert list(project.table("speedup")["baseline"]) == ["numpy", "numpy"]


def test_a_missing_gpu_or_compiler_is_skipped_with_the_reason(project):
    project.environment |= {"CC": "no-such-cc", "CUDA_VISIBLE_DEVICES": ""}
    project.snakemake("studies=[speedup,roofline] algorithms=[fill] backends=[c,cuda,cupy,taichi_cuda]")
    cells = project.table()
    assert set(cells["status"]) == {"skipped"} and cells["median_s"].isna().all()
    assert cells.query("backend == 'c'")["reason"].str.contains("no C compiler").all()
    assert cells.query("backend != 'c'")["reason"].str.contains("NVIDIA GPU").all()
    assert project.table("speedup").empty


def test_the_environment_cannot_move_taichi_to_another_device(project):
    project.environment["TI_ARCH"] = "vulkan"
    (shard,) = project.measure(
        "studies=[speedup] algorithms=[fill] timing=[kernel] backends=[taichi_cpu]", "plain"
    )
    assert (shard["status"], shard["device"]) == ("ok", machine()["cpu"].name)


def test_a_search_checks_each_candidate_and_repeats_merge(project):
    (project.folder / "kernels/fill/library.py").write_text(
        "import time\n"
        "from kernelsweep.plugin import variant\n"
        '@variant("numpy", search=[{"wait": 0.03, "stop": None}, {"wait": 0, "stop": -1},'
        '    {"wait": 0.002, "stop": None}])\n'
        "def tuned(run, wait, stop):\n"
        '    out = run.array("out")[:stop]\n'
        '    return lambda: (time.sleep(wait), out.fill(run.inputs["value"]))\n'
    )
    grid = "studies=[speedup] algorithms=[fill] sizes.fill=9 backends=[numpy] search=all repeats=2"
    assert "2 cells to measure (2 new) and 1 parameter search" in project.snakemake(grid)
    ((_, row),) = project.table().iterrows()
    assert json.loads(row["tuning"]) == {"wait": 0.002, "stop": None} and row["repeats"] == 2
    shards = [read_shard(path) for path in project.folder.glob("results/shards/*/*/*")]
    assert sum(len(shard["samples_s"]) for shard in shards) == row["samples"]
    assert [trial["status"] for trial in shards[0]["details"]["search"]] == ["ok", "wrong", "ok"]
    assert "0 cells to measure" in project.snakemake(grid, "--dry-run")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["algoritms=[saxpy]"], "unknown key 'algoritms'; did you mean 'algorithms'"),
        (["hydra=sizes.fill=[0]"], "sizes.fill: 0 is out of range"),
    ],
)
def test_bad_config_gives_one_plain_message(project, arguments, message):
    output = project.run("-m", "snakemake", "--cores", "1", "all", "--config", *arguments, status=None)
    assert message in output and "Traceback" not in output and "Error" not in output
