"""Checked kernel benchmarks: of a function that you have, or of a grid that ends in tables and figures."""

from os import PathLike
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kernelsweep.backends.function.benchmark import Benchmark, candidate
    from kernelsweep.core.spec import Cost
    from kernelsweep.in_process import bench
    from kernelsweep.measure.foreign import to_torch
    from kernelsweep.outputs.archive.frames import Frames

__all__ = ["Benchmark", "Cost", "bench", "candidate", "load", "to_torch"]

# Every job imports this file, so each name is imported when it is first used.
_MODULES = {
    "bench": "in_process",
    "Benchmark": "backends.function.benchmark",
    "candidate": "backends.function.benchmark",
    "Cost": "core.spec",
    "to_torch": "measure.foreign",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{__name__}.{_MODULES[name]}:{name}")


def __dir__() -> list[str]:
    return __all__


def load(run: str | PathLike[str]) -> "Frames":
    """A run's `cells` and `samples` as data frames, from its folder or its archive."""
    return resolve_name("kernelsweep.outputs.archive.frames:read_frames")(run)
