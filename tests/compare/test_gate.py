"""`kernelsweep gate`: its rounds on a simulated machine, and the command in a real repository."""

import itertools
import random
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy.stats import wilcoxon
from support import Project

from kernelsweep.analysis.statistics.sequential import FALSE_ALARM, estimate, last_look, planned_looks
from kernelsweep.cli import main
from kernelsweep.commands.compare.verdicts import verdict
from kernelsweep.commands.gate.rounds import Duel, run_rounds

GRID = ("sweep=smoke", "studies=speedup", "backends=numpy", "timing=external", "algorithms=[nap,fill]")
SPEC = """import numpy as np
import naps
from kernelsweep.plugin import Cost, Expected

SIZES = {"smoke": [8]}
def inputs(problem): return {"x": np.arange(problem.size, dtype=problem.dtype) + problem.seed}
def outputs(problem): return {"y": (problem.size,)}
def reference(problem, inputs): return {"y": Expected(inputs["x"] + 1.0, tolerance=1e-3)}
def cost(problem): return Cost(flops=8, bytes=64, footprint=64, memory_bound=False)
"""
LIBRARY = """import numpy as np
import naps
from kernelsweep.plugin import variant

@variant("numpy")
def library(run):
    return lambda: np.add(run.array("x"), naps.STEP, out=run.array("y"))
"""


def simulated(seed, factors, noise=0.08, rounds=40, limit_pct=5):
    """Long-tailed noise, a drift, and a penalty for whichever side runs second."""
    numbers, calls = np.random.default_rng(seed), itertools.count()

    def side(factor):
        def measure(repeat):
            call = next(calls)
            seconds = factor * np.exp(numbers.laplace(0, noise / 2**0.5) + call / 1000 + noise * (call % 2))
            return {"status": "ok", "samples_s": [seconds]}

        return measure

    duels = [Duel({"a": side(1), "b": side(factor)}) for factor in factors]

    def has_time():
        return any(duel.is_open and len(duel.logs) < rounds for duel in duels)

    run_rounds(duels, 5, limit_pct, has_time, random.Random(seed))
    return duels


def verdicts(duels):
    return [verdict(duel.found.value, duel.found.low, duel.found.high, 5) for duel in duels]


def test_all_intervals_hold_at_once_despite_the_looks():
    gates = [simulated(seed, [1, 1, 1.1]) for seed in range(150)]
    held = [
        all(
            duel.found.low <= truth <= duel.found.high for duel, truth in zip(duels, (1, 1, 1.1), strict=True)
        )
        for duels in gates
    ]
    assert np.mean(held) >= 0.95


def test_a_slowdown_is_found_and_clear_cells_stop_early():
    assert np.mean([verdicts(simulated(seed, [1.15])) == ["slower"] for seed in range(50)]) >= 0.9
    duels = simulated(0, [2, 0.5, 1], noise=0.005)
    assert verdicts(duels) == ["slower", "faster", "same"]
    assert {len(duel.logs) for duel in duels} == {10}


def test_too_few_pairs_decide_nothing():
    (duel,) = simulated(0, [100], rounds=4)
    assert (duel.is_open, duel.found.low, verdicts([duel])) == (True, 0, ["inconclusive"])


def test_a_slower_cell_stays_open_while_it_may_be_beyond_the_limit():
    duels = simulated(0, [1.5] * 10, limit_pct=60)
    assert verdicts(duels) == ["slower"] * 10
    assert all(
        duel.is_open == (duel.found.value <= 1.6 < duel.found.high) for duel in duels if len(duel.logs) < 40
    )


def test_the_looks_spend_no_more_than_a_cells_share():
    spent = sum(outside for _, outside in itertools.islice(planned_looks(7), 30))
    assert spent + last_look(7) == pytest.approx(FALSE_ALARM / 7, rel=1e-3)


@pytest.mark.parametrize("pairs", [12, 70])
def test_the_interval_ends_where_wilcoxons_test_rejects(pairs):
    logs = np.random.default_rng(0).normal(size=pairs)
    found = estimate(logs, 0.01)
    for end, outward in zip(np.log([found.low, found.high]), (-1e-9, 1e-9), strict=True):
        assert 0.006 < wilcoxon(logs - end - outward, method="exact").pvalue <= 0.01


def git(project, *arguments):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *arguments]
    return subprocess.run(command, cwd=project.folder, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working copy is a folder within the repository, and what changes is a module beside kernels/."""
    project = Project(tmp_path_factory.mktemp("gate") / "copy")
    project.environment["KERNELSWEEP_LOCK"] = str(tmp_path_factory.mktemp("lock") / "lock")
    git(project, "init", "..")
    project.write(
        {"kernels/nap/spec.py": SPEC, "kernels/nap/library.py": LIBRARY, ".gitignore": ".snakemake"}
    )
    for tag, text in (("first", "STEP = 1"), ("reworded", "STEP = 2 - 1"), ("wrong", "STEP = 2")):
        project.write({"naps.py": text})
        git(project, "add", ".")
        git(project, "commit", "-m", tag)
        git(project, "tag", tag)
    project.edit("kernels/nap/library.py", "np.add", "np.subtract")
    return project


def test_a_broken_revision_fails_and_the_repository_is_left_alone(repository):
    before = repository.files("../**/*")
    output = repository.run("-m", "kernelsweep", "gate", "first", "wrong", *GRID, status=1)
    assert "1 cell to measure" in output and "1 with the same key" in output
    assert "broken: nap numpy: wrong in B" in output and "uncommitted changes" in output
    assert repository.files("../**/*") == before


def test_a_gate_that_runs_out_of_time_fails_only_if_asked(repository, tmp_path):
    flags = ("--time-limit", "0.001", "--fail-inconclusive", "--out", tmp_path)
    output = repository.run("-m", "kernelsweep", "gate", "first", "reworded", *GRID, *flags, status=1)
    assert "--fail-slower 5 passes" in output and "--fail-inconclusive FAILS: 1 cell" in output
    (cell,) = pd.read_csv(tmp_path / "compare.csv").itertuples()
    assert (cell.verdict, cell.note) == ("inconclusive", "1 pair, until time was up")
    assert (tmp_path / "a" / cell.shard_a).is_file() and (tmp_path / "b" / cell.shard_b).is_file()


def test_bad_input_gets_a_plain_message(repository, tmp_path, monkeypatch, capsys):
    for folder, revision, cause in (
        (repository.folder, "absent", "git knows no commit 'absent'"),
        (tmp_path, "first", "run the gate in a working copy"),
    ):
        monkeypatch.chdir(folder)
        assert (main(["gate", "first", revision]), cause in capsys.readouterr().err) == (2, True)
    with pytest.raises(SystemExit):
        main(["gate", "a", "b", "--time-limit", "nan"])
    assert "not a number of seconds" in capsys.readouterr().err
