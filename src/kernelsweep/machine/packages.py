"""The installed Python packages, read from their metadata and never imported."""

import platform
from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec

from kernelsweep.core.files import PACKAGE
from kernelsweep.core.probe import Fact
from kernelsweep.machine.advice import lacking


def version(name: str) -> str:
    """Empty for a distribution that is not installed."""
    with suppress(metadata.PackageNotFoundError, ValueError):
        return metadata.version(name)
    return ""


def is_importable(module: str) -> bool:
    return module.isidentifier() and bool(find_spec(module))


def package_fact(*names: str) -> Fact:
    """The version of the first of these distributions that is installed."""
    for name in names:
        if found := version(name):
            return Fact(name, f"{name} {found}")
    if _is_left_out(names[0], platform.machine()):
        if _is_left_out(names[0], "x86_64"):
            release = ".".join(platform.python_version_tuple()[:2])
            return lacking(
                f"{names[0]} has no build for Python {release}", "use an older Python for these cells"
            )
        return lacking(
            f"the Python package {names[0]} has no build for {platform.machine()}",
            "use an x86-64 machine for these cells, or build the package from its source",
        )
    return Fact(missing=f"the Python package {names[0]} is not installed")


def _is_left_out(name: str, processor: str) -> bool:
    """Whether kernelsweep's own requirements leave this distribution out, there and in this Python."""
    from packaging.requirements import Requirement

    required = (metadata.requires(PACKAGE.name) if version(PACKAGE.name) else None) or []
    own = (Requirement(line) for line in required if line.startswith(name) and "extra ==" not in line)
    markers = (each.marker for each in own if each.name == name and each.marker)
    return any(not marker.evaluate({"platform_machine": processor}) for marker in markers)
