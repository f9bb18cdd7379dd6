"""`kernelsweep compare`, on made-up runs."""

import json
import shutil
from dataclasses import asdict

import pandas as pd
import pytest
from PIL import Image
from support.runs import MARKUP, RunMaker, samples

from kernelsweep.cli import main
from kernelsweep.commands.compare.ratios import compare
from kernelsweep.core.cell import Outcome
from kernelsweep.outputs.archive.pack import pack
from kernelsweep.studies.shared.series import Series


def saved(maker, name="run"):
    folder = maker.root / name
    folder.mkdir()
    (folder / "run.json").write_text(json.dumps(maker.results().manifest))
    return folder


def kernels(root, seed, slowdowns, device="Chip 9"):
    """Twelve kernels of one cell each. `slowdowns` holds factors by algorithm."""
    maker = RunMaker(root / "results", device)
    for number in range(12):
        name = f"k{number}"
        maker.timed("c", 8, samples(1e-3 * slowdowns.get(name, 1), seed=seed + number), algorithm=name)
    return maker


@pytest.fixture
def command(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(a, b, *flags):
        shutil.rmtree("out", ignore_errors=True)
        status = main(["compare", str(a), str(b), "--out", "out", *flags])
        return status, "".join(capsys.readouterr())

    return command


@pytest.mark.slow
def test_a_folder_against_an_archive_gives_a_table_a_figure_and_an_exit_status(command, tmp_path):
    a = saved(kernels(tmp_path / "a", 0, {}))
    later = kernels(tmp_path / "b", 100, {"k1": 1.5, "k2": 0.5})
    files = {str(path.relative_to(tmp_path / "b")): path for path in saved(later).parent.rglob("*.*")}
    pack(later.results(), files, tmp_path / "b.tar.gz")

    status, output = command(a, "b.tar.gz", "--fail-slower", "20")
    assert status == 1
    assert "12 cells: 1 slower, 1 faster, 10 same, 0 inconclusive" in output
    assert "nothing differs" in output
    table = pd.read_csv("out/compare.csv").set_index("algorithm")
    assert table.loc["k1", "ci_low"] < 1.5 < table.loc["k1", "ci_high"] < 1.6
    assert list(table.loc[["k1", "k2"], "verdict"]) == ["slower", "faster"]
    assert "Chip 9" in Image.open("out/compare.png").info["Title"]
    assert command(a, "b.tar.gz", "--fail-slower", "60%")[0] == 0


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.slow
def test_it_says_what_differs_and_keeps_text_as_text(command, tmp_path):
    a, b = kernels(tmp_path / "a", 0, {}), kernels(tmp_path / "b", 100, {"k1": 3}, f"=\x1b[2J{MARKUP}")
    status, output = command(saved(a), saved(b))
    assert status == 0
    assert "device: Chip 9 -> =\\x1b[2J</script>" in output
    assert "ASSUMED" in output
    provenance = pd.read_csv("out/provenance.csv").set_index("what")
    assert list(provenance.index) == ["device", "environment: cpu"]
    assert provenance.loc["device", "b"].startswith("'=")


@pytest.mark.slow
def test_a_cached_cell_is_no_evidence_of_a_quiet_machine(command, tmp_path):
    maker = kernels(tmp_path, 0, {})
    maker.timed("numpy", 8, samples(1e-3))
    a = saved(maker, "a")
    maker.shards.pop()
    maker.timed("numpy", 8, samples(1.15e-3), repeat=1)
    status, output = command(a, saved(maker, "b"), "--fail-slower", "10")
    assert status == 0
    assert "For 12 cells, both runs hold the same measurement" in output
    assert "1 more beyond it, but within the noise" in output
    assert "95% for 1 ratio at once, if the noise is as assumed" in output
    assert command(a, maker.root / "b", "--fail-slower", "10", "--noise", "2")[0] == 1
    status, output = command(a, maker.root / "b", "--fail-inconclusive")
    assert (status, "--fail-inconclusive FAILS: 1 cell inconclusive" in output) == (1, True)


@pytest.mark.slow
def test_a_cell_that_broke_fails_the_gate(command, tmp_path):
    a, b = RunMaker(tmp_path / "a"), RunMaker(tmp_path / "b")
    a.timed("c", 8, samples(1e-3))
    b.add("c", 8, Outcome(status="wrong", reason="y[0] is off"))
    status, output = command(saved(a), saved(b), "--fail-slower", "5")
    assert (status, "broken: saxpy c: wrong in B: y[0] is off" in output) == (1, True)


@pytest.mark.slow
def test_times_from_different_timers_are_never_divided(command, tmp_path):
    a, b, c = (RunMaker(tmp_path / name) for name in "abc")
    a.timed("c", 8, samples(1e-3))
    b.add("c", 8, Outcome(timer="cupti", samples_s=samples(1e-3)))
    c.timed("c", 8, samples(1e-3), timing="kernel")
    for other in (b, c):
        status, output = command(saved(a, other.root.name), saved(other))
        assert (status, "timers are never" in output) == (2, True)

    for maker in (a, b):
        maker.timed("c", 16, samples(1e-3))
    a.timed("c", 32, samples(1e-3))
    cells = compare(a.results(), b.results(), 5).cells
    assert list(cells["ratio"].notna()) == [False, True, False]
    assert cells["note"].iloc[-1] == "only in A"


@pytest.mark.slow
def test_each_series_of_a_cell_meets_its_own_for_equal_work(tmp_path):
    a, b = RunMaker(tmp_path / "a", "small"), RunMaker(tmp_path / "b", "large")
    for maker, work, times in ((a, 1, {"float": 1, "float4": 2}), (b, 4, {"float": 8, "float4": 2})):
        series = [asdict(Series(case, samples(time), work)) for case, time in times.items()]
        outcome = Outcome(timer="host", samples_s=samples(min(times.values())), details={"series": series})
        maker.add("opencl", 8, outcome, study="device")
    cells = compare(a.results(), b.results(), 5).cells
    assert dict(zip(cells["case"], cells["ratio"], strict=True)) == pytest.approx(
        {"float": 2, "float4": 0.25}
    )


@pytest.mark.slow
def test_several_devices_are_matched_by_name(tmp_path):
    a, b = RunMaker(tmp_path / "a"), RunMaker(tmp_path / "b")
    for maker, devices in ((a, {"cpu": 1, "old gpu": 2}), (b, {"new gpu": 6, "cpu": 1})):
        for repeat, (maker.device, time) in enumerate(devices.items()):
            maker.timed("c", 8, samples(time), repeat=repeat)
    cells = compare(a.results(), b.results(), 5).cells.set_index("device_b")
    assert dict(cells["ratio"]) == pytest.approx({"cpu": 1, "new gpu": 3})


@pytest.mark.slow
def test_markdown_and_the_trackers_json(command, tmp_path):
    a, b = kernels(tmp_path / "a", 0, {}), kernels(tmp_path / "b", 100, {"k1": 3})
    b.timed("c", 16, samples(2e-3), algorithm="new", toolchain="clang")
    b.add("c", 8, Outcome(status="wrong", reason=f"a|b @octocat {MARKUP}"), algorithm="bad")
    assert command(saved(a), saved(b), "--fail-slower", "10")[0] == 1
    text = (tmp_path / "out/compare.md").read_text()
    assert "**--fail-slower 10 FAILS: 1 cell slower by more than that, 1 broken**" in text
    assert "| k1 c n=8 | slower | 3." in text.partition("<details>")[0]
    assert "a\\|b" in text and "@octocat" not in text and "<img" not in text.replace("\\<", "")

    bencher = json.loads((tmp_path / "out/bencher.json").read_text())
    latency = bencher["speedup k1 c tuned n=8 external 32-bit cores=1"]["latency"]
    assert latency["lower_value"] < latency["value"] == pytest.approx(3e6, rel=0.02)
    assert latency["value"] < latency["upper_value"] and len(bencher) == 13
    entries = json.loads((tmp_path / "out/github-action-benchmark.json").read_text())
    assert {(each["name"], each["unit"], each["value"]) for each in entries} == {
        (name, "ns", each["latency"]["value"]) for name, each in bencher.items()
    }


@pytest.mark.slow
def test_it_writes_over_nothing_but_its_own_comparison_of_the_same_runs(tmp_path, capsys):
    a, b = (str(saved(kernels(tmp_path / name, 0, {}))) for name in "ab")
    (mine := tmp_path / "provenance.csv").write_text("mine")
    assert main(["compare", a, b, "--out", str(tmp_path)]) == 2 and mine.read_text() == "mine"
    assert "provenance.csv would be overwritten" in capsys.readouterr().err
    out = ["--out", str(tmp_path / "out")]
    assert [main(["compare", *runs, *out]) for runs in ((a, b), (a, b), (b, a))] == [0, 0, 2]


def test_bad_input_gets_a_plain_message(command, tmp_path, capsys):
    a = saved(kernels(tmp_path, 0, {}))
    assert command(a, "absent") == (2, "kernelsweep: absent does not exist\n")
    assert "not a run's folder" in command(a, tmp_path)[1]
    for text in ("nan", "-1", "much"):
        with pytest.raises(SystemExit):
            command(a, a, f"--fail-slower={text}")
        assert "is not a percentage" in capsys.readouterr().err
    (a / "INCOMPLETE.txt").touch()
    assert "has not finished" in command(a, a)[1]
