"""The installed Python packages, read from their metadata and never imported."""

import platform
import re
import site
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from kernelsweep.core.files import NOTES, PACKAGE, digest, keep_note, read_cache
from kernelsweep.core.probe import Fact
from kernelsweep.machine.advice import lacking

_NOTE = NOTES / "distributions.json"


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


@cache
def site_folders() -> tuple[Path, ...]:
    folders = {*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")}
    folders |= {folder for folder in sys.path if Path(folder).name in ("site-packages", "dist-packages")}
    return tuple(Path(folder).resolve() for folder in folders)


@cache
def _providers() -> dict[str, list[str]]:
    """This reads every distribution's list of files, so the answer is kept until one is installed."""
    state = digest([sorted(path.name for path in Path(folder).glob("*-info")) for folder in sys.path])
    if (noted := read_cache(_NOTE)).get("state") != state:
        noted = {"state": state, "providers": metadata.packages_distributions()}
        keep_note(_NOTE, noted)
    return dict(noted["providers"])


def providers(module: str) -> list[str]:
    """The distributions behind a top-level module."""
    return sorted(set(_providers().get(module, [module] if version(module) else [])))


def is_installed(module: str, path: Path) -> bool:
    """Whether an installer put the module's file there, so that a version stands for its content."""
    if any(path.resolve().is_relative_to(folder) for folder in site_folders()):
        return bool(providers(module))
    return any(
        path.is_relative_to(Path(str(each.locate_file(module))).parent.absolute())
        and each.read_text("INSTALLER")
        and '"editable": true' not in (each.read_text("direct_url.json") or "")
        for each in map(metadata.distribution, providers(module))
    )


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def versions_with_requirements(names: Iterable[str]) -> dict[str, str]:
    """Of these distributions and all that they require, those that are installed."""
    found: dict[str, str] = {}
    waiting = list(names)
    while waiting:
        name = _normalised(waiting.pop())
        if name not in found and name != PACKAGE.name:  # its code is followed, whatever its version
            found[name], required = _described(name)
            waiting += required
    return {name: found[name] for name in sorted(found) if found[name]}


@cache
def _described(name: str) -> tuple[str, list[str]]:
    if not (installed := version(name)):
        return "", []
    always = (line for line in metadata.requires(name) or [] if "extra" not in line.partition(";")[2])
    return installed, [re.split(r"[^\w.-]", line)[0] for line in always]
