"""The log writes to no file but its own, and the list that is made from it leaves out the system's files."""

import os
import subprocess
import sys
import time
from importlib.util import cache_from_source
from pathlib import Path
from types import SimpleNamespace

from kernelsweep.core import read_log
from kernelsweep.core.files import file_digest
from kernelsweep.workers.environment import worker_environment
from kernelsweep.workers.read_list import Places, ReadList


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


def test_settings_under_etc_count_but_not_those_of_the_node(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    of_the_node = "ld.so.cache resolv.conf hosts machine-id localtime passwd mtab os-release ssl/openssl.cnf"
    names = ["", *of_the_node.split(), "shells", "kernelsweep-test.conf"]
    kinds = {"": read_log.LISTED, "kernelsweep-test.conf": read_log.MISSING}
    entries = {(kinds.get(name, read_log.OPENED), f"/etc/{name}"): time.time_ns() for name in names}
    found = ReadList(entries, Places(), SimpleNamespace(module_path=[]))
    assert {kind: set(names) for kind, names in found.reads.items()} == {
        "files": {"/etc/shells", "/etc/kernelsweep-test.conf"}
    }
    assert found.reads["files"]["/etc/shells"] not in ("", file_digest(Path("/etc/shells")))  # it is salted
    assert found.for_another_machine() == {"files": {}}


def test_bytecode_under_a_cache_prefix_counts_only_through_its_source(tmp_path, monkeypatch):
    (project := tmp_path / "project").mkdir()
    monkeypatch.chdir(project)
    monkeypatch.setattr(sys, "pycache_prefix", str(tmp_path / "bytecode"))
    (project / "helper.py").write_text("BLOCK = 64\n")
    bytecode = cache_from_source(project / "helper.py")
    for kind, expected in ((read_log.MISSING, []), (read_log.OPENED, ["helper.py"])):
        found = ReadList({(kind, bytecode): time.time_ns()}, Places(), SimpleNamespace(module_path=[]))
        assert list(found.reads.get("files", {})) == expected
