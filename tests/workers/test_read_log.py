"""A program that outlives its cell goes on logging its reads, and must write to no other file."""

import os
import subprocess
from pathlib import Path

from kernelsweep.core import read_log
from kernelsweep.workers.environment import worker_environment


def test_the_logs_path_names_the_same_file_after_the_cell(monkeypatch):
    monkeypatch.setattr(read_log, "_hear_python_from_now_on", lambda: None)  # a hook cannot be taken away
    read_log.start()
    path = Path(os.environ[read_log.LOG_VARIABLE])
    during = path.stat().st_ino
    read_log.stop()
    assert path.stat().st_ino == during


def test_a_program_logs_nothing_to_a_file_that_has_taken_the_logs_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with worker_environment() as environment, Path("notes").open("w") as notes:
        assert "LD_PRELOAD" in environment
        taken = {read_log.LOG_VARIABLE: f"/proc/{os.getpid()}/fd/{notes.fileno()}"}
        subprocess.run(["cat", __file__], env=environment | taken, check=True, stdout=subprocess.DEVNULL)
    assert Path("notes").read_bytes() == b""
