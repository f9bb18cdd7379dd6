"""What a run ends with, and `kernelsweep show`."""

import json

import pytest
from support import plan_for
from support.runs import RunMaker, samples

from kernelsweep.cli import main
from kernelsweep.core.cell import Outcome
from kernelsweep.shard import write_shard


def saved(maker):
    (maker.root / "smoke").mkdir()
    (maker.root / "smoke/run.json").write_text(json.dumps(maker.results().manifest))
    return str(maker.root / "smoke")


def grid(folder, sizes):
    maker = RunMaker(folder, "Chip")
    for size in sizes:
        maker.timed("c", size, samples(1e-3, spread=0))
        maker.timed("taichi_cpu", size, samples(2e-3, spread=0), flags=["busy_cpu"] if size == 2 else [])
    maker.add("cuda", 2, Outcome(status="skipped", reason="no NVIDIA GPU"))
    maker.add("numpy", 2, Outcome(status="wrong", reason="y[0] is off\x1b[2J"))
    maker.add(
        "c", 2, Outcome(timer="host", samples_s=[1.0] * 9, reason="TILE=8 is wrong"), variant="searched"
    )
    return maker


def test_a_small_run_is_ranked(tmp_path, capsys):
    assert main(["show", saved(grid(tmp_path, [2]))]) == 0
    table, summary = capsys.readouterr().out.split("5 cells: 3 ok, 1 skipped, 1 wrong")
    assert "0.500x" in table and "other programs used the CPU" in table and "TILE=8 is wrong" in table
    assert "cuda" not in table and "no NVIDIA GPU" in summary and "\x1b" not in table + summary


@pytest.mark.slow
def test_a_large_run_has_its_headline_and_what_needs_attention_and_words_rank_a_part(
    tmp_path, capsys, monkeypatch
):
    maker = grid(tmp_path, range(2, 30))
    monkeypatch.setattr("support.runs.write_shard", lambda *given: write_shard(*given, wall_s=1.0))
    maker.add("numba", 2, Outcome(status="skipped", reason="it compiles in every call"))
    run = saved(maker)
    assert main(["show", run]) == 0
    headline, attention = capsys.readouterr().out.split("Needs attention:")
    assert "reaches 50%" in headline and "0.500x" not in headline
    for text in (
        "no time for speedup saxpy numba",
        "TILE=8 is wrong",
        "1 cell flagged busy_cpu",
        "y[0] is off",
    ):
        assert text in attention
    assert main(["show", run, "n=5,6"]) == 0
    assert capsys.readouterr().out.count("0.500x") == 2
    assert main(["show", run, "gem"]) == 2 and "saxpy" in capsys.readouterr().err


LIBRARIES = """
from kernelsweep.plugin import variant

@variant("numpy")
def zeta(run):
    return lambda: run.array("out").fill(run.inputs["value"])

@variant("numpy")
def alpha(run):
    return lambda: run.array("out").fill(run.inputs["value"])
"""
GRID = "studies=[speedup] algorithms=[fill] backends=[numpy] sizes.fill=[64] cores=[1] widths=[32]"
GRID += " timing=[external]"


def test_of_libraries_alone_the_first_is_the_baseline(project):
    project.write({"kernels/fill/library.py": LIBRARIES})
    assert plan_for(GRID, home=project.folder).firsts == {"fill": ["numpy/zeta"]}
    assert not plan_for(f"{GRID} subjects=[numpy/zeta]", home=project.folder).firsts


@pytest.mark.slow
def test_a_run_ends_with_its_answer_and_a_cached_one_too(project):
    project.write({"kernels/fill/library.py": LIBRARIES})
    first, cached = (project.snakemake(GRID, target="speedup_tables") for _ in range(2))
    answer = first[first.index("fill, size 64") :]
    assert "baseline" in answer and "0 cells to measure" in cached and cached.endswith(answer)
    assert list(project.table("speedup")[["variant", "baseline_variant"]].iloc[0]) == ["alpha", "zeta"]
