"""The installed Python packages, read from their metadata and never imported."""

import platform
import re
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
    if _is_for_other_processors(names[0]):
        return lacking(
            f"the Python package {names[0]} has no build for {platform.machine()}",
            "use an x86-64 machine for these cells, or build the package from its source",
        )
    return Fact(missing=f"the Python package {names[0]} is not installed")


def _is_for_other_processors(name: str) -> bool:
    """Whether kernelsweep's own requirements leave this distribution out on this kind of processor."""
    required = (metadata.requires(PACKAGE.name) if version(PACKAGE.name) else None) or []
    only_on = (
        re.fullmatch(rf"{re.escape(name)}\b.*; platform_machine == '(\w+)'", line) for line in required
    )
    return any(found and found[1] != platform.machine() for found in only_on)
