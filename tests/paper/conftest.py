import pytest
from paper.runs import small_run

from kernelsweep.outputs import write_outputs


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """A made-up run with its folder written. Tests only read it."""
    results = small_run(tmp_path_factory.mktemp("made-up") / "results")
    write_outputs(results, results.root / "smoke")
    return results


@pytest.fixture(autouse=True)
def own_lock(tmp_path, monkeypatch):
    monkeypatch.setenv("KERNELSWEEP_LOCK", str(tmp_path / "machine.lock"))
