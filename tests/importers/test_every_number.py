"""Every line with a number is read or reported, and no cut line gives a figure that the whole one lacks."""

import re
import textwrap
from contextlib import suppress

import pytest
from importers.logs import (
    ALL_LOGS,
    CLPEAK_1,
    CLPEAK_1_XML,
    CLPEAK_2,
    GLMARK2,
    NCU,
    NCU_RAW,
    NCU_RAW_CSV,
    NCU_SUMMARY,
    NVPROF,
    NVPROF_EVENTS,
    NVPROF_TRACE,
    OSU,
    TEXT_LOGS,
)

from kernelsweep.core.errors import UserError


def at_the_margin(line, width):
    return [line[start : start + width] for start in range(0, len(line), width)]


WRAPS = {
    "terminal": at_the_margin,
    "trimmed": lambda line, width: [piece.rstrip() for piece in at_the_margin(line, width)],
    "mail": lambda line, width: textwrap.wrap(line, width, break_on_hyphens=False),
}


def wrapped(log, how, width):
    return "".join(f"{piece}\n" for line in log.splitlines() for piece in WRAPS[how](line, width) or [""])


def figures_ok(rows):
    return {(row.test, row.case, row.value, row.unit) for row in rows if row.status == "ok"}


@pytest.mark.parametrize("name", ALL_LOGS)
def test_a_clean_log_has_nothing_to_report(read, capsys, name):
    read(ALL_LOGS[name])
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("name", ALL_LOGS)
def test_a_line_that_no_reader_knows_is_reported(read, capsys, name):
    log = ALL_LOGS[name]
    assert read(f"{log}\nPeak power was 71.5 W\n") == read(log)
    assert f"line {log.count(chr(10)) + 2}: Peak power was 71.5 W" in capsys.readouterr().err


def test_a_spreadsheets_total_is_reported_and_its_capitals_change_nothing(read, capsys):
    log = ALL_LOGS["clpeak_2_csv"]
    assert read(log.replace('"ok"', '"Ok"') + "Total,,,,,,,,,,1548.0,\n") == read(log)
    assert "line 7: Total" in capsys.readouterr().err


def test_a_long_report_still_names_every_line(read, capsys):
    read("step 1 took 2 s\n" * 14 + "\nstep 2 took 3 s\n" + OSU)
    assert capsys.readouterr().err.endswith("  line 10: step 1 took 2 s\n  and lines 11-14, 16\n")


def test_an_xml_element_that_is_no_known_figure_is_reported(read, capsys):
    read(CLPEAK_1_XML.replace("    </device>", "<power>71.5</power>\n</device>"))
    assert "line 17: <power>71.5</power>" in capsys.readouterr().err


@pytest.mark.parametrize("how", WRAPS)
@pytest.mark.parametrize("name", ALL_LOGS)
def test_a_wrapped_log_gives_its_figures_or_is_refused(read, name, how):
    log = ALL_LOGS[name]
    whole = figures_ok(read(log))
    for width in range(24, max(map(len, log.splitlines())), 7):
        try:
            rows = read(wrapped(log, how, width))
        except UserError:
            continue
        assert figures_ok(rows) == whole, width


@pytest.mark.slow
@pytest.mark.parametrize(
    "log", [CLPEAK_1, NVPROF, NVPROF_EVENTS, NVPROF_TRACE], ids=["clpeak", "metrics", "events", "trace"]
)
def test_no_single_cut_changes_a_row_in_silence(read, capsys, log):
    """Such a cut is not at the margin, as when only one passage of a file was wrapped."""
    whole = {row for row in read(log) if row.status == "ok"}
    for cut in (found.end() for found in re.finditer(r"\S(?=[^\n])", log)):
        try:
            rows = {row for row in read(f"{log[:cut]}\n{log[cut:]}") if row.status == "ok"}
        except UserError:
            continue
        report = capsys.readouterr().err
        if rows != whole:
            assert "cut from a name" in report or (report and rows < whole), log[:cut]
            assert {row.value for row in rows} <= {row.value for row in whole}, log[:cut]


