"""Real processes on each transport: what is right passes, what is wrong is caught, and a death is tidy."""

import json
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support import RUN_CELLS, machine, needs, wait_until
from support.rma_plans import plan

from kernelsweep.core.errors import Skip
from kernelsweep.shard import read_shard
from kernelsweep.studies.rma.ring import Transfer
from kernelsweep.studies.rma.transports import shm
from kernelsweep.studies.rma.transports.gpu import round_seconds

PROBES = {"shm": "cc", "mpi": "mpi", "cuda_ipc": "cupy", "nvshmem": "nvshmem"}
CUDA_IPC, NVSHMEM = (pytest.param(name, marks=pytest.mark.gpu) for name in ("cuda_ipc", "nvshmem"))
# Eight rounds make a lap, so this ring wraps.
SMALL_RING = "rma.segment_kb=8 rma.bytes_in_exp_max=10 rma.warmup_loops=3 rma.loops=40"
CPU_MOVE = ("rma/transports/native/cpu.h", "move(rounds, offset);")
GPU_MOVE = ("rma/transports/native/gpu.cuh", "move(rounds.target + offset,")


def overrides(transport, more=""):
    needs(PROBES[transport])
    cores = min(2, machine()["cpu"].details["cores"])
    return f"studies=[rma] rma.transports=[{transport}] rma.used_cores=[{cores}] {SMALL_RING} {more}"


def assert_checked_and_timed(shard):
    assert (shard["status"], shard["error"]) == ("ok", 0), shard["reason"]
    assert shard["bytes"] == (0 if shard["case"] == "none" else shard["size"] * shard["cores"])
    if shard["case"] != "copy":
        assert shard["details"]["verified_by"] == (0 if shard["case"] == "get" else 1)
        assert len(shard["samples_s"]) == shard["params"]["loops"]
        assert len(shard["details"]["core_means_s"]) == shard["cores"]
        assert 0 <= min(shard["samples_s"]) < max(shard["samples_s"]) <= shard["details"]["longest_round_s"]


@pytest.mark.parametrize("transport", ["shm", "mpi", CUDA_IPC, NVSHMEM])
@pytest.mark.slow
def test_each_operation_is_checked_and_timed(project, transport):
    shards = project.measure(overrides(transport, "rma.op_types=[put,get,none] rma.plain_copy=true"))
    assert {shard["case"] for shard in shards} == {"put", "get", "none", "copy"}
    for shard in shards:
        assert_checked_and_timed(shard)


@pytest.mark.parametrize("transport", ["shm", CUDA_IPC])
@pytest.mark.slow
def test_each_width_and_mode_is_right(project, transport):
    rings = [
        "data_sizes: [8, 16, 64], thread_count: 96",
        "bytes_in_exp_min: 2, bytes_in_exp_max: 2",
        "vf_types: [simd], ub_size: 3, segment_kb: 48, bytes_in_exp_min: 14, bytes_in_exp_max: 14",
    ]
    # The override's list ends at its first bracket, so further rings go in a file.
    preset = "defaults: [smoke, _self_]\nrings:\n" + "".join(f"  - {{{ring}}}\n" for ring in rings)
    (project.folder / "config" / "rma" / "own.yaml").write_text(preset)
    shards = project.measure(overrides(transport, "rma=own"))
    assert len(shards) == 6
    for shard in shards:
        assert_checked_and_timed(shard)


@pytest.mark.slow
def test_a_ring_beyond_the_cache_is_streamed_and_said_to_be(project, sabotage):
    sabotage("rma/transports/cpu.py", "cpus.cache_bytes(cpus.choose(job.cell.cores))", "4096")
    (shard,) = project.measure(overrides("shm", "rma.vf_types=[simd]"))
    assert_checked_and_timed(shard)
    assert shard["in_cache"] is False
    assert "-DBEYOND_CACHE" in shard["provenance"]["flags"]


@pytest.mark.parametrize("transport", ["shm", CUDA_IPC])
@pytest.mark.slow
def test_a_dropped_round_is_caught_though_the_ring_wraps(project, sabotage, transport):
    file, move = GPU_MOVE if transport == "cuda_ipc" else CPU_MOVE
    sabotage(file, move, f"if (round != 5) {move}")
    for shard in project.measure(overrides(transport, "rma.op_types=[put,get]")):
        assert (shard["status"], shard["error"], shard["samples_s"]) == ("wrong", 1024 * shard["cores"], [])
        assert f"after the single lap, PE {int(shard['case'] == 'put')} found" in shard["reason"]
        assert "offset 5,120" in shard["reason"]


@pytest.mark.slow
def test_rounds_that_idle_only_when_timed_are_caught(project, sabotage):
    """Over MPI, where PE 1's finding has the longest way to the shard."""
    sabotage(*CPU_MOVE, f"if (!rounds->warmup) {CPU_MOVE[1]}")
    (shard,) = project.measure(overrides("mpi"))
    assert shard["status"] == "wrong"
    assert "after the timed rounds" in shard["reason"]


