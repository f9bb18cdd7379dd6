"""Linking to the page, taking things from it, and reading it by keyboard, on a phone and on paper."""

import base64
import shutil

import pandas as pd
import pytest
from support import wait_until

from kernelsweep.analysis.measured import FLAGS
from kernelsweep.outputs.report.methods import methods_text

SPEEDUP = "#table-speedup"


def opened(browser, results, tmp_path):
    shutil.copy(results.root / "smoke" / "report.html", tmp_path)
    browser.open(tmp_path / "report.html")
    yield browser
    browser.call("Emulation.clearDeviceMetricsOverride")
    assert browser.errors() == []


@pytest.fixture
def page(browser, run, tmp_path):
    yield from opened(browser, run, tmp_path)


@pytest.fixture
def varied_page(browser, varied, tmp_path):
    yield from opened(browser, varied, tmp_path)


def column(page, table, name):
    return page.read(f"{table} td[data-column={name}]")


def narrow_to(page, width):
    page.call(
        "Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False
    )
    page.reload()


def saved(page, trigger, path):
    page.call("Page.setDownloadBehavior", behavior="allow", downloadPath=str(path.parent))
    page.click(trigger)
    wait_until(path.exists, 30)
    return path


@pytest.mark.slow
def test_a_reload_keeps_filter_order_and_cell_and_back_closes_the_dialog(page):
    page.type(f"{SPEEDUP} th[data-column=size] input", "<10")
    page.click(f"{SPEEDUP} th[data-column=size] button")
    page.click(f"{SPEEDUP} th[data-column=size] button")
    page.click('nav a[href="#methods"]')
    page.click(f"{SPEEDUP} td[data-column=baseline_s]")
    shown = page.read("#cell[open] summary")
    page.reload()
    assert page.read("#cell[open] summary") == shown != []
    page.evaluate("history.back()")
    wait_until(lambda: not page.read("#cell[open]"), 30)
    assert column(page, SPEEDUP, "size") == ["9", "3"]


def test_closing_the_dialog_takes_it_out_of_the_address(page):
    page.click(f"{SPEEDUP} td")
    assert "row=speedup" in page.evaluate("location.hash")
    page.click("#cell form button")
    wait_until(lambda: "row=" not in page.evaluate("location.hash"), 30)


def test_a_table_is_saved_as_it_is_filtered(page, run, tmp_path):
    page.type("#cells th[data-column=status] input", "!=ok")
    table = pd.read_csv(saved(page, "#cells .controls button:last-of-type", tmp_path / "cells.csv"))
    written = pd.read_csv(run.root / "smoke/tables/cells.csv").query("status != 'ok'")
    pd.testing.assert_frame_equal(table, written.reset_index(drop=True), check_dtype=False)


def test_the_headline_figure_comes_first_and_can_be_saved_and_enlarged(page, run, tmp_path):
    (pdf,) = run.root.glob("smoke/figures/speedup_*float32.pdf")
    assert page.read("#study-speedup figure .file")[0] == f"figures/{pdf.stem}.png"
    assert page.read(".caption")[0] == pdf.with_suffix(".txt").read_text().strip()
    assert saved(page, "figure a[download]", tmp_path / pdf.name).read_bytes() == pdf.read_bytes()
    page.press_enter("[data-enlarge]")
    assert page.read("#cell[open] img", "offsetWidth")[0] > page.read("figure img", "offsetWidth")[0]


def test_the_methods_and_latex_are_copied_by_keyboard(page, run):
    page.evaluate("navigator.clipboard.writeText = async (text) => { window.copied = text; }")
    page.press_enter("#methods .copyable button")
    assert page.evaluate("window.copied") == methods_text(run)
    page.press_enter("#study-speedup > details summary")
    page.press_enter("#study-speedup .copyable button")
    assert page.evaluate("window.copied") == (run.root / "smoke/tables/speedup_headline.tex").read_text()
    assert set(page.read(".copy", "tabIndex")) == {0}


