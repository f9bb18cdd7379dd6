"""All that a folder under `kernels/` imports from kernelsweep. See docs/adding-an-algorithm.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from kernelsweep.errors import Skip
from kernelsweep.measure.arrays import edge_subset, in_chunks, uniform
from kernelsweep.measure.check import Check, Expected, compare

__all__ = [
    "Arrays",
    "Call",
    "Check",
    "Cost",
    "Expected",
    "Problem",
    "Skip",
    "ceil_div",
    "compare",
    "edge_subset",
    "in_chunks",
    "uniform",
    "variant",
]

Arrays = dict[str, Any]
Call = Callable[[], object]
Builder = TypeVar("Builder", bound=Callable[..., Call])


@dataclass(frozen=True)
class Problem:
    """The work of one cell, the same for every back end."""

    size: int
    width: int = 32
    case: str = ""
    params: dict[str, Any] = field(default_factory=dict)

    @property
    def dtype(self) -> Any:
        return np.float32 if self.width == 32 else np.float64

    @property
    def itemsize(self) -> int:
        return self.width // 8

    @property
    def eps(self) -> float:
        return float(np.finfo(self.dtype).eps)


@dataclass(frozen=True, kw_only=True)
class Cost:
    """One call's least work. `footprint` is the bytes it keeps allocated; `items` counts its own unit."""

    flops: float
    bytes: float
    footprint: float
    memory_bound: bool
    items: float | None = None


def variant(
    *backends: str,
    name: str | None = None,
    search: dict[str, Sequence[Any]] | Sequence[dict[str, Any]] | None = None,
    widths: Sequence[int] | None = None,
    cases: Sequence[str] | None = None,
    rung: str | None = None,
) -> Callable[[Builder], Builder]:
    """Declare a function that builds a call. The arguments must be literals.

    The planner reads them from the source text, so that it never imports Taichi or CuPy.
    """
    return lambda builder: builder


def ceil_div(count: int, step: int) -> int:
    return -(-count // step)
