"""All that a folder under `kernels/` imports from kernelsweep. See docs/adding-an-algorithm.md."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from kernelsweep.core.dtypes import numpy_type
from kernelsweep.core.errors import Skip
from kernelsweep.core.spec import Arrays, Call, Cost, Problem
from kernelsweep.measure.arrays import edge_subset, in_chunks, uniform
from kernelsweep.measure.check import Check, Expected, compare
from kernelsweep.measure.reference import run_in_c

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
    "numpy_type",
    "run_in_c",
    "uniform",
    "variant",
]

Builder = TypeVar("Builder", bound=Callable[..., Call])


def variant(
    *backends: str,
    name: str | None = None,
    search: dict[str, Sequence[Any]] | Sequence[dict[str, Any]] | None = None,
    widths: Sequence[int] | None = None,
    dtypes: Sequence[str] | None = None,
    cases: Sequence[str] | None = None,
    rung: str | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> Callable[[Builder], Builder]:
    """Declare a function that builds a call. The arguments must be literals.

    The planner reads them from the source text, so that it never imports Taichi or CuPy.
    """
    return lambda builder: builder


def ceil_div(count: int, step: int) -> int:
    return -(-count // step)