@pytest.mark.slow
def test_a_ratio_shows_its_value_and_both_sides_with_exact_counts(varied_page):
    varied_page.click(f"{SPEEDUP} td")
    assert varied_page.read("#cell .ratio h2")[0].startswith("20% of the baseline's speed")
    assert [text.split(" (")[0] for text in varied_page.read("#cell .ratio dd")] == ["4.878 ms", "975.5 µs"]
    first, second = varied_page.read("#cell article", "offsetTop")
    assert first == second
    assert {"16,777,216", "201,326,592"} <= set(varied_page.read("#cell .repeat dd"))


def test_a_summary_row_lists_the_rows_that_it_sums_up_and_takes_the_focus_there(varied_page):
    def listed():
        return sorted(zip(*(column(varied_page, SPEEDUP, name) for name in ("variant", "size")), strict=True))

    varied_page.type("#table-speedup_summary input[type=search]", "saxpy best")
    varied_page.press_enter("#table-speedup_summary tbody tr")
    assert listed() == [("plain", "16,384"), ("tuned", "16,777,216")]
    assert varied_page.evaluate("document.activeElement.closest('.table').id") == "table-speedup"
    assert column(varied_page, "#table-speedup_headline", "headline_pct") == ["40"]
    varied_page.click("#table-speedup_headline td")
    varied_page.reload()
    assert listed() == [("plain", "16,777,216"), ("tuned", "16,777,216")]


@pytest.mark.slow
def test_filters_match_what_the_page_shows(varied_page):
    for text, name, count in [
        *(("16,384", "size", 3), ("16 KiB", "size", 3), ("9.755e-4", "median_s", 3)),
        *(("=9.755e-4", "median_s", 3), (">16 KiB", "size", 5), ("=Plain", "variant", 3)),
    ]:
        for box in [f"th[data-column={name}] input", *["input[type=search]"] * (text[0] not in "=>")]:
            varied_page.type(f"#cells {box}", text)
            assert len(column(varied_page, "#cells", "size")) == count, (text, box)
            varied_page.press_enter("#cells .controls button")


def test_any_flag_and_not_ok_and_a_flags_meaning(page):
    page.click("#cells .controls button:nth-of-type(5)")
    assert column(page, "#cells", "status") == ["wrong", "failed", "skipped"]
    page.click("#cells .controls button")
    page.click("#cells .controls button:nth-of-type(4)")
    meaning = f"noisy: {FLAGS['noisy']}"
    assert page.read("#cells td[data-column=flags]", "title") == [meaning]
    page.click("#cells td")
    assert meaning in page.read("#cell dd")


@pytest.mark.slow
def test_print_has_every_row_and_column_within_the_page(page):
    narrow_to(page, 720)
    page.call("Emulation.setEmulatedMedia", media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    rows, names = page.read("#cells .printed tbody", "children.length"), page.read("#cells .printed th")
    width, note = page.evaluate("document.documentElement.scrollWidth"), page.read("#cells .printed p")
    page.call("Emulation.setEmulatedMedia", media="")
    assert set(rows) == {27} and note == ["Rows 1 to 27 of 27."] and width <= 720
    assert [name for name in names if name != "row"] == page.read("#cells .scroll th button")
    assert base64.b64decode(page.call("Page.printToPDF", pageRanges="1")["data"]).startswith(b"%PDF")


def test_on_a_phone_row_labels_stay_and_the_dialogs_values_have_room(page):
    narrow_to(page, 390)
    page.evaluate("document.querySelector('#cells .scroll').scrollLeft = 1e4")
    left = page.read("#cells tbody .label", "getBoundingClientRect().left")[0]
    labels = page.read("#cells tbody .label", "innerText")
    assert len(set(labels)) == len(labels) == 20
    assert page.read("#cells .scroll", "scrollLeft")[0] > 390 and 0 < left < 195
    page.press_enter(f"{SPEEDUP} tbody tr")
    assert min(page.read("#cell .repeat[open] dd", "offsetWidth")) > 120
    assert page.read("#cell", "scrollWidth") == page.read("#cell", "clientWidth")


def test_dragging_over_a_number_selects_it_and_opens_nothing(page):
    page.drag_across(f"{SPEEDUP} td[data-column=baseline_s]")
    assert page.evaluate("String(getSelection())") == column(page, SPEEDUP, "baseline_s")[0]
    assert page.read("#cell[open]") == []
