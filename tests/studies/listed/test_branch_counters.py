"""The counters' cell, with a script standing in for ncu."""

import os
from dataclasses import replace

import pytest

from kernelsweep.core.errors import Skip
from kernelsweep.studies.divergence import counters

HEADER = '"ID","Kernel Name","Metric Name","Metric Unit","Metric Value"'


def report(*launches):
    rows = [
        f'"{number}","kernel","{metric}","","{value}"'
        for number, values in enumerate(launches)
        for metric, value in zip(counters.METRICS.values(), values, strict=True)
    ]
    return "\n".join(["==PROF== Connected to process 7", HEADER, *rows])


@pytest.fixture
def profile(gpu_plan, tmp_path, monkeypatch):
    """Runs the cell for parity by warp and alternating, with an ncu that logs `text` and then does `last`."""

    def run(text, last="exit 0", timeout_s=30):
        (tmp_path / "text").write_text(text)
        script = f'echo "$@" > {tmp_path}/arguments\nwhile [ "$1" != --log-file ]; do shift; done'
        (tmp_path / "ncu").write_text(f'#!/bin/sh\n{script}\ncp {tmp_path}/text "$2"\n{last}\n')
        (tmp_path / "ncu").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
        job = gpu_plan("studies=[divergence] backends=[cuda]").jobs[-1]
        return counters.measure(replace(job, timeout_s=timeout_s))

    return run


def test_each_launch_goes_to_its_cell(profile, tmp_path):
    outcome = profile(report((0, 0, 32), ("160,576", 32, 16.05)))
    assert outcome.details["counters"] == {
        "optimised": {
            "parity_by_warp": {"branches": 0, "divergent_branches": 0, "active_threads": 32},
            "parity_alternating": {"branches": 160576, "divergent_branches": 32, "active_threads": 16.05},
        }
    }
    assert "--clock-control none" in (tmp_path / "arguments").read_text()


@pytest.mark.parametrize(
    ("text", "last", "reason"),
    [
        ("==ERROR== ERR_NVGPUCTRPERM - The user does not have permission", "exit 1", "no permission"),
        ("==ERROR== Failed to initialize the profiler", "exit 1", "Failed to initialize"),
        ("", "exit 3", "exit status 3"),
        (report((1, 0, 32)), "exit 0", "1 kernel launches, not 2"),
        (report((1, 0, 32), (1, "n/a", 32)), "exit 0", "no value for smsp__sass_branch_targets_threads"),
    ],
)
def test_a_profiler_that_fails_skips_the_cell_with_the_reason(profile, text, last, reason):
    with pytest.raises(Skip, match=reason):
        profile(text, last)


def test_a_profiler_that_hangs_is_given_up(profile):
    with pytest.raises(Skip, match="no answer"):
        profile("", "exec sleep 30", timeout_s=0.3)


def test_timed_cells_do_not_depend_on_the_profiler(gpu_plan):
    hydra = "studies=[divergence] backends=[cuda]"
    *timed, profiled = gpu_plan(hydra, missing=["ncu"]).jobs
    assert profiled.skip == "ncu is not installed"
    assert [job.shard for job in timed] == [job.shard for job in gpu_plan(hydra).jobs[:-1]]
    assert [job.shard for job in timed] == [
        job.shard for job in gpu_plan(f"{hydra} divergence.counters=false").jobs
    ]