@pytest.mark.parametrize(
    ("operation", "shifts", "reason"),
    [
        ("put", {"source": 1024}, "the first at offset 0 "),
        ("put", {"source": -1024, "target": -1024}, "2,048 wrong bytes, the first at offset -1,024"),
        ("get", {"moved_bytes": 4}, "4 wrong bytes, the first at offset 8,192"),
        ("none", {"moved_bytes": 1024}, "8,192 wrong bytes"),
    ],
    ids=["wrong source offset", "both offsets wrong", "overrun", "none moves bytes"],
)
@pytest.mark.slow
def test_a_wrong_offset_or_length_is_caught(tmp_path, monkeypatch, operation, shifts, reason):
    def wrong_rounds(*arguments, right_rounds=Transfer.rounds):
        rounds = right_rounds(*arguments)
        for name, shift in shifts.items():
            setattr(rounds, name, getattr(rounds, name) + shift)
        return rounds

    needs("cc")
    (job,) = plan(f"{SMALL_RING} rma.op_types=[{operation}]", cpus=1).jobs
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Transfer, "rounds", wrong_rounds)
    outcome = shm.measure(job)
    assert outcome.status == "wrong"
    assert reason in outcome.reason


@pytest.mark.slow
def test_rounds_include_the_wait_for_the_slowest_core_and_exclude_the_warm_up(project, sabotage):
    nap_ns = "round + 1 == rounds->warmup ? 900000000 : 2000000"
    nap = f"if (core.index == 0) nanosleep(&(struct timespec){{0, {nap_ns}}}, NULL);"
    sabotage(*CPU_MOVE, CPU_MOVE[1] + nap)
    (shard,) = project.measure(overrides("shm"))
    assert min(shard["details"]["core_means_s"]) > 0.0015
    assert shard["details"]["longest_round_s"] < 0.9


@pytest.mark.gpu(alone=True)
def test_the_gpu_clock_measures_a_known_delay(project, sabotage):
    # In one thread only: the leader and the rest of its warp would wait one after the other.
    delay = "if (leads && blockIdx.x == 0) for (const u64 end = now_ns() + 100000; now_ns() < end;) {}"
    sabotage(*GPU_MOVE, delay + GPU_MOVE[1])
    (shard,) = project.measure(overrides("cuda_ipc"))
    assert_checked_and_timed(shard)
    assert sorted(shard["samples_s"])[20] == pytest.approx(100e-6, rel=0.1)


def test_cycles_become_seconds_at_the_measured_rate():
    assert round_seconds(8000, 4000, [1000, 3000, 7000]) == pytest.approx([1e-6, 2e-6])


@pytest.mark.parametrize(("cycles", "stamps"), [(0, [1, 2]), (8000, [1000, 900, 7000]), (8000, [0, 9000])])
def test_a_block_that_changed_clocks_gives_no_times(cycles, stamps):
    with pytest.raises(Skip, match="another clock"):
        round_seconds(cycles, 4000, stamps)


@pytest.mark.slow
def test_mpi_spans_two_hosts(project):
    """Two loopback addresses stand for the hosts, in a network namespace that has no other interface."""
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("cannot make a network namespace")
    hydra = overrides("mpi", "rma.mpi_hosts=[127.0.0.1,127.0.0.2] rma.loops=10")
    if machine()["mpi"].name != "MPICH":
        pytest.skip("only MPICH can be told to start another host's rank here")
    network = ["HYDRA_LAUNCHER=fork", "HYDRA_IFACE=lo", "MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=tcp"]
    command = [*isolated, "env", *network, sys.executable, RUN_CELLS, "smoke", hydra]
    shard = only_shard(project, subprocess.check_output(command, cwd=project.folder, text=True, timeout=300))
    assert_checked_and_timed(shard)
    assert shard["params"]["link"] == "two hosts"


def only_shard(project, output):
    (path,) = json.loads(output.splitlines()[-1])
    return read_shard(project.folder / "results" / path)


def started_pes(runner):
    with suppress(psutil.NoSuchProcess):
        named = {child.name(): child for child in psutil.Process(runner.pid).children(recursive=True)}
        if {"rma-pe0", "rma-pe1"} <= named.keys():
            return named
    return None


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def shared_memory_of(processes):
    lines = [line for each in processes for line in Path(f"/proc/{each.pid}/maps").read_text().splitlines()]
    return {line.split()[5] for line in lines if " /dev/shm/" in line}


@pytest.mark.parametrize("victim", ["rma-pe0", "rma-pe1"])
@pytest.mark.parametrize("transport", ["shm", "mpi", CUDA_IPC, NVSHMEM])
@pytest.mark.slow
def test_a_dead_pe_fails_the_cell_and_leaves_nothing(project, transport, victim):
    long_run = "rma.segment_kb=4096 rma.bytes_in_exp_min=22 rma.bytes_in_exp_max=22 rma.warmup_loops=1000000"
    hydra = overrides(transport, long_run)
    runner = project.start(RUN_CELLS, "smoke", hydra)
    try:
        pes = wait_until(lambda: started_pes(runner), 120)
        in_its_rounds = pes["rma-pe0"].cpu_times().user + (0.1 if transport in ("shm", "mpi") else 2)
        wait_until(lambda: pes["rma-pe0"].cpu_times().user > in_its_rounds, 60)
        family = psutil.Process(runner.pid).children(recursive=True)
        segments = shared_memory_of(family)
        pes[victim].kill()
        shard = only_shard(project, runner.communicate(timeout=15)[0])
    finally:
        runner.kill()
    assert shard["status"] == "failed"
    assert "died" in shard["reason"]
    wait_until(lambda: not any(map(is_alive, family)), 5)
    assert segments or transport == "cuda_ipc"
    assert not [name for name in segments if Path(name).exists()]
