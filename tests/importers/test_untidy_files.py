"""However a log was saved or pasted, it gives the clean file's rows."""

import csv
import io
import re
from dataclasses import replace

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
    "github's download": each_line("bench\tRun it\t2025-01-02T03:04:05.6780000Z {}"),
    "gitlab": each_line("2025-01-02T03:04:05.678901Z 01O {}"),
    "jenkins": each_line("[2025-01-02T03:04:05.678Z] {}"),
    "clock": each_line("03:04:05  {}"),
    "ts": each_line("Jan 02 03:04:05 {}"),
    "uptime": each_line("[   12.345678] {}"),
    "journal": each_line("Jan 02 03:04:05 board run.sh[812]: {}"),
    "srun": each_line(" 0: {}"),
    "mpich": each_line("[0] {}"),
    "open mpi 4": each_line("[1,0]<stdout>:{}"),
    "open mpi 5": each_line("[prterun-node-77@1,0]<stdout>: {}"),
    "pdsh": each_line("node-07: {}"),
    "compose": each_line("bench-1  | {}"),
    "docker build": each_line("#9 12.34 {}"),
    "logcat": each_line("03-04 11:22:33.444  901  917 I Bench   : {}"),
    "logcat brief": each_line("I/Bench   (  901): {}"),
    "logcat time": each_line("03-04 11:22:33.444 I/Bench   (  901): {}"),
    "android studio": each_line("2025-03-04 11:22:33.444  901-917  Bench   org.example.bench   I  {}"),
    "srun in a quoted ci log": each_line("> 2025-01-02T03:04:05.678Z 3: {}"),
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


def runs(rows):
    """Each run's rows without its number, which depends on what else the file holds."""
    grouped = {}
    for row in rows:
        grouped.setdefault((row.tool, row.device_index), []).append(replace(row, device_index=0))
    return sorted(map(repr, grouped.values()))


@pytest.mark.parametrize("first", ALL_LOGS)
def test_no_log_joins_the_one_before_it(read, first):
    alone = runs(read(ALL_LOGS[first]))
    for name, log in ALL_LOGS.items():
        assert runs(read(ALL_LOGS[first] + log)) == sorted(alone + runs(read(log))), name


@pytest.mark.parametrize("label", ["{}: ", "[{}] ", "node{}: ", "03-04 11:22:33.444 90{} 917 I Bench: "])
def test_interleaved_writers_stay_apart(read, label):
    for name, log in ALL_LOGS.items():
        mixed = "".join(f"{label.format(rank)}{line}\n" for line in log.splitlines() for rank in (0, 1))
        assert runs(read(mixed)) == sorted(runs(read(log)) * 2), name
