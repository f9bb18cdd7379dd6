"""Every back end: this folder's, and those of the entry points `kernelsweep.backends`."""

import sys
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from kernelsweep.core.backend import Backend
from kernelsweep.core.discovery import discover


def _import_alone(description: Path) -> str:
    """The module's name. A usual import would run its family's `__init__.py`, which loads a GPU library."""
    name = f"{__package__}.{description.parent.name}.{description.stem}"
    spec = spec_from_file_location(name, description)
    assert spec and spec.loader
    sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return name


@cache
def all_backends() -> dict[str, Backend]:
    descriptions = sorted(Path(__file__).parent.glob("*/description.py"))
    own = (f"{_import_alone(path)}:BACKENDS" for path in descriptions)
    return discover(Backend, own, "kernelsweep.backends")
