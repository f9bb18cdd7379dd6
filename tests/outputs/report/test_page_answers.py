"""Finding an answer on the page, and finding one's place again."""

import pytest
from support import wait_until
from support.runs import RunMaker, samples

from kernelsweep.analysis.combined import Combined
from kernelsweep.core.cell import Outcome
from kernelsweep.outputs.folder import write_tables
from kernelsweep.outputs.report.page import write_report

SPEEDUP, VIEW = "#table-speedup", "#algorithm-view"


def written(results, folder):
    write_report(results, write_tables(results, folder), folder / "report.html")
    return folder / "report.html"


def made_up(folder, sizes=(32, 132, 1024)):
    """PyTorch wins N-body at the smallest size, Taichi at the largest, and between them they tie."""
    maker = RunMaker(folder, "Chip")
    for case, seconds in (("copy", 1e-9), ("fma", 1e-9)):
        maker.timed("c", 8, samples(seconds), study="roofline", algorithm="roof", case=case)
    for size in sizes:
        for backend, seconds in (("torch", 1e-5 * size), ("taichi_cpu", 1.32e-3)):
            work = {"flops": size, "bytes": size, "details": {"title": "N-body", "size_unit": "bodies"}}
            outcome = Outcome(timer="host", samples_s=samples(seconds), **work)
            maker.add(backend, size, outcome, algorithm="nbody", params={"paths": None})
    for columns in (64, 128):
        maker.timed("c", 64, samples(1), algorithm="fill", params={"columns": columns})
    maker.timed("c", 64, samples(1e-3), algorithm="fill", variant="racy", params={"columns": 64})
    maker.add(
        "c",
        64,
        Outcome(status="wrong", reason="a race"),
        algorithm="fill",
        variant="racy",
        params={"columns": 64},
        timing="kernel",
    )
    return maker


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    return written(made_up(folder).results(["speedup", "roofline"]), folder / "smoke")


@pytest.fixture
def page(browser, report):
    browser.open(report)
    yield browser
    assert browser.errors() == []


def sizes(page, table):
    return page.read(f"{table} td[data-column=size]")


@pytest.mark.slow
def test_each_algorithm_has_its_curves_and_each_size_its_winner(page):
    assert page.read(f"{VIEW} .winner") == ["C, tuned"] * 2  # the quicker one is wrong under the other timer
    assert page.read(f"{VIEW} :is(th, td):first-child") == ["columns", "64", "128"]
    assert page.read(f"{VIEW} td:nth-child(7)") == ["C, racy: wrong", ""]
    page.click(f"{VIEW} .controls button:last-child")
    page.reload()
    assert page.read(f"{VIEW} [aria-pressed=true]") == ["N-body"]
    assert page.read(f"{VIEW} svg[role=img]", "ariaLabel") == ["Time", "Share of the roof"]
    assert page.read(f"{VIEW} .charts polyline", "points.length") == [3] * 4
    winners, tied = page.read(f"{VIEW} .winner"), page.read(f"{VIEW} td:nth-child(5)")
    assert (winners[0], winners[2]) == ("PyTorch, tuned", "Taichi (CPU), tuned")
    assert [bool(text) for text in tied] == [False, True, False] and tied[1].endswith("1.00x the time")
    page.click(f"{VIEW} .winner button")
    assert page.read("#cell[open] h2") == ["N-body on PyTorch, tuned"]
    assert "None" not in page.read("#cell article > dl")[0]


def test_shapes_share_one_view_and_stand_beside_the_size_in_a_table(browser, tmp_path):
    maker = RunMaker(tmp_path, "Chip", "subjects=[numba] baselines=[c]")
    for shape, seconds in (([128, 4], 1e-3), ([16, 32], 3e-3)):
        maker.timed("c", 1, samples(2e-3), params={"shape": shape})
        maker.timed("numba", 1, samples(seconds), params={"shape": shape})
    maker.add("c", 1, Outcome(status="wrong", reason="a race"), params={"shape": [16, 32]}, timing="kernel")
    browser.open(written(maker.results(), tmp_path / "smoke"))
    assert browser.read(f"{VIEW} :is(th, td):first-child") == ["shape", "16x32", "128x4"]
    assert browser.read("#cells th[data-column] button")[4:6] == ["size", "axes"]
    assert not browser.read("#table-like_for_like")
    browser.click("#cells tbody td")
    assert "the same code is wrong with timing=kernel: a race" in browser.read("#cell[open] dd")
    assert not browser.read("#cell[open] svg") and browser.errors() == []


