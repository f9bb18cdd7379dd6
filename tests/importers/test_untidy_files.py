"""However a log was saved or pasted, it gives the clean file's rows."""

import csv
import io
import re

import pytest
from importers.logs import ALL_LOGS, CSV_LOGS, TEXT_LOGS


def each_line(template):
    return lambda log: "".join(template.format(line) + "\n" for line in log.splitlines())


SAVED_AS = {
    "crlf": lambda log: log.replace("\n", "\r\n"),
    "cr": lambda log: log.replace("\n", "\r"),
    "bom": lambda log: log.encode("utf-8-sig"),
    "powershell": lambda log: log.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without bom": lambda log: log.encode("utf-16-le"),
    "stray byte": lambda log: b"caf\xe9\n" + log.encode(),
    "no final newline": str.rstrip,
    "colour": each_line("\x1b[1;32m{}\x1b[0m\x1b[K"),
    "prompts": lambda log: f"\x1b]0;title\x07me@box:~$ ./run --all\n{log}me@box:~$ exit\n",
    "fence": lambda log: f"# Results\n\nNote: 3 runs, 2 boards.\n\n```text\n{log}```\n\n1 more, 2 to go\n",
    "quote": each_line("> {}"),
    "ci log": each_line("2025-01-02T03:04:05.678Z {}"),
    "double spaced": each_line("{}  \n"),
    "squeezed": lambda log: re.sub(" +", " ", log),
    "no-break spaces": lambda log: log.replace(" ", "\xa0"),
}


@pytest.mark.parametrize("change", SAVED_AS)
def test_saving_and_pasting(read, change):
    for name, log in ALL_LOGS.items():
        assert read(SAVED_AS[change](log)) == read(log), name


def localised(number, group, mark):
    whole, _, decimals = number.replace(",", "").partition(".")
    return f"{int(whole):,}".replace(",", group) + (mark + decimals if decimals else "")


@pytest.mark.parametrize(("group", "mark"), [(",", "."), (".", ","), ("'", "."), ("", ",")])
def test_text_in_any_locale(read, group, mark):
    figure = re.compile(r"(?<=: )\d+\.\d{2,3}(?=\s)|(?<=FPS: )\d+|(?<=  )\d[\d,]*(?:\.\d+)?(?=%|$)", re.M)
    for name, log in TEXT_LOGS.items():
        assert read(figure.sub(lambda found: localised(found[0], group, mark), log)) == read(log), name


@pytest.mark.parametrize(
    ("delimiter", "group", "mark"),
    [(";", "", ","), (";", ".", ","), (";", " ", ","), (";", "", "."), (",", ",", "."), ("\t", "", ",")],
)
def test_saved_again_by_a_spreadsheet(read, delimiter, group, mark):
    number = re.compile(r"^\d[\d,]*(?:\.\d+)?(?=%?$|MB/s)")
    for name, log in CSV_LOGS.items():
        rows = list(csv.reader(log.splitlines()))
        width = max(map(len, rows))
        saved = io.StringIO()
        for row in [["My results"], [], *rows, []]:
            cells = [number.sub(lambda found: localised(found[0], group, mark), cell) for cell in row]
            csv.writer(saved, delimiter=delimiter).writerow(cells + [""] * (width - len(cells)))
        assert read(saved.getvalue()) == read(log), name


def test_rows_saved_as_one_cell(read):
    for name, log in CSV_LOGS.items():
        quoted = "".join('"' + line.replace('"', '""') + '"\n' for line in log.splitlines())
        assert read(quoted) == read(log), name


def test_full_width_digits_in_cells(read):
    wide = {code: 0xFEE0 + code for code in b"0123456789."}
    assert read(CSV_LOGS["rma_ascend"].translate(wide)) == read(CSV_LOGS["rma_ascend"])


def test_several_tools_in_one_file(read):
    names = ["clpeak_1", "glmark2", "nvprof", "ncu", "rma_article", "osu"]
    alone = [row for name in names for row in read(ALL_LOGS[name])]
    assert read("".join(ALL_LOGS[name] for name in names)) == alone
