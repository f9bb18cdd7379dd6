"""Looks at a Slurm node before planning, so that shards are keyed by its devices, not the login node's.

Usage, on the node: python -m kernelsweep.execution.cluster
"""

import json
import shlex
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from kernelsweep.errors import UserError
from kernelsweep.files import CACHE, digest, read_cache, write_atomically
from kernelsweep.machine import Machine
from kernelsweep.probes import Fact, all_probes

# The executor plugin's resources that decide which nodes a job may get.
_SLURM_OPTIONS = {
    "slurm_partition": "--partition",
    "slurm_account": "--account",
    "constraint": "--constraint",
    "qos": "--qos",
    "gres": "--gres",
    "cluster": "--clusters",
}
_ANSWER = "kernelsweep-node: "


def node_request(default_resources: Mapping[str, Any] | None) -> list[str]:
    """Options for `salloc` that ask for the node that a cell would get. Empty for a local run."""
    wanted = {name: str(value.raw).strip("'\"") for name, value in (default_resources or {}).items()}
    if not any(name.startswith("slurm_") for name in wanted):
        return []
    request = [
        "--nodes=1",
        *(f"{flag}={wanted[name]}" for name, flag in _SLURM_OPTIONS.items() if name in wanted),
    ]
    count = wanted.get("gpu", "1" if "gpu_model" in wanted else "0")
    if count != "0":
        request.append(
            f"--gpus={wanted['gpu_model']}:{count}" if "gpu_model" in wanted else f"--gpus={count}"
        )
    return request + shlex.split(wanted.get("slurm_extra", ""))


def _ask_a_node(request: list[str]) -> dict[str, Any]:
    # Given to srun itself, --exclusive would also narrow the step to one core.
    step = ["srun", "--ntasks=1", "--cpu-bind=none", sys.executable, "-m", __name__]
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
    """A dry run takes the last answer to the same request, which spares it a wait in the queue."""

    def __init__(self, request: list[str], *, dry_run: bool) -> None:
        super().__init__(cache=None)
        self.boot_id = ""  # no machine has this one, so every cell checks the node that it lands on
        path = CACHE / f"node-{digest(request)}.json"
        found = (dry_run and read_cache(path)) or _ask_a_node(request)
        write_atomically(path, json.dumps(found))
        self._facts = {name: Fact(**fields) for name, fields in found.items()}


if __name__ == "__main__":
    machine = Machine()
    print(f"\n{_ANSWER}{json.dumps({name: vars(machine[name]) for name in all_probes()})}")
