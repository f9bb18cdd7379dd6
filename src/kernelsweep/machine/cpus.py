"""The CPUs that this process may use, and their caches. Imported before a cell is pinned."""

import os
from collections.abc import Sequence
from pathlib import Path

_SYSFS = Path("/sys/devices/system/cpu")
_ASSUMED_CACHE_BYTES = 64 << 20

# Read at import: pinning narrows the answer later.
ALLOWED = sorted(os.sched_getaffinity(0))


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def choose(count: int | None) -> list[int]:
    """`count` CPUs, one per physical core before any second hardware thread; all of them for None."""
    taken: dict[str, int] = {}
    ranked = []
    for cpu in ALLOWED:
        core = _read(_SYSFS / f"cpu{cpu}/topology/thread_siblings_list") or str(cpu)
        taken[core] = taken.get(core, 0) + 1
        ranked.append((taken[core], cpu))
    return [cpu for _, cpu in sorted(ranked)[:count]]


def cache_bytes(cpus: Sequence[int]) -> int:
    """The size of all second- and higher-level caches that these CPUs use, each counted once."""
    sizes = {}
    for cpu in cpus:
        for index in _SYSFS.glob(f"cpu{cpu}/cache/index*"):
            level, size = _read(index / "level"), _read(index / "size")
            if level not in ("", "1") and size.endswith("K"):
                sizes[level, _read(index / "shared_cpu_list")] = int(size[:-1]) << 10
    return sum(sizes.values()) or _ASSUMED_CACHE_BYTES
