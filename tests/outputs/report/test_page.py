import json
import shutil
from dataclasses import asdict

import pytest
from support.runs import MARKUP, RunMaker, samples

from kernelsweep.core.cell import Outcome
from kernelsweep.outputs.folder import write_tables
from kernelsweep.outputs.report import data
from kernelsweep.outputs.report.page import write_report
from kernelsweep.studies.shared.series import Series
from kernelsweep.studies.speedup.findings import findings

SPEEDUP = '[data-name="tables/speedup.csv"]'


@pytest.fixture
def page(browser, run, tmp_path):
    """The report, away from the files it was made of."""
    shutil.copy(run.root / "smoke" / "report.html", tmp_path)
    browser.open(tmp_path / "report.html")
    yield browser
    assert browser.errors() == []


def column(page, table, name):
    return page.read(f"{table} td[data-column={name}]", "title")


def sizes(page, table):
    return [int(size) for size in column(page, table, "size")]


@pytest.mark.slow
def test_the_page_shows_every_figure_and_asks_for_nothing(page, run, tmp_path):
    figures = sorted(f"figures/{path.name}" for path in (run.root / "smoke").glob("figures/*.png"))
    assert figures
    assert sorted(page.read("#study-speedup figcaption .file")) == figures
    assert min(page.read("img", "naturalWidth")) > 500
    urls = [event["request"]["url"] for event in page.heard("Network.requestWillBeSent")]
    assert [url for url in urls if not url.startswith("data:")] == [(tmp_path / "report.html").as_uri()]


def test_it_opens_with_the_findings_and_names_the_machine(page, run):
    assert page.read("h2")[:2] == ["Findings", "Which implementation to use"]
    assert "taichi 0.0.7" in page.read("#machine")[0]
    assert page.read("#findings li") == findings(run) != []
    assert page.read(".counts a") == ["24 ok", "1 wrong", "1 failed", "1 skipped", "1 flagged"]


def test_markup_in_a_name_stays_text(page):
    page.click("#doubtful tbody tr td")
    assert page.read("#machine strong") == [MARKUP]
    assert set(column(page, "#cells", "device")) == {MARKUP}
    for place in ("#findings li", "#methods-text", "#cell"):
        assert MARKUP in page.read(place)[0]
    assert page.evaluate("window.hit") is None
    assert page.read("img:not(figure > img)") == []
    assert len(page.read("script:not([type])")) == 1


def test_numbers_sort_as_numbers_and_empty_values_last(page):
    ascending = [3**power for power in range(1, 13)]
    page.click(f"{SPEEDUP} th[data-column=size] button")
    assert sizes(page, SPEEDUP) == ascending
    page.click(f"{SPEEDUP} th[data-column=size] button")
    assert sizes(page, SPEEDUP) == ascending[::-1]
    for _ in range(2):
        page.click("#cells th[data-column=median_s] button")
        page.click("#cells .controls button:nth-of-type(3)")
        assert [bool(text) for text in column(page, "#cells", "median_s")] == [True] * 4 + [False] * 3


def test_filters_narrow_a_table_and_clear_again(page):
    page.type("#cells th[data-column=size] input", ">=177,147")
    assert sizes(page, "#cells") == [177147, 177147, 531441, 531441]
    page.type("#cells th[data-column=backend] input", "=c")
    assert column(page, "#cells", "backend") == ["c", "c"]
    page.click("#cells .controls button")
    page.type("#cells input[type=search]", "NUMPY segmentation")
    assert column(page, "#cells", "status") == ["failed"]
    assert page.read("#cells .count") == ["Rows 1 to 1 of 1 (filtered from 27)"]


@pytest.mark.parametrize(("clicked", "backend"), [("subject_s", "taichi_cpu"), ("baseline_s", "c")])
def test_a_number_leads_to_its_samples_and_provenance(page, run, clicked, backend):
    page.type(f"{SPEEDUP} th[data-column=size] input", "=3")
    page.click(f"{SPEEDUP} td[data-column={clicked}]")
    shards = [shard for shard in run.shards if (shard["backend"], shard["size"]) == (backend, 3)]
    first = "#cell[open] article:first-child"
    assert page.read(f"{first} summary") == [shard["shard"] for shard in shards]
    for listing, shard in zip(page.read(f"{first} textarea"), shards, strict=True):
        assert [float(word) for word in listing.split()] == pytest.approx(list(shard["samples_s"]), rel=5e-4)
    assert len(page.read(f"{first} circle")) == sum(len(shard["samples_s"]) for shard in shards)
    assert {"c0ffee", "taichi 0.0.7"} <= set(page.read(f"{first} dd"))
    assert len(page.read("#cell article")) == 2


def test_doubtful_cells_are_listed_with_their_reasons(page):
    assert page.read("#doubts .tag") == ["wrong", "failed", "noisy", "skipped"]
    assert column(page, "#doubtful", "status") == ["wrong", "failed", "ok", "skipped"]
    page.click("#doubts .plain a")
    assert column(page, "#doubtful", "reason") == [f"=y[0] is off\nby {MARKUP}"]
    page.click(f"#doubts a[data-filters='{json.dumps({'flags': 'noisy'})}']")
    assert sizes(page, "#doubtful") == [9]


@pytest.mark.slow
def test_a_row_of_one_series_leads_to_that_series(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(data, "MOST_SAMPLES", 20)
    maker, folder = RunMaker(tmp_path), tmp_path / "smoke"
    series = [asdict(Series(case, samples(time, 30))) for case, time in (("float", 1), ("float4", 2))]
    maker.add("opencl", 8, Outcome(samples_s=series[0]["samples_s"], details={"series": series}))
    files = write_tables(maker.results([]), folder)
    files["tables/device.csv"] = "device"
    (folder / "tables" / "device.csv").write_text(f"case,source\nfloat4,{maker.shards[0]}\n")
    write_report(maker.results([]), files, folder / "report.html")
    browser.open(folder / "report.html")
    browser.click('[data-name="tables/device.csv"] td')
    assert browser.read("#cell .series h4") == ["float4"]
    assert browser.read("#cell svg", "ariaLabel")[0].startswith("10 of 30 samples")
    shown = [float(word) for word in browser.read("#cell textarea")[0].split()]
    assert shown == pytest.approx(series[1]["samples_s"][::3], rel=5e-4)
