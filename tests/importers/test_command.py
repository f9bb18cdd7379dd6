import csv
import os
import subprocess
import sys

import pytest
from importers.logs import CLPEAK_1, OSU

from kernelsweep.cli import main
from kernelsweep.core.errors import UserError
from kernelsweep.importers import read_log
from kernelsweep.importers.log import MAX_BYTES


def run_import(tmp_path, capsys, log):
    path = tmp_path / "run.log"
    path.write_text(log)
    return main(["import", str(path)]), capsys.readouterr()


def test_prints_csv_with_plain_decimals(tmp_path, capsys):
    status, output = run_import(tmp_path, capsys, OSU + "4 inf\n8 2e-05\n16 1e+20\n")
    assert status == 0
    assert output.out.splitlines() == [
        "tool,device_index,device,test,case,value,unit,status",
        "osu,0,MPI_Put Bandwidth,bandwidth,1,1.5,MB/s,ok",
        "osu,0,MPI_Put Bandwidth,bandwidth,2,3000.25,MB/s,ok",
        "osu,0,MPI_Put Bandwidth,bandwidth,4,,MB/s,invalid",
        "osu,0,MPI_Put Bandwidth,bandwidth,8,0.00002,MB/s,ok",
        "osu,0,MPI_Put Bandwidth,bandwidth,16,100000000000000000000.0,MB/s,ok",
    ]


def test_device_name_stays_text_in_a_spreadsheet(tmp_path, capsys):
    _, output = run_import(tmp_path, capsys, CLPEAK_1.replace("Board X1", '=SUM(1,"2")'))
    assert {row["device"] for row in csv.DictReader(output.out.splitlines())} == {'\'=SUM(1,"2")'}


@pytest.mark.parametrize(
    ("log", "cause"), [("Time (ms)\nload : 5.00\nsuccess\n", "unknown format"), (" \n", "the file is empty")]
)
def test_refusal_prints_no_rows(tmp_path, capsys, log, cause):
    status, output = run_import(tmp_path, capsys, log)
    assert (status, output.out) == (2, "")
    assert f"run.log: {cause}" in output.err


def test_unreadable_and_oversized_files(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    (tmp_path / "binary").write_bytes(bytes(range(1, 256)) * 256)
    causes = {
        "large": "limit of 64 MiB",
        "binary": "not text",
        "absent": "No such file",
        ".": "Is a directory",
    }
    for name, cause in causes.items():
        with pytest.raises(UserError, match=cause):
            read_log(tmp_path / name)


def test_writes_utf_8_in_an_ascii_locale(tmp_path):
    path = tmp_path / "run.log"
    path.write_bytes(CLPEAK_1.replace("Board X1", "昇腾").encode())
    command = [sys.executable, "-m", "kernelsweep", "import", path]
    output = subprocess.check_output(command, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert ",昇腾," in output.decode()
