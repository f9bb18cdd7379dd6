"""Every back end: this folder's, and those of the entry points `kernelsweep.backends`."""

from functools import cache
from pathlib import Path

from kernelsweep.core.backend import Backend
from kernelsweep.core.discovery import discover


@cache
def all_backends() -> dict[str, Backend]:
    modules = sorted(path.stem for path in Path(__file__).parent.glob("*_backend.py"))
    own = (f"{__package__}.{module}:BACKENDS" for module in modules)
    return discover(Backend, own, "kernelsweep.backends")