NEW_TESTS = """
    Atomic add throughput (GOPS)
      global : 3.50

    Page walks per core (Mwalks)
      L2 : 41.00
"""
TWO_KERNELS = NCU.replace("2\n\n  step(", "2\n\n  other(")
CUT_LINES = [
    (TWO_KERNELS, "step("),
    (TWO_KERNELS, "other("),
    (TWO_KERNELS, "Branch Instructions"),
    (NCU_RAW, "void"),
    (NCU_RAW, "dram__"),
    (NCU_RAW, "device__"),
    (NCU_SUMMARY, "scale_rows"),
    (NCU_SUMMARY, "Block Limit"),
    (CLPEAK_2 + NEW_TESTS, "Memory latency"),
    (CLPEAK_2 + NEW_TESTS, "Atomic"),
    (CLPEAK_2 + NEW_TESTS, "Page walks"),
    (CLPEAK_2 + NEW_TESTS, "global :"),
]


def assert_right_or_reported(read, capsys, log, damaged_logs):
    """A device may lose its name, but gets no other."""
    whole = read(log)
    devices = {"", "GPU 1 (CC 8.6)", *(row.device for row in whole)}
    for damaged in damaged_logs:
        with suppress(UserError):
            rows, report = read(damaged), capsys.readouterr().err
            is_right = figures_ok(rows) <= figures_ok(whole) and {row.device for row in rows} <= devices
            assert is_right or " cut from " in report, damaged


@pytest.mark.parametrize(("log", "start"), CUT_LINES, ids=[start for _, start in CUT_LINES])
def test_a_line_is_cut_in_two_or_loses_its_end(read, capsys, log, start):
    first = log.index(start)
    end = log.index("\n", first)
    cuts = range(first + 1, end, 2)
    damaged = [log[:cut] + rest for cut in cuts for rest in ("\n" + log[cut:], log[end:])]
    assert_right_or_reported(read, capsys, log, damaged)


@pytest.mark.parametrize(
    ("log", "text"),
    [(CLPEAK_2, "Backend: CPU"), (NCU_RAW_CSV, '"","","Mbyte","cycle"')],
    ids=["back end", "units"],
)
def test_a_line_that_names_what_follows_is_cut_in_two(read, capsys, log, text):
    cuts = range(log.index(text) + 1, log.index(text) + len(text))
    assert_right_or_reported(read, capsys, log, [f"{log[:cut]}\n{log[cut:]}" for cut in cuts])


def test_a_log_that_starts_within_a_heading_is_reported(read, capsys):
    read(CLPEAK_1[CLPEAK_1.index("emory bandwidth") :])
    assert "line 1: emory bandwidth (GBPS) starts the file" in capsys.readouterr().err


@pytest.mark.parametrize("labels", [[""], ["[1,0]<stdout>:", "[1,1]<stdout>:"]], ids=["prose", "ranks"])
@pytest.mark.parametrize("log", [CLPEAK_1, NVPROF_EVENTS, NVPROF_TRACE], ids=["clpeak", "events", "trace"])
def test_a_log_is_wrapped_below_a_wider_line_or_with_its_labels(read, capsys, log, labels):
    log = "".join(f"{label}{line}\n" for line in log.splitlines() for label in labels)
    whole = figures_ok(read(log))
    for width in range(24, max(map(len, log.splitlines()))):
        with suppress(UserError):
            text = "These are the results. " * 9 + "\n\n" + wrapped(log, "terminal", width)
            found, report = figures_ok(read(text)), capsys.readouterr().err
            assert found == whole or (found < whole and report), width


@pytest.mark.parametrize(
    ("log", "below"),
    [(CLPEAK_1, "Kernel launch"), (NVPROF_TRACE, "Card"), (NCU, "step(")],
    ids=["clpeak", "nvprof", "ncu"],
)
def test_a_programs_own_line_is_no_piece_of_the_name_below_it(read, log, below):
    assert read(log.replace(below, f"iteration 3\n{below}", 1)) == read(log)


