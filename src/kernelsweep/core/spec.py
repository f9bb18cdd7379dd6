"""An algorithm's work and check, in the one form that the rest of kernelsweep reads."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from kernelsweep.core.cell import Cell
from kernelsweep.core.dtypes import C_TYPES, FLOATS, eps_of, numpy_type, type_name, width_of
from kernelsweep.core.local_names import with_local_paths

Arrays = dict[str, Any]
Call = Callable[[], object]


@dataclass(frozen=True)
class Problem:
    """The work of one cell, the same for every back end.

    `seed` is 0 for the timed inputs, and 1 for the further ones, which are only checked.
    """

    size: int
    width: int = 32
    case: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    type_name: str = ""  # one of `C_TYPES`; left out, the float of this width

    def __post_init__(self) -> None:
        object.__setattr__(self, "type_name", self.type_name or f"float{self.width}")
        object.__setattr__(self, "width", width_of(self.type_name))

    @property
    def dtype(self) -> Any:
        return numpy_type(self.type_name)

    @property
    def c_type(self) -> str:
        """That of `real`, which is a complex number's part."""
        return C_TYPES[self.type_name].removesuffix(" _Complex")

    @property
    def itemsize(self) -> int:
        return self.width // (4 if self.type_name.startswith("complex") else 8)

    @property
    def eps(self) -> float:
        return eps_of(self.type_name)


@dataclass(frozen=True, kw_only=True)
class Cost:
    """One call's least work. `footprint` is the bytes it keeps allocated; `items` counts its own unit."""

    flops: float
    bytes: float
    footprint: float = 0.0  # left out, the size of its arrays
    memory_bound: bool = False
    items: float | None = None
    matrix_product: bool = False  # tensor cores can do its arithmetic, so theirs is its roof


# That of a spec which gives none. Its cells have no rates.
NO_COST = Cost(flops=0, bytes=0)


def _axis_value(value: Any) -> Any:
    """As it comes back from a job's JSON. A type travels as its name."""
    if isinstance(value, list | tuple):
        return list(map(_axis_value, value))
    if isinstance(value, np.dtype | type) or type(value).__module__ == "torch":
        return type_name(value)
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int) and not math.isfinite(value):
        raise ValueError
    return value


def read_axes(declared: Any) -> dict[str, list[Any]]:
    """Raises `ValueError` or `TypeError` unless each axis has a name of its own and a list of values."""
    if not isinstance(declared, Mapping) or any(isinstance(values, str) for values in declared.values()):
        raise ValueError
    axes = {name: list(map(_axis_value, values)) for name, values in declared.items()}
    names = {name.lower() for name in axes if isinstance(name, str) and name.isidentifier()}
    if len(names) < len(axes) or not all(axes.values()):
        raise ValueError
    return axes


@dataclass(frozen=True, kw_only=True)
class Spec:
    """A `spec.py`, validated. docs/adding-an-algorithm.md explains each field."""

    module: ModuleType
    inputs: Callable[[Problem], Arrays]
    outputs: Callable[[Problem], Mapping[str, Any]]
    reference: Callable[[Problem, Arrays], Mapping[str, Any]]
    cost: Callable[[Problem], Cost] = lambda problem: NO_COST
    invariants: Callable[[Problem, Arrays, Arrays], Iterable[Any]] | None = None
    defines: Callable[[Problem], dict[str, Any]] = lambda problem: {}
    artifacts: Callable[[Problem, Arrays], dict[str, bytes]] = lambda problem, outputs: {}
    title: str
    size_unit: str = "size"
    item_unit: str = "items"
    sizes: Mapping[str, list[int]] | None = None
    min_size: int = 1
    awkward_sizes: tuple[int, ...] = ()
    cases: tuple[str, ...] = ("",)
    intensity_cases: tuple[str, ...] = ()
    fast_math: bool = True
    depends: tuple[str, ...] = ()
    cpu_slowdown: Mapping[str, int] = field(default_factory=dict)  # by variant, or `software`
    axes: Mapping[str, list[Any]] = field(default_factory=dict)
    preset_axes: Mapping[str, Mapping[str, list[Any]]] = field(default_factory=dict)  # by axis and preset
    dtypes: tuple[str, ...] = tuple(FLOATS.values())

    @property
    def has_size(self) -> bool:
        """An axis with values for each preset may stand in for it."""
        return self.sizes is not None or not self.preset_axes

    def problem(self, cell: Cell) -> Problem:
        params = with_local_paths(cell.params) if cell.params else cell.params
        return Problem(cell.size, cell.width or 32, cell.case, params, type_name=cell.dtype)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """A variant may read its spec's own helpers through the session."""
            return getattr(self.module, name)


class Kernels(Protocol):
    """A folder of `kernels/`, as a session sees it."""

    name: str
    folder: Path

    @property
    def spec(self) -> Spec: ...

    def load(self, file: str) -> ModuleType: ...
