"""The CPU time and memory that a container, a systemd unit or Slurm grants. Imported by every cell."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_PROC = Path("/proc/self")
_MIB = 1 << 20
# A limit's file with that of the use that counts against it, in cgroup v2 and v1.
_MEMORY_FILES = {
    "memory.max": "memory.current",
    "memory.high": "memory.current",
    "memory.limit_in_bytes": "memory.usage_in_bytes",
}


def read_or_empty(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def _groups(controller: str) -> Iterator[Path]:
    """The folder of this process's control group and those above it: a limit on any of them holds."""
    memberships = (line.split(":", 2) for line in read_or_empty(_PROC / "cgroup").splitlines())
    own = {name: Path(path) for _, names, path in memberships for name in names.split(",")}
    mounts = re.findall(
        r"(?m)^(?:\S+ ){3}(\S+) (\S+) .* - cgroup(2?) \S+ (\S+)$", read_or_empty(_PROC / "mountinfo")
    )
    for root, place, is_unified, options in mounts:
        group = own.get("" if is_unified else controller)
        if group and (is_unified or controller in options.split(",")):
            # A container's mount starts at its own group.
            inside = group.relative_to(root) if group.is_relative_to(root) else Path()
            yield from (Path(place, folder) for folder in (inside, *inside.parents))


def cpu_quota() -> float | None:
    """How many CPUs' worth of time this process gets before the kernel stops it for a while."""
    quotas = []
    for group in _groups("cpu"):
        words = read_or_empty(group / "cpu.max").split() or [
            read_or_empty(group / f"cpu.cfs_{name}_us") for name in ("quota", "period")
        ]
        if words[0].isdigit():
            quotas.append(int(words[0]) / int(words[1]))
    return min(quotas, default=None)


def _group_memory() -> Iterator[tuple[int, Path]]:
    """Each limit, with the file that tells how much of it is used."""
    for group in _groups("memory"):
        for limit, usage in _MEMORY_FILES.items():
            if (text := read_or_empty(group / limit)).isdigit():
                yield int(text), group / usage


def _slurm_memory() -> list[int]:
    """Slurm may enforce this by polling, with no control group. Zero stands for the whole node."""

    def number(name: str) -> int:
        return int(text) if (text := os.environ.get(f"SLURM_{name}", "")).isdigit() else 0

    granted = number("MEM_PER_NODE") or number("MEM_PER_CPU") * number("CPUS_ON_NODE")
    return [granted * _MIB] if granted and "SLURM_JOB_ID" in os.environ else []


def installed_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def memory_bytes() -> int:
    """The most that this process could ever have."""
    return min([installed_memory(), *(limit for limit, _ in _group_memory()), *_slurm_memory()])


def _held(usage: Path) -> int:
    """A group's use without its cached files, which the kernel drops before it kills."""
    counts = dict(line.split() for line in read_or_empty(usage.with_name("memory.stat")).splitlines())
    cached = (counts.get(f"total_{name}", counts.get(name, 0)) for name in ("active_file", "inactive_file"))
    return int(read_or_empty(usage) or 0) - sum(map(int, cached))


def free_memory() -> int:
    """What this process could take now."""
    import psutil

    rooms = (max(limit - _held(usage), 0) for limit, usage in _group_memory())
    return min([psutil.virtual_memory().available, *rooms, *_slurm_memory()])


def is_out_of_memory(error: str) -> bool:
    """Drivers and libraries tell this only in their own words, such as CUDA_ERROR_OUT_OF_MEMORY."""
    words = error.lower().replace("_", " ")
    return any(sign in words for sign in ("out of memory", "out of device memory", "memoryerror"))
