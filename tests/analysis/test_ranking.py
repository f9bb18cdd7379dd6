"""The ranked table, from made-up shards."""

import re
import subprocess
import sys

import pytest
from support.runs import MARKUP, RunMaker, samples

from kernelsweep.analysis.cells import records
from kernelsweep.analysis.ranking import Ranking
from kernelsweep.core.cell import Outcome


@pytest.fixture
def maker(tmp_path):
    return RunMaker(tmp_path, "Chip 9")


def candidate(maker, name, seconds, timer="host", backend="python", flags=(), **axes):
    details = {"in_turns": True, "cache": "warm", "error_ulp": 1.5, "peak_bytes": 3 << 20}
    outcome = Outcome(timer=timer, samples_s=samples(seconds, spread=0), flags=list(flags), details=details)
    maker.add(backend, 1, outcome, variant=name, **axes)


def lines(ranking):
    return [re.split(r"\s{2,}", line.strip()) for line in str(ranking).splitlines()]


def test_the_fastest_comes_first_and_the_first_is_the_baseline(maker):
    candidate(maker, "old", 4e-3)
    maker.add("python", 1, Outcome(status="wrong", reason="y[3] is off"), variant="broken")
    candidate(maker, "new", 1e-3, flags=["busy_cpu"])
    title, head, _, new, old, broken, *notes = lines(Ranking.of_shards(maker.results().shards))
    assert title == ["saxpy, float32, Chip 9, 1 core, warm cache"]
    assert head == ["variant", "time", "speed", "interval", "error", "peak memory"]
    assert new == ["new", "1 ms", "4.00x", "4.00 to 4.00", "1.5 ULP", "3 MiB"]
    assert (old[:3], broken) == (["old", "4 ms", "baseline"], ["broken", "wrong"])
    assert notes[:2] == [["new: other programs used the CPU"], ["broken: wrong: y[3] is off"]]


def test_a_gpu_has_both_times_and_each_axis_value_its_table(maker):
    for columns in (8, 16):
        for name, device_s in (("a", 2e-5), ("b", 1e-5)):
            candidate(maker, name, device_s, "cupti", timing="kernel", params={"columns": columns})
            candidate(maker, name, 5e-5, params={"columns": columns})
    first, second = Ranking.of_shards(maker.results().shards).tables
    assert "columns=8" in first.title and "columns=16" in second.title
    best = first.rows[0]
    assert (best["device time"], best["host time"], best["speed (device time)"]) == (
        "10 us",
        "50 us",
        "2.00x",
    )


def test_a_candidate_on_the_host_is_compared_by_the_hosts_clock(maker):
    candidate(maker, "numpy", 1e-3)
    candidate(maker, "gpu", 1e-5, "cupti", timing="kernel")
    candidate(maker, "gpu", 1e-4)
    assert Ranking.of_shards(maker.results().shards).tables[0].rows[0]["speed (host time)"] == "10.0x"


def test_no_speed_comes_from_a_wrong_baseline_or_another_timer(maker):
    candidate(maker, "a", 1e-3, "cupti", timing="kernel", case="wrong")
    maker.add("python", 1, Outcome(status="wrong", reason="a race"), variant="a", case="wrong")
    candidate(maker, "b", 1e-3, "cupti", timing="kernel", case="wrong")
    candidate(maker, "a", 1e-3, "cupti", timing="kernel", case="timers")
    candidate(maker, "b", 1e-3, "vulkan", timing="kernel", case="timers")
    text = str(Ranking.of_shards(maker.results().shards))
    assert not re.search(r"\dx", text) and text.count("so no speed is given") == 2


def test_a_sweep_divides_by_its_fastest_baseline(maker):
    for backend, seconds in (("taichi_cpu", 1e-3), ("numpy", 8e-3), ("c", 2e-3)):
        maker.timed(backend, 64, samples(seconds))
    results = maker.results()
    (table,) = Ranking(records(results.cells), results.sides).tables
    assert [(row["variant"], row["speed"]) for row in table.rows] == [
        ("taichi_cpu tuned", "2.00x"),
        ("c tuned", "baseline"),
        ("numpy tuned", "0.250x"),
    ]


def test_names_and_reasons_stay_text(tmp_path):
    maker = RunMaker(tmp_path)
    maker.add("python", 1, Outcome(status="failed", reason=f"\x1b[2J{MARKUP}"), variant="<img>\x1b")
    ranking = Ranking.of_shards(maker.results().shards)
    assert not re.search("<(img|script)", ranking._repr_html_()) and "\x1b" not in str(ranking)


def test_the_table_imports_no_heavy_library():
    code = "import sys, kernelsweep.analysis.ranking; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "tabulate" in loaded and not {"pandas", "matplotlib", "seaborn", "scipy"} & set(loaded.split())
