"""Looks at a Slurm node before planning, so that shards are keyed by its devices, not the login node's."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from kernelsweep.core.cell import Job
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import NOTES, digest, keep_note, read_cache
from kernelsweep.core.local_names import without_local_paths
from kernelsweep.core.probe import Fact
from kernelsweep.machine import cpus
from kernelsweep.machine.facts import Machine

# The executor plugin's resources that decide which nodes a job may get, and how much of one.
# Of those that share an option, the last one that is set counts.
_SLURM_OPTIONS = {
    "slurm_partition": "--partition",
    "slurm_account": "--account",
    "constraint": "--constraint",
    "qos": "--qos",
    "gres": "--gres",
    "slurm_cluster": "--clusters",
    "clusters": "--clusters",
    "cluster": "--clusters",
}
# Its command-line settings that do. They win over the resources.
_SLURM_SETTINGS = {
    "slurm_qos": "--qos",
    "slurm_reservation": "--reservation",
    "slurm_exclude_failed_nodes": "--exclude",
}
_ANSWER = "kernelsweep-node: "


def _gpus_and_memory(wanted: Mapping[str, str]) -> dict[str, str]:
    options = {}
    if (count := wanted.get("gpu", "1" if "gpu_model" in wanted else "0")) != "0":
        options["--gpus"] = f"{wanted['gpu_model']}:{count}" if "gpu_model" in wanted else count
    # An amount that is an expression depends on the job, and 0 asks for nothing.
    for name, flag in (("mem_mb_per_cpu", "--mem-per-cpu"), ("mem_mb", "--mem"), ("mem", "--mem")):
        if re.fullmatch(r"[1-9]\d*(?: ?[KMGT]B?)?", wanted.get(name, ""), re.IGNORECASE):
            return options | {flag: wanted[name].upper().replace(" ", "").removesuffix("B")}
    return options


def node_request(
    default_resources: Mapping[str, Any] | None,
    rule_resources: Mapping[str, Any] | None = None,
    command_line: Callable[[], Mapping[str, Any]] = dict,
) -> list[str]:
    """Options for `salloc` that ask for the node that a cell would get. Empty for a local run.

    `command_line` gives Snakemake's arguments with the profile's. It is slow, so a local run never asks.
    """
    resources = [*(default_resources or {}).items(), *(rule_resources or {}).items()]
    wanted = {name: str(value.raw).strip("'\"") for name, value in resources}
    if not any(name.startswith("slurm_") for name in wanted):
        return []
    # A setting that was not given holds a marker.
    settings = {name: value for name, value in command_line().items() if isinstance(value, str | Path | bool)}
    chooses = settings.get("slurm_partition_config") or os.environ.get("SNAKEMAKE_SLURM_PARTITIONS")
    if chooses and "slurm_partition" not in wanted:
        raise UserError(
            "with a partition config, Slurm's executor may send each cell to another kind of node; "
            "set slurm_partition in the profile's default-resources"
        )
    options = {flag: wanted[name] for name, flag in _SLURM_OPTIONS.items() if name in wanted}
    options |= {flag: str(settings[name]) for name, flag in _SLURM_SETTINGS.items() if settings.get(name)}
    if settings.get("slurm_no_account"):
        options.pop("--account", None)
    chosen = (f"{flag}={value}" for flag, value in (options | _gpus_and_memory(wanted)).items())
    return ["--nodes=1", *chosen, *shlex.split(wanted.get("slurm_extra", ""))]


def _ask_a_node(request: list[str], probes: str) -> dict[str, Any]:
    # Given to srun itself, --exclusive would also narrow the step to one core.
    step = ["srun", "--ntasks=1", "--cpu-bind=none", sys.executable, "-m", __name__, probes]
    command = ["salloc", *request, "--time=10", *step]
    print(f"kernelsweep: looking at a node first (salloc {shlex.join(request)})", file=sys.stderr, flush=True)
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
    except FileNotFoundError:
        raise UserError("the profile asks for Slurm, but there is no salloc on this host") from None
    for line in done.stdout.splitlines():
        if line.startswith(_ANSWER):
            return dict(json.loads(line.removeprefix(_ANSWER)))
    cause = " ".join(done.stderr.strip().splitlines()[-3:]) or f"exit status {done.returncode}"
    raise UserError(f"no node answered; check the profile's default-resources. {cause}")


class Node(Machine):
    """A mere look takes the last answer to the same request, which spares it a wait in the queue.

    `probes` names the function that lists them, as "module:function", since the node must find them too.
    """

    def __init__(self, probes: str, request: list[str], *, only_looking: bool) -> None:
        super().__init__(resolve_name(probes)(), cache=None)
        self.boot_id = ""  # no machine has this one, so every cell checks the node that it lands on
        path = NOTES / f"node-{digest([request, sorted(self.probes)])}.json"
        found = (only_looking and read_cache(path)) or _ask_a_node(request, probes)
        keep_note(path, found)
        self._facts = {name: Fact(**fields) for name, fields in found.items()}


def difference_from_plan(job: Job, machine: Machine) -> str:
    """How this machine differs from the one that the job was planned for, as another cluster node may."""
    for name, planned in job.environment.items():
        if without_local_paths(machine[name].identity) != planned:
            found = machine[name].identity or machine[name].missing
            return f"planned for '{planned}', but this machine has '{found}'"
    for name in (*job.environment, "process"):
        variables = without_local_paths(machine[name].variables)
        for variable in (
            *variables,
            *(each for each in job.variables if each.startswith(machine.probes[name].variables)),
        ):
            if (here := variables.get(variable, "")) != job.variables.get(variable, ""):
                return f"planned with {variable}='{job.variables.get(variable, '')}', but here it is '{here}'"
    if job.device_kind == "cpu" and (job.cell.cores or 0) > len(cpus.ALLOWED):
        return f"planned for {job.cell.cores} cores, but this job may use {len(cpus.ALLOWED)}"
    return ""


if __name__ == "__main__":
    node = Machine(resolve_name(sys.argv[1])())
    print(f"\n{_ANSWER}{json.dumps({name: vars(node[name]) for name in node.probes})}")
