"""Answers questions about the machine, from a cache where looking is slow or opens a device."""

import json
import os
import pickle
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from kernelsweep.core.errors import UserError, unknown_name
from kernelsweep.core.files import NOTES, boot_id, digest, file_digest, keep_note, read_cache
from kernelsweep.core.probe import Fact, Probe
from kernelsweep.machine import cpus
from kernelsweep.machine.advice import ReviewedProbe
from kernelsweep.machine.variables import settings

_PROBE_TIMEOUT_S = 60
_VARIABLE_PREFIXES = ("CUDA_", "NVIDIA_", "VK_", "OCL_", "POCL_", "__EGL", "__GLX", "EGL_", "LIBGL_", "MESA_")
_VARIABLES = ("CC", "PATH", "LD_LIBRARY_PATH", "DISPLAY", "WAYLAND_DISPLAY", "GALLIUM_DRIVER")
_WATCHED = (
    "/etc/ld.so.cache",
    "/var/lib/dpkg/status",
    "/usr/share/vulkan/icd.d",
    "/etc/vulkan/icd.d",
    "/etc/OpenCL/vendors",
    "/dev/nvidiactl",
)


def _fingerprint(probes: Mapping[str, Probe]) -> str:
    """Changes with anything that could change a probe's answer: a reboot, an install, the environment."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if name in _VARIABLES or name.startswith(_VARIABLE_PREFIXES)
    }
    watched = [*_WATCHED, *os.get_exec_path(), *(folder for folder in sys.path if "site" in folder)]
    changed = {path: Path(path).stat().st_mtime_ns for path in watched if os.access(path, os.F_OK)}
    modules = {probe.look.__module__ for probe in probes.values() if probe.isolated}
    code = {name: file_digest(Path(sys.modules[name].__file__ or "")) for name in modules}
    return digest([boot_id(), variables, changed, len(cpus.ALLOWED), code])


def _look_in_child(name: str, probe: Probe) -> Fact:
    command = [sys.executable, "-m", __name__, pickle.dumps(probe.look).hex()]
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_PROBE_TIMEOUT_S
        )
    except subprocess.TimeoutExpired:
        return Fact(missing=f"the {name} probe gave no answer in {_PROBE_TIMEOUT_S} s")
    if done.returncode:
        cause = done.stderr.strip().splitlines()[-1:] or [f"exit status {done.returncode}"]
        return Fact(missing=f"the {name} probe crashed: {cause[0]}")
    return Fact(**json.loads(done.stdout.splitlines()[-1]))


class Machine:
    """`machine["cuda"]` is that probe's `Fact`. Without a `cache` folder it always looks afresh."""

    def __init__(self, probes: Mapping[str, Probe], cache: Path | None = NOTES) -> None:
        self.probes, self.boot_id = probes, boot_id()
        self._path = cache / f"machine-{_fingerprint(probes)}.json" if cache else None
        self._noted = read_cache(self._path) if self._path else {}
        self._facts: dict[str, Fact] = {}

    def _look(self, name: str, probe: Probe) -> Fact:
        if name in self._noted:
            return Fact(**self._noted[name])
        fact = _look_in_child(name, probe) if probe.isolated else probe.look()
        # What is missing may only be busy or not yet loaded, so it is looked for again next time.
        if probe.isolated and self._path and not fact.missing:
            self._noted[name] = vars(fact)
            keep_note(self._path, self._noted)
        return fact

    def __getitem__(self, name: str) -> Fact:
        if name not in self._facts:
            if name not in self.probes:
                raise UserError(unknown_name("probe", name, self.probes))
            probe = self.probes[name]
            fact = self._look(name, probe)
            if isinstance(probe, ReviewedProbe) and not fact.missing:
                fact = probe.review(fact, self)
            self._facts[name] = replace(fact, variables=settings(probe.variables))
        return self._facts[name]


if __name__ == "__main__":
    print("\n" + json.dumps(vars(pickle.loads(bytes.fromhex(sys.argv[1]))())), flush=True)
    os._exit(0)  # some drivers crash while they unload
