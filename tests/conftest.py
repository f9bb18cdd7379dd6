import fcntl
import os
import shutil

import pytest
from hypothesis import settings
from support import Project, needs
from support.browser import Browser
from support.runs import small_run, varied_run

from kernelsweep.outputs.folder import write_outputs, write_tables
from kernelsweep.outputs.report.page import write_report

# Under -n there are more threads than cores, and one that spins while it waits keeps the others from running.
os.environ.update(OMP_WAIT_POLICY="passive", OPENBLAS_THREAD_TIMEOUT="4")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(scope="session", autouse=True)
def shared_notes(tmp_path_factory):
    Project.notes = tmp_path_factory.mktemp("notes")
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))  # for the key of salted digests


@pytest.fixture(autouse=True)
def own_lock(tmp_path, monkeypatch):
    monkeypatch.setenv("KERNELSWEEP_LOCK", str(tmp_path / "machine.lock"))


@pytest.fixture(autouse=True)
def turn_on_the_gpu(request, tmp_path_factory):
    """A test marked `gpu(alone=True)` waits for those of the other `-n` workers: any may use the card."""
    marker, folder = request.node.get_closest_marker("gpu"), tmp_path_factory.getbasetemp()
    if hasattr(request.config, "workerinput"):  # each worker has a folder of its own within the session's
        folder = folder.parent
    with (folder / "gpu.lock").open("w") as lock:
        with (folder / "gpu-queue.lock").open("w") as queue:  # so that later tests cannot overtake it
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(lock, fcntl.LOCK_EX if marker and marker.kwargs.get("alone") else fcntl.LOCK_SH)
        yield
        fcntl.flock(lock, fcntl.LOCK_UN)  # a forked child may have it open still


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """A made-up run with its folder written. Tests only read it."""
    results = small_run(tmp_path_factory.mktemp("made-up") / "results")
    write_outputs(results, results.root / "smoke")
    return results


@pytest.fixture(scope="session")
def varied(tmp_path_factory):
    """A made-up run of several algorithms and variants, with its tables and report but no figures."""
    results = varied_run(tmp_path_factory.mktemp("varied") / "results")
    folder = results.root / "smoke"
    write_report(results, write_tables(results, folder), folder / "report.html")
    return results


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("chromium is not installed")
    browser = Browser(program, tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="a gpu test that would be skipped fails")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        needs("cuda", "cupy", "cupti")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.get_closest_marker("gpu") and item.config.getoption("--require-gpu"):
        report.outcome, report.longrepr = "failed", f"--require-gpu: {report.longrepr[-1]}"
    return report
