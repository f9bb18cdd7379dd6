"""The CPUs that cells may use, their kinds and their caches. Imported before a cell is pinned."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from kernelsweep.machine.limits import cpu_quota, read_or_empty

_DEVICES = Path("/sys/devices")
_ASSUMED_CACHE_BYTES = 64 << 20
# Cores of one design differ by less than this, through binning or a favoured core's higher clock.
_SLOW_BELOW = 0.75
FAST, SLOW = "performance", "efficiency"
MIX_VARIABLE = "KERNELSWEEP_MIX_CORES"


def _folder(cpu: int | str) -> Path:
    return _DEVICES / f"system/cpu/cpu{cpu}"


def _slow_cpus() -> frozenset[int]:
    """Intel lists its small cores, Arm rates each core, and AMD's dense cores show by their top clock."""
    if listed := read_or_empty(_DEVICES / "cpu_atom/cpus"):
        spans = (part.split("-") for part in listed.split(","))
        small = frozenset(cpu for ends in spans for cpu in range(int(ends[0]), int(ends[-1]) + 1))
        return small if read_or_empty(_DEVICES / "cpu_core/cpus") else frozenset()
    folders = list(_folder("").parent.glob("cpu[0-9]*"))
    for file in ("cpu_capacity", "cpufreq/cpuinfo_max_freq"):
        texts = {int(folder.name[3:]): read_or_empty(folder / file) for folder in folders}
        speeds = {cpu: int(text) for cpu, text in texts.items() if text.isdigit()}
        if len(set(speeds.values())) > 1:
            least = _SLOW_BELOW * max(speeds.values())
            return frozenset(cpu for cpu, speed in speeds.items() if speed < least)
    return frozenset()


def _best_first(cpus: Iterable[int]) -> list[int]:
    """Fast cores before slow ones, and one thread of each physical core before any second one."""
    taken: Counter[str] = Counter()
    ranked = []
    for cpu in sorted(cpus):
        core = read_or_empty(_folder(cpu) / "topology/thread_siblings_list") or str(cpu)
        taken[core] += 1
        ranked.append((cpu in SLOW_CPUS, taken[core], cpu))
    return [cpu for *_, cpu in sorted(ranked)]


def _usable(offered: Sequence[int]) -> list[int]:
    """One kind of core, or evenly split work would wait for the slow ones; and no more than the quota."""
    if os.environ.get(MIX_VARIABLE, "0") in ("", "0"):
        offered = [cpu for cpu in offered if cpu not in SLOW_CPUS] or offered
    quota = cpu_quota()
    return sorted(_best_first(offered)[: max(int(quota), 1)] if quota else offered)


# Read at import: pinning narrows the answer later.
OFFERED = sorted(os.sched_getaffinity(0))
SLOW_CPUS = _slow_cpus()
ALLOWED = _usable(OFFERED)


def choose(count: int | None) -> list[int]:
    """The best `count` CPUs; all of them for None."""
    return _best_first(ALLOWED)[:count]


def beside(cpu: int) -> list[int]:
    """The CPUs of its memory node, best first. What a thread allocates on one of them is as near to `cpu`."""
    nodes = [node.name for node in _folder(cpu).glob("node[0-9]*")]
    return [other for other in choose(None) if all((_folder(other) / node).exists() for node in nodes)]


def kinds(cpus: Iterable[int]) -> dict[str, int]:
    """How many of these CPUs are of each kind. Empty on a processor that has one kind."""
    return dict(Counter(SLOW if cpu in SLOW_CPUS else FAST for cpu in _best_first(cpus))) if SLOW_CPUS else {}


def cache_bytes(cpus: Sequence[int]) -> int:
    """The size of all second- and higher-level caches that these CPUs use, each counted once."""
    sizes = {}
    for cpu in cpus:
        for index in _folder(cpu).glob("cache/index*"):
            level, size = read_or_empty(index / "level"), read_or_empty(index / "size")
            if level not in ("", "1") and size.endswith("K"):
                sizes[level, read_or_empty(index / "shared_cpu_list")] = int(size[:-1]) << 10
    return sum(sizes.values()) or _ASSUMED_CACHE_BYTES
