"""The devices that a run used, their host and its software, each named once.

A cell records what its probes found as text. A probe of several devices lists them all, with `; ` between
them and before its library, and each programming interface has its own spelling of one device's name.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kernelsweep.analysis.results import Results

_HOST, _NAME = "cpu", "\0"
# What only tells two machines apart for the cache.
_FINGERPRINT = re.compile(r", (?:vector set \w+|driver 0x\w+)")
_BETWEEN_PRODUCTS = re.compile(r", (?![^(]*\))")
_VERSION = re.compile(r"\d\.\d")
_INTERFACES = {"opencl": "OpenCL", "egl": "OpenGL"}  # their versions do not say what they are of


@dataclass(frozen=True)
class Device:
    name: str
    details: str
    cells: int

    @property
    def described(self) -> str:
        return f"{self.name} ({self.details})" if self.details else self.name


@dataclass(frozen=True)
class Machine:
    devices: list[Device]  # the busiest first
    hosts: list[str]  # those that are not among the devices
    software: list[str]
    dates: str
    commits: list[str]


def _plain_name(name: str, known: Iterable[str]) -> str:
    """OpenGL says `GPU/PCIe/SSE2`, and PoCL `pthread-CPU`."""
    same = (each for each in known if name.startswith(f"{each}/") or name.endswith(f"-{each}"))
    return min(same, key=len, default=name)


def _read(identity: str, device: str) -> tuple[str | None, Iterator[str]]:
    """What one probe says of the device, if it names it, and the software that it names."""
    name = device.removesuffix(" (software)")
    parts = identity.replace(name, _NAME).split("; ")
    own = next((part[1:].removeprefix(",").strip() for part in parts if part.startswith(_NAME)), None)
    others = (part for part in parts if not part.startswith(_NAME) and (own is None or ", " not in part))
    return own, (part.replace(f", {_NAME}", "").replace(_NAME, name) for part in others)


def _versions(probe: str, details: str) -> Iterator[str]:
    if versions := ", ".join(filter(_VERSION.search, details.split(", "))):
        yield f"{_INTERFACES[probe]} ({versions})" if probe in _INTERFACES else versions


def machine_of(results: Results) -> Machine:
    shards = [shard for shard in results.shards if shard["status"] != "skipped"]
    provenances = [shard["provenance"] for shard in shards]
    seen = Counter(
        (each["device"], probe, _FINGERPRINT.sub("", identity))
        for each in shards
        for probe, identity in each["provenance"]["environment"].items()
    )
    # A virtual machine gives different models of CPU the same name.
    hosts: dict[str, list[str]] = {}
    for identity in sorted({identity for _, probe, identity in seen if probe == _HOST}):
        hosts.setdefault(identity.rpartition(" (")[0] or identity, []).append(identity)
    used = [name for name in results.cells.loc[results.cells["status"] != "skipped", "device"] if name]
    plain = {name: _plain_name(name, sorted({*used, *hosts})) for name in set(used)}
    counts = Counter(plain[name] for name in used)
    details = {
        name: " and ".join(model.removeprefix(name).strip()[1:-1] for model in models)
        for name, models in hosts.items()
    }
    software = {f"Python {each['python']}" for each in provenances}
    software |= {each["provenance"].get("compiler", "") for each in shards if each["toolchain"]} - {""}
    # The probe that most cells used describes a device. The others only add their versions.
    for device, probe, identity in sorted(seen, key=lambda key: (-seen[key], key)):
        if probe != _HOST:
            own, named = _read(identity, device) if device else (None, iter([identity]))
            software.update(named)
            if own is not None and details.setdefault(plain[device], own) != own:
                software.update(_versions(probe, own))
    software = {part for text in software for part in _BETWEEN_PRODUCTS.split(text) if _VERSION.search(part)}
    days = sorted({each["measured_at"][:10] for each in provenances})
    return Machine(
        devices=[Device(name, details.get(name, ""), count) for name, count in counts.most_common()],
        hosts=[model for name, models in hosts.items() if name not in counts for model in models],
        software=sorted(software, key=lambda text: (text.lower(), text)),
        dates=" to ".join(dict.fromkeys([*days[:1], *days[-1:]])),
        commits=sorted({each["commit"] for each in provenances} - {""}),
    )
