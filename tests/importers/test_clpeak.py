import csv
import io
import json
import random

import pytest
from importers.logs import CLPEAK_1, CLPEAK_1_XML, CLPEAK_2, CLPEAK_2_CSV, CLPEAK_2_JSON, CLPEAK_2_XML

from kernelsweep.core.errors import UserError


def test_version_1(figures):
    assert figures(CLPEAK_1) == [
        ("global_bandwidth", "float", 10.5, "GB/s"),
        ("global_bandwidth", "float4", 1234.25, "GB/s"),
        ("compute_int24", "int", 7.0, "GIOPS"),
        ("transfer_bandwidth", "enqueueWriteBuffer non-blocking", 3.25, "GB/s"),
        ("transfer_bandwidth", "memcpy from mapped ptr", 4.75, "GB/s"),
        ("launch_latency", "", 96.12, "us"),
    ]


def test_version_2(read):
    assert [(row.device, row.test, row.case, row.value, row.unit) for row in read(CLPEAK_2)] == [
        ("Card Y (CUDA)", "compute_int", "int", 900.5, "GIOPS"),
        ("Card Y (CUDA)", "compute_bf16", "bf16", None, "GFLOPS"),
        ("Card Y (CUDA)", "launch_latency", "roundtrip", 6.25, "us"),
        ("Chip Z (CPU)", "compute_sp", "float MT avx2_fma", 640.0, "GFLOPS"),
        ("Chip Z (CPU)", "memory_latency", "L1", 1.25, "ns"),
    ]


@pytest.mark.parametrize(
    ("xml", "text"), [(CLPEAK_1_XML, CLPEAK_1), (CLPEAK_2_XML, CLPEAK_2)], ids=["1", "2"]
)
def test_xml_gives_the_same_rows_as_text(read, xml, text):
    assert read(xml) == read(text)


def test_devices_of_one_name_without_a_platform_line(read):
    rows = read(CLPEAK_1.replace("Platform: Example", "") * 2)
    assert [(row.device_index, row.device) for row in rows] == [(0, "Board X1")] * 6 + [(1, "Board X1")] * 6


@pytest.mark.parametrize("text", ["inf", "-nan", "1.#J", "-3.20", "0.00", "clFinish (-5)", "", "1e999"])
@pytest.mark.parametrize(("figure", "position"), [("10.50", 0), ("96.12", 5)])
def test_unusable_value_keeps_its_row(read, text, figure, position):
    rows = read(CLPEAK_1.replace(figure, text))
    assert [row.status for row in rows] == ["invalid" if index == position else "ok" for index in range(6)]
    assert rows[position].value is None


@pytest.mark.parametrize("figure", ["10.50", "96.12"])
def test_driver_message_between_label_and_value(read, figure):
    noisy = CLPEAK_1.replace(figure, f"1 warning generated.\nwarning: slow path\n{figure}")
    assert read(noisy) == read(CLPEAK_1)


@pytest.mark.parametrize("after", ["cpu MHz : 2445.406\nprocessor : 0", "me@box:~$ sensors\ntemp : 9000.00"])
def test_other_output_does_not_join_the_last_test(read, after):
    log = CLPEAK_1.split("No half")[0]
    assert read(log + after) == read(log)


def test_wholly_unsupported_test(figures):
    log = "Device 0: A\nHalf-precision compute (GFLOPS)\n  [unsupported] no fp16\n"
    assert figures(log) == [("compute_hp", "", None, "GFLOPS")]


@pytest.mark.parametrize(
    ("log", "line"),
    [
        (CLPEAK_1.replace("Global memory bandwidth (GBPS)", ""), 9),
        (CLPEAK_1.replace("No half precision support! Skipped", "float : 99.00"), 12),
    ],
    ids=["first", "later"],
)
def test_figure_without_its_heading_is_refused(read, log, line):
    with pytest.raises(UserError, match=f"line {line}: .*belongs to no test"):
        read(log)


def test_xml_of_a_crashed_run_never_gives_half_a_number(read):
    assert [row.value for row in read(CLPEAK_1_XML.split("34.25")[0])] == [10.5, None]


def test_broken_xml_names_its_line(read):
    with pytest.raises(UserError, match="line 7: broken XML: mismatched tag"):
        read(CLPEAK_1_XML.replace("</float4>", "</float8>"))


def test_xml_entities_are_not_expanded(read):
    log = '<!DOCTYPE clpeak [<!ENTITY v "5">]>\n' + CLPEAK_2_XML.replace("1.2500", "&v;")
    with pytest.raises(UserError, match="undefined entity"):
        read(log)


@pytest.mark.parametrize(
    "log",
    [
        CLPEAK_2_CSV,
        CLPEAK_2_JSON,
        *(json.dumps(json.loads(CLPEAK_2_JSON), indent=each) for each in (None, 2)),
    ],
    ids=["csv", "json", "on one line", "indented"],
)
def test_result_files_give_the_same_rows_as_text(read, log):
    assert read(log) == read(CLPEAK_2)


@pytest.mark.parametrize("seed", range(12))
def test_csv_columns_may_have_any_order(read, seed):
    rows = list(csv.reader(CLPEAK_2_CSV.splitlines()))
    order = random.Random(seed).sample(range(len(rows[0])), len(rows[0]))
    csv.writer(text := io.StringIO()).writerows([row[column] for column in order] for row in rows)
    assert read(text.getvalue()) == read(CLPEAK_2_CSV)


def test_csv_that_ends_inside_a_value(read):
    assert [row.value for row in read(CLPEAK_2_CSV.split("40.0")[0])] == [900.5, None, 6.25, None]


def test_json_with_no_number_or_cut_short(read):
    assert read(CLPEAK_2_JSON.replace("900.5", "-nan"))[0].status == "invalid"
    with pytest.raises(UserError, match=r"line 7: .*cut short"):
        read(CLPEAK_2_JSON.split("40.0")[0])


@pytest.mark.parametrize(
    "form",
    [
        *("**_{}_**", "__{}__", "*{}*", "`{}`", "<b>{}</b>", "<h3>{}</h3>", "### {} ###", "## **2. {}**"),
        *("2. {}", "2) {}", "(b) {}", "1.2 {}", "2 {}", "2: {}", "[2] {}", "{}:", "**{}** after the update"),
        "#### {}\n```",
    ],
)
def test_a_heading_as_a_writer_marks_it(read, form):
    log = CLPEAK_1
    for heading in ("Integer compute Fast 24bit (GIOPS)", "Transfer bandwidth (GBPS)"):
        log = log.replace(heading, form.format(heading))
    assert read(log) == read(CLPEAK_1)


def test_a_heading_with_a_new_unit_takes_its_own_figures(figures):
    assert figures(CLPEAK_2 + "Page walks (Mwalks)\n  L2 : 3.50\n")[-1] == ("page_walks", "L2", 3.5, "MWALKS")


@pytest.mark.parametrize(
    ("heading", "message"),
    [("Integer compute Fast 24bit", "line 14: .*lacks its unit"), ("And so:", "line 15: ")],
)
def test_a_damaged_heading_does_not_file_its_figures_under_the_last(read, heading, message):
    with pytest.raises(UserError, match=message):
        read(CLPEAK_1.replace("Integer compute Fast 24bit (GIOPS)", heading))


def test_a_second_run_without_its_device_line_stays_apart(read):
    rows = read(CLPEAK_1 + CLPEAK_1.partition("MHz")[2])
    assert [row.device_index for row in rows] == [0] * 6 + [1] * 6
