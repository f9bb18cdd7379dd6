"""The shipped profile against a real one-node Slurm on loopback. Run as root: pytest -m slurm"""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import ROOT, wait_until

pytestmark = [pytest.mark.slurm, pytest.mark.slow]

CORES = len(os.sched_getaffinity(0))
GRID = "studies=[speedup] algorithms=[fill] backends=[c,numpy] timing=[external] sizes.fill=[10,20] repeats=3"
SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket={home}/munge.socket
SlurmUser=root
StateSaveLocation={home}
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
TaskProlog={home}/prolog
SelectType=select/cons_tres
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs={cores} Gres=gpu:1
PartitionName=main Nodes=ALL Default=YES
"""
# Jobs see another processor than the submitting host does.
OTHER_CPU = """
import pathlib, re
read_text = pathlib.Path.read_text
def disguised(path, *arguments, **options):
    text = read_text(path, *arguments, **options)
    return re.sub("model name.*", "model name: Node CPU", text) if str(path) == "/proc/cpuinfo" else text
pathlib.Path.read_text = disguised
"""
NOTING_INPUTS = """
def inputs(problem, made=inputs):
    print(problem.size, file=open("made", "a"))
    return made(problem)
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def write_script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def slurm():
    """The folder of Slurm's commands, bound to this test's cluster."""
    if os.geteuid() or not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))):
        pytest.skip("needs root, and: apt-get install munge slurmctld slurmd slurm-client")
    host = socket.gethostname().split(".")[0]
    if socket.gethostbyname(host) != "127.0.0.1":
        pytest.skip("Slurm listens on this host's name, which is not 127.0.0.1")
    # Not pytest's folder: a socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        home.chmod(0o755)
        ports = (free_port(), free_port())
        (home / "slurm.conf").write_text(SLURM_CONF.format(home=home, host=host, ports=ports, cores=CORES))
        (home / "gres.conf").write_text("Name=gpu File=/dev/null\n")
        (home / "sitecustomize.py").write_text(OTHER_CPU)
        (home / "key").write_bytes(os.urandom(128))
        (home / "key").chmod(0o600)
        write_script(home / "prolog", f"echo export PYTHONPATH={home}:{ROOT / 'src'}")
        (home / "bin").mkdir()
        # The executor drops SLURM_CONF before it starts a job's step.
        for name in (
            "salloc",
            "sbatch",
            "srun",
            "squeue",
            "sinfo",
            "scontrol",
            "scancel",
            "sacct",
            "sacctmgr",
        ):
            write_script(home / "bin" / name, f'SLURM_CONF={home}/slurm.conf exec {shutil.which(name)} "$@"')
        munge = [f"--{name}={home}/munge.{name}" for name in ("socket", "pid-file", "seed-file")]
        environment, daemons = os.environ | {"SLURM_CONF": f"{home}/slurm.conf"}, []
        try:
            daemons.append(subprocess.Popen(["munged", "-Ff", f"--key-file={home}/key", *munge]))
            wait_until((home / "munge.socket").exists, 60)
            daemons += [subprocess.Popen([name, "-D"], env=environment) for name in ("slurmctld", "slurmd")]
            wait_until(lambda: "idle\n" in subprocess.getoutput(f"{home}/bin/sinfo -ho %T") + "\n", 60)
            yield home / "bin"
        finally:
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()


def test_cells_get_whole_nodes_and_are_keyed_by_the_node(project, slurm):
    project.environment["PATH"] = f"{slurm}:{os.environ['PATH']}"
    flags = ["--workflow-profile", "profiles/slurm", "--slurm-status-command", "squeue"]
    flags += ["--slurm-init-seconds-before-status-checks", "3", "--seconds-between-status-checks", "2"]
    with (project.folder / "kernels/fill/spec.py").open("a") as spec:
        spec.write(NOTING_INPUTS)
    assert "0 wrong, 0 failed" in project.snakemake(GRID, *flags)
    assert sorted((project.folder / "made").read_text().split()) == [
        "10",
        "10",
        "20",
        "20",
    ]  # seen and unseen
    cells = project.table()
    assert set(cells["device"]) == {"Node CPU"} and set(cells["cores"]) == {CORES}

    jobs = subprocess.getoutput(f"{slurm}/scontrol --oneliner show jobs").splitlines()
    assert len(jobs) == 3  # the look at the node, and two problems
    assert all("OverSubscribe=NO" in job and "gres:gpu:1" in job for job in jobs), jobs
    assert all("TimeLimit=04:00:00" in job for job in jobs[1:]), jobs

    assert "0 cells to measure" in project.snakemake(GRID, *flags, "--dry-run")
    assert " 0 cached" in project.snakemake(GRID, "--dry-run")  # the login node is another device

    project.edit("profiles/slurm/config.yaml", "# slurm_partition: gpu", "slurm_partition: nowhere")
    refusal = project.snakemake(GRID, *flags, status=None)
    assert "invalid partition" in refusal.lower() and "Traceback" not in refusal
