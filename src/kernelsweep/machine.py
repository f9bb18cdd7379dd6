"""Answers questions about the machine, from a cache where looking is slow or opens a device."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from kernelsweep.files import CACHE, boot_id, digest, package_digest, read_cache, write_atomically
from kernelsweep.probes import Fact, all_probes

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


def _fingerprint() -> str:
    """Changes with anything that could change a probe's answer: a reboot, an install, the environment."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if name in _VARIABLES or name.startswith(_VARIABLE_PREFIXES)
    }
    watched = [*_WATCHED, *os.get_exec_path(), *(folder for folder in sys.path if "site" in folder)]
    changed = {path: Path(path).stat().st_mtime_ns for path in watched if os.access(path, os.F_OK)}
    return digest(
        [boot_id(), variables, changed, len(os.sched_getaffinity(0)), package_digest("probes/*.py")]
    )


def _look_in_child(name: str) -> Fact:
    command = [sys.executable, "-m", __name__, name]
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

    def __init__(self, cache: Path | None = CACHE) -> None:
        self.boot_id = boot_id()
        self._path = cache / f"machine-{_fingerprint()}.json" if cache else None
        self._found = read_cache(self._path) if self._path else {}
        self._facts = {name: Fact(**fields) for name, fields in self._found.items()}

    def __getitem__(self, name: str) -> Fact:
        if name not in self._facts:
            probe = all_probes()[name]
            fact = self._facts[name] = _look_in_child(name) if probe.isolated else probe.look()
            # What is missing may only be busy or not yet loaded, so it is looked for again next time.
            if probe.isolated and self._path and not fact.missing:
                self._found[name] = vars(fact)
                with suppress(OSError):
                    write_atomically(self._path, json.dumps(self._found))
        return self._facts[name]


if __name__ == "__main__":
    print("\n" + json.dumps(vars(all_probes()[sys.argv[1]].look())), flush=True)
    os._exit(0)  # some drivers crash while they unload
