"""Quotas, memory limits and kinds of core, on made-up /proc and /sys trees."""

from types import SimpleNamespace

import pytest

from kernelsweep.core.cell import Outcome
from kernelsweep.machine import cpus, limits, vectors
from kernelsweep.machine.advice import cautions
from kernelsweep.machine.probes import PROBES
from kernelsweep.measure.conditions import note_processor_use

GIB = 1 << 30


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Writes files, then looks at the machine afresh as a process that is offered these CPUs would."""
    monkeypatch.setattr(limits, "_PROC", tmp_path / "proc")
    monkeypatch.setattr(limits, "installed_memory", lambda: 256 * GIB)
    monkeypatch.setattr(cpus, "_DEVICES", tmp_path)
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)

    def look(files, offered=range(8)):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n".replace("ROOT", str(tmp_path)))
        monkeypatch.setattr(cpus, "OFFERED", list(offered))
        monkeypatch.setattr(cpus, "SLOW_CPUS", cpus._slow_cpus())
        monkeypatch.setattr(cpus, "ALLOWED", cpus._usable(cpus.OFFERED))
        return PROBES["cpu"].look()

    return look


V2 = {"proc/cgroup": "0::/job/step", "proc/mountinfo": "30 20 0:2 / ROOT/cg rw shared:4 - cgroup2 cgroup2 rw"}
V1_IN_DOCKER = {
    "proc/cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc",
    "proc/mountinfo": "1 0 0:3 /docker/abc ROOT/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
    "2 0 0:4 /docker/abc ROOT/memory ro - cgroup cgroup rw,memory",
    "cpu/cpu.cfs_period_us": 100000,
}


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        (V2 | {"cg/job/step/cpu.max": "max 100000"}, 64),
        (V2 | {"cg/job/step/cpu.max": "800000 100000", "cg/job/cpu.max": "250000 100000"}, 2),
        (V2 | {"cg/cpu.max": "50000 100000"}, 1),
        (V1_IN_DOCKER | {"cpu/cpu.cfs_quota_us": 200000}, 2),
        (V1_IN_DOCKER | {"cpu/cpu.cfs_quota_us": -1}, 64),
        ({}, 64),
    ],
)
def test_a_quota_sets_the_number_of_cores(machine, files, cores):
    fact = machine(files, range(64))
    assert fact.details["cores"] == len(cpus.choose(None)) == cores
    assert ["quota" in problem for problem, _ in cautions(fact)] == [True] * (cores < 64)


def test_a_quota_is_spent_on_whole_cores(machine):
    siblings = {f"system/cpu/cpu{cpu}/topology/thread_siblings_list": cpu // 2 for cpu in range(8)}
    machine(V2 | siblings | {"cg/cpu.max": "200000 100000"})
    assert cpus.ALLOWED == [0, 2]


@pytest.mark.parametrize(
    "files",
    [
        V2
        | {"cg/job/step/memory.max": "max", "cg/job/memory.max": GIB, "cg/job/memory.current": GIB}
        | {"cg/job/memory.stat": f"anon 5\ninactive_file {GIB // 8}\nactive_file {GIB // 8}"},
        V1_IN_DOCKER
        | {"memory/memory.limit_in_bytes": GIB, "memory/memory.usage_in_bytes": GIB}
        | {"memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {GIB // 4}"},
    ],
    ids=["v2", "v1"],
)
def test_a_memory_limit_bounds_the_plan_and_what_is_free(machine, files):
    fact = machine(files)
    assert (fact.details["memory_bytes"], limits.free_memory()) == (GIB, GIB // 4)
    assert "1.0 of 256.0 GiB" in cautions(fact)[0][0]


@pytest.mark.parametrize(
    ("variables", "gib"),
    [
        ({"MEM_PER_NODE": "4096"}, 4),
        ({"MEM_PER_CPU": "1024", "CPUS_ON_NODE": "3"}, 3),
        ({"MEM_PER_NODE": "0"}, 256),
    ],
)
def test_slurms_memory_counts_without_a_control_group(machine, monkeypatch, variables, gib):
    for name, value in (variables | {"JOB_ID": "1"}).items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert machine({}).details["memory_bytes"] == gib * GIB


def each_cpu(file, values):
    return {f"system/cpu/cpu{cpu}/{file}": value for cpu, value in enumerate(values)}


HYBRIDS = {
    "intel": {"cpu_atom/cpus": "0-2,3", "cpu_core/cpus": "4-7"},
    "arm": each_cpu("cpu_capacity", [400] * 4 + [880] * 3 + [1024]),
    "amd": each_cpu("cpu_capacity", [1024] * 8)
    | each_cpu("cpufreq/cpuinfo_max_freq", [3300] * 4 + [5100] * 4),
}


def noted(cores, environment=None):
    outcome = Outcome()
    job = SimpleNamespace(device_kind="cpu", cell=SimpleNamespace(cores=cores), environment=environment or {})
    note_processor_use(job, outcome)
    return outcome.details, outcome.flags


@pytest.mark.parametrize("vendor", HYBRIDS)
def test_cells_keep_to_the_fast_cores_and_say_so(machine, vendor):
    fact = machine(HYBRIDS[vendor])
    assert cpus.choose(None) == [4, 5, 6, 7] and fact.name.endswith("(performance cores)")
    assert noted(2) == ({"core_kinds": {"performance": 2}}, [])
    assert cpus.MIX_VARIABLE in cautions(fact)[0][1]
    assert machine({}, offered=[0, 1]).name.endswith("(efficiency cores)")


def test_mixing_is_asked_for_and_flagged(machine, monkeypatch):
    monkeypatch.setenv(cpus.MIX_VARIABLE, "1")
    assert machine(HYBRIDS["intel"]).details["cores"] == 8
    assert noted(4)[1] == [] and noted(5) == (
        {"core_kinds": {"performance": 4, "efficiency": 1}},
        ["mixed_cores"],
    )


def test_a_favoured_core_makes_no_hybrid(machine):
    fact = machine(each_cpu("cpufreq/cpuinfo_max_freq", [5800] + [5200] * 7))
    assert fact.details["cores"] == 8 and "cores)" not in fact.name and noted(8) == ({}, [])


@pytest.mark.parametrize(
    ("bits", "widest", "flagged"), [(128, 512, True), (256, 512, False), (128, 128, False)]
)
def test_narrow_vectors_are_recorded(machine, monkeypatch, bits, widest, flagged):
    machine({})
    monkeypatch.setattr(vectors, "widest_bits", lambda: widest)
    expected = ({"vector_bits": bits, "cpu_vector_bits": widest}, ["narrow_vectors"]) if flagged else ({}, [])
    assert noted(1, {"compiler": vectors.compiler_identity(bits)}) == expected