def test_every_table_is_one_click_from_the_top_and_explains_its_columns(page):
    assert page.read("header .contents a", "hash") == [
        f"#{name}" for name in page.read(".table", "id") if name != "doubtful"
    ]
    page.click('header a[href="#table-speedup"]')
    assert 0 <= page.read(SPEEDUP, "getBoundingClientRect().top")[0] < 100
    assert page.read(f"{SPEEDUP} h3")[0].startswith("Speed at each size")
    assert page.read(f"{SPEEDUP} th[data-column=subject_s] .unit") == ["s"]
    assert all(page.read("th[data-column]", "title"))
    assert "speedup_pct (%)" in page.read(f"{SPEEDUP} .glossary dt")


@pytest.mark.slow
def test_filters_take_units_and_names_and_whole_numbers(page):
    for table, column, text, kept in [
        (SPEEDUP, "speedup_pct", "<50%", ["32"]),
        (SPEEDUP, "baseline_s", "<1 ms", ["32"]),
        (SPEEDUP, "baseline_s", "> 2000 \u00b5s", ["1,024"]),
        (SPEEDUP, "size", "32", ["32"]),
        (SPEEDUP, "algorithm", "N-body", ["32", "132", "1,024"]),
        ("#cells", "backend", "=PyTorch", ["32", "132", "1,024"]),
        (SPEEDUP, "", "n-body PyTorch <50%", ["32"]),
        (SPEEDUP, "", "132", ["132"]),
        (SPEEDUP, "size", "<1 ms", []),
        (SPEEDUP, "size", "2^10", ["1,024"]),
        ("#cells", "", "n-body taichi >500 kB/s", ["1,024"]),
        ("#cells", "gflops", ">1 TFLOP/s", []),
        ("#cells", "gflops", ">0.01 TFLOPS", ["8", "8"]),
    ]:
        page.type(f"{table} th[data-column={column}] input" if column else f"{table} [type=search]", text)
        assert sizes(page, table) == kept, text
        page.press_enter(f"{table} .controls button")


@pytest.mark.slow
def test_a_link_opens_the_same_cell_after_a_rerun_or_says_that_it_is_gone(page, tmp_path):
    links = []
    for row in (1, 2):
        page.click(f"{SPEEDUP} tbody tr:nth-child({row}) td")
        links.append(page.evaluate("location.hash"))
        page.click("#cell form button")
        wait_until(lambda: "row=" not in page.evaluate("location.hash"), 30)
    page.open(written(made_up(tmp_path, (4, 8, 16, 132)).results(), tmp_path / "smoke"))
    page.evaluate(f"location.hash = '{links[1]}'")
    wait_until(lambda: "132" in page.read("#cell[open] article > dl dd"), 30)
    page.evaluate(f"location.hash = '{links[0]}'")
    wait_until(lambda: "does not have the row" in page.read("#cell[open] h2")[0], 30)


@pytest.mark.slow
def test_back_closing_and_reloading_keep_the_readers_place(browser, run):
    def place():
        return browser.evaluate("Math.round(scrollY)"), browser.read("#cells .count")

    browser.open(run.root / "smoke/report.html")
    browser.click('nav a[href="#findings"]')
    browser.click("#cells .controls button:nth-of-type(3)")
    browser.click("#cells tbody td")
    before = place()
    assert before[0] > 1000 and before[1] == ["Rows 21 to 27 of 27"]
    browser.click("#cell form button")
    wait_until(lambda: "row=" not in browser.evaluate("location.hash"), 30)
    assert place() == before
    browser.evaluate("document.querySelector('nav a').click()")
    browser.evaluate("history.back()")
    wait_until(lambda: place() == before, 30)
    browser.reload()
    wait_until(lambda: place() == before, 30)


@pytest.mark.slow
def test_a_page_of_several_runs_with_an_imported_log(browser, tmp_path):
    reading = {"file": "board.txt", "tool": "clpeak", "device_index": 0, "device": "Board", "case": "float"}
    reading |= {"test": "global_bandwidth", "value": 9.5, "unit": "GB/s", "status": "ok"}
    runs = {name: made_up(tmp_path / name, [32]).results(["speedup", "device"], [reading]) for name in "ab"}
    browser.open(written(Combined(runs), tmp_path / "both"))
    assert [text.split(",")[0] for text in browser.read(f"{VIEW} option")] == ["Chip (a)", "Chip (b)"]
    assert browser.read("#table-imported td[data-column=value]") == ["9.500"]
    assert {text[:2] for text in browser.read("#findings li")} == {"a:", "b:"}
    browser.click(f"{SPEEDUP} tbody tr:nth-child(2) td")
    assert "Chip (b)" in browser.read("#cell[open] dd") and browser.errors() == []
