import os
import subprocess

from kernelsweep.measure.processes import remove_orphans


def test_only_what_ended_processes_made_during_the_cell_is_removed(tmp_path):
    ended = subprocess.Popen(["true"])
    ended.wait()
    makers = {tmp_path / "orphan": ended.pid, tmp_path / "earlier": ended.pid, tmp_path / "live": os.getpid()}
    for path in makers:
        path.touch()
    remove_orphans(makers, earlier=[tmp_path / "earlier"])
    assert {path.name for path in tmp_path.iterdir()} == {"earlier", "live"}
