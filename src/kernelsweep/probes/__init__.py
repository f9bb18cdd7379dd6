"""What this machine has. Each module here holds a `PROBES` dict; none imports a library until it looks."""

import importlib
import importlib.metadata
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any


@dataclass(frozen=True)
class Fact:
    """`identity` enters the digest of each cell that needs this, so it has no serial number or host name."""

    name: str = ""
    identity: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    missing: str = ""


@dataclass(frozen=True)
class Probe:
    """An `isolated` probe is slow or opens a device: it runs in a child process, and its answer is cached."""

    what: str
    look: Callable[[], Fact]
    fix: str
    isolated: bool = False


def package_fact(*names: str) -> Fact:
    """The version of the first of these distributions that is installed."""
    for name in names:
        try:
            return Fact(name, f"{name} {importlib.metadata.version(name)}")
        except importlib.metadata.PackageNotFoundError:
            continue
    return Fact(missing=f"the Python package {names[0]} is not installed")


@cache
def all_probes() -> dict[str, Probe]:
    modules = (
        importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    )
    return {name: probe for module in modules for name, probe in getattr(module, "PROBES", {}).items()}