def test_prose_below_a_table_is_no_piece_of_it(read):
    prose = "efficiency=100%; " * 9 + "\n"
    assert read(NVPROF_EVENTS + prose + "x = 2\n" * 3) == read(NVPROF_EVENTS)


@pytest.mark.parametrize("after", ["done", "real 0m1.50s", "0.02user 0.01system", "PASSED", "Tests skipped"])
def test_a_short_line_after_a_log_is_no_piece_of_it(read, after):
    for name, log in ALL_LOGS.items():
        assert read(log + after) == read(log), name


def test_scenes_are_joined_wherever_they_were_cut(read):
    scene = "[effect2d] duration=1:kernel=0,1;1,-4;: FPS: 200 FrameTime: 5.000 ms"
    for cut in range(1, len(scene)):
        assert read(GLMARK2.replace(scene, f"{scene[:cut]}\n{scene[cut:]}")) == read(GLMARK2), cut


@pytest.mark.parametrize(
    ("log", "figure"),
    [(CLPEAK_1, "1234.25"), (OSU, "3000.25"), (NVPROF, "700.25MB/s"), (NCU, "160,576"), (GLMARK2, "900")],
    ids=["clpeak", "osu", "nvprof", "ncu", "score"],
)
def test_a_figure_cut_in_two_is_refused_with_its_line(read, log, figure):
    line = log.count("\n", 0, log.index(figure)) + 2
    for cut in range(1, len(figure)):
        with pytest.raises(UserError, match=f"line ({line - 1}|{line}): "):
            read(log.replace(figure, f"{figure[:cut]}\n{figure[cut:]}"))


@pytest.mark.parametrize(
    ("name", "figure"),
    [
        ("clpeak_1", "1234.25"),
        ("osu", "3000.25"),
        ("nvprof", "700.25MB/s"),
        ("ncu", "160,576"),
        ("glmark2", "200 FrameTime: 5.000"),
    ],
)
def test_a_log_that_ends_inside_a_figure_gives_no_part_of_it(read, name, figure):
    log = TEXT_LOGS[name]
    for cut in range(1, len(figure)):
        assert figures_ok(read(log[: log.index(figure) + cut])) <= figures_ok(read(log)), cut


def test_a_test_that_never_finished_keeps_its_own_name(figures):
    assert figures(CLPEAK_1.replace("96.12 us", "")) == [
        *figures(CLPEAK_1)[:-1],
        ("launch_latency", "", None, "us"),
    ]


def test_osu_columns_may_have_any_name(figures):
    log = "# OSU MPI Non-blocking Bcast Latency Test\n"
    log += "# Size  Overall(us)  Coll. Init(us)  P99/max Lat.(us)  Overlap(%)\n"
    assert [
        (test.partition("latency_")[2], value, unit)
        for test, _, value, unit in figures(log + "8 6.50 1.25 9.00 40.00")
    ] == [
        ("overall", 6.5, "us"),
        ("coll_init", 1.25, "us"),
        ("p99_max_lat", 9, "us"),
        ("overlap", 40, "%"),
    ]


@pytest.mark.parametrize("header", ["", "# Size Speed\n", "# Size Bandwidth (MB/s) Spread\n"])
def test_osu_rows_that_fit_no_header_are_refused(read, header):
    with pytest.raises(UserError, match="no header names the columns"):
        read(f"{OSU}# OSU MPI_Get Bandwidth Test\n{header}1 2.50 0.25\n")


def test_nvprof_rows_without_their_header(figures):
    assert figures(NVPROF[NVPROF.index("    Kernel") :]) == figures(NVPROF)
    assert figures("Kernel: k(void)\n2 branch 10 30 20 40\n") == [("branch", "k(void)", 20, "")]
