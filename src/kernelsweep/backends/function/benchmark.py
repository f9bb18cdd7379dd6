"""Ordinary functions with their inputs, described as an algorithm that the harness can measure."""

import inspect
import itertools
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from kernelsweep.backends.function.template import split
from kernelsweep.core.dtypes import C_TYPES, TFLOAT32, numpy_type, type_name
from kernelsweep.core.errors import UserError, unknown_name
from kernelsweep.core.spec import NO_COST, Arrays, Cost, Kernels, Problem, Spec, read_axes
from kernelsweep.measure.foreign import to_torch

TIMINGS = ("external", "kernel", "graph")  # in the order in which they are measured
UNORDERED = "unordered"

Function = Callable[..., Any]


@dataclass(frozen=True)
class Candidate:
    function: Function
    name: str
    convert: Callable[[np.ndarray], Any] | None = None
    tolerance: dict[str, float] | None = None

    @property
    def place(self) -> str:
        """Where it is defined, if in Python."""
        function: Any = self.function
        for wrapper in ("func", "py_func"):  # of `partial` and of Numba
            function = getattr(function, wrapper, function)
        code = getattr(inspect.unwrap(function), "__code__", None)
        return f"{code.co_filename}, line {code.co_firstlineno}" if code else ""

    @property
    def unbound(self) -> Function:
        """Without the arguments that a `partial` adds."""
        return self.function.func if isinstance(self.function, partial) else self.function

    @property
    def allows_overwriting(self) -> bool:
        """Whether it passes a keyword such as SciPy's `overwrite_a`, which makes an input scratch."""
        constants = getattr(getattr(self.unbound, "__code__", None), "co_consts", ())
        keywords = [name for each in constants if isinstance(each, tuple) for name in each]
        keywords += getattr(self.function, "keywords", ())
        return any(str(name).startswith("overwrite_") for name in keywords)


def _tolerance(rtol: float | None, atol: float | None) -> dict[str, float] | None:
    given = {name: value for name, value in (("rtol", rtol), ("atol", atol)) if value is not None}
    for name, value in given.items():
        if not isinstance(value, int | float | np.number) or not value >= 0:
            raise UserError(f"`{name}` must be a number from 0 up, not {value!r}")
    return {name: float(value) for name, value in given.items()} or None


def candidate(
    function: Function,
    name: str | None = None,
    convert: Callable[[np.ndarray], Any] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> Candidate:
    """A function to measure. `convert` turns each NumPy array into the function's kind, off the clock.

    `rtol` and `atol` are this function's own tolerance.
    """
    if not callable(function):
        raise UserError(f"a candidate must be a function, not {function!r:.80}")
    named = function.func if isinstance(function, partial) else function
    name = name or getattr(named, "__name__", type(named).__name__).strip("<>")
    if convert is getattr(sys.modules.get("torch"), "from_numpy", to_torch):
        convert = to_torch
    return Candidate(function, str(name), convert, _tolerance(rtol, atol))


def _as_candidate(given: Function | Candidate) -> Candidate:
    return given if isinstance(given, Candidate) else candidate(given)


def _candidates(given: Any) -> list[Candidate]:
    """Those of one name, such as lambdas, are numbered."""
    if isinstance(given, Mapping):
        return [replace(_as_candidate(each), name=str(name)) for name, each in given.items()]
    found = [_as_candidate(each) for each in (given if isinstance(given, Iterable) else [given])]
    given_names = [each.name for each in found]
    taken = set(given_names)
    for place, each in enumerate(found):
        if given_names.count(each.name) > 1:
            numbered = (f"{each.name}_{number}" for number in itertools.count(1))
            found[place] = replace(each, name=next(name for name in numbered if name not in taken))
            taken.add(found[place].name)
    return found


def _parameter_names(function: Function) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # one written in C
        return []
    return [
        each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    ]


def _require_function_of_axes(name: str, function: Function, axes: Iterable[str]) -> None:
    try:
        inspect.signature(function).bind(**dict.fromkeys(axes))
    except TypeError as error:
        raise UserError(f"`{name}` must be a function of the axes ({', '.join(axes)}): {error}") from None


class Benchmark:
    """What `bench` measures. As `BENCHMARK` in `kernels/<name>.py` it is the algorithm of that name."""

    def __init__(
        self,
        candidates: Sequence[Function | Candidate] | Mapping[str, Function | Candidate],
        inputs: Sequence[Any] | Function,
        axes: Mapping[str, Iterable[Any]] | None = None,
        reference: Function | Candidate | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        check: Function | str | None = None,
        cost: Cost | Callable[..., Cost] | None = None,
        timing: str | Sequence[str] | None = None,
        cache: str | None = None,
    ) -> None:
        self.candidates = _candidates(candidates)
        if not self.candidates:
            raise UserError("`candidates` is empty")
        self.inputs, self.check, self.cache, self._cost = inputs, check, cache, cost
        self.reference = None if reference is None else _as_candidate(reference)
        self.tolerance = _tolerance(rtol, atol)
        self.timings = [timing] if isinstance(timing, str) else list(timing or ())
        try:
            given = {
                name: each if isinstance(each, str) else list(each) for name, each in dict(axes or {}).items()
            }
            self.axes = read_axes(given)
        except (TypeError, ValueError):
            wanted = (
                'a list of numbers, texts, types or shapes for each axis, such as {"columns": [256, 1024]}'
            )
            raise UserError(f"`axes` must be {wanted}, not {axes!r:.80}") from None
        self._torch_axes = {name for name, each in given.items() if type(each[0]).__module__ == "torch"}
        self._require_valid_options()

    def _require_valid_options(self) -> None:
        for name, function in (("inputs", self.inputs), ("cost", self._cost)):
            if callable(function):
                _require_function_of_axes(name, function, self.axes)
        if self.axes and not callable(self.inputs):
            raise UserError(f"with `axes`, `inputs` must be a function of them ({', '.join(self.axes)})")
        for timing in self.timings:
            if timing not in TIMINGS:
                raise UserError(unknown_name("timing", timing, TIMINGS))
        if self.cache not in (None, "cold", "warm"):
            raise UserError(unknown_name("cache", self.cache, ("cold", "warm")))
        if self.cache == "cold" and "graph" in self.timings:
            raise UserError("a graph's calls follow each other at once, so timing='graph' cannot be cold")
        if not (self.check in (None, UNORDERED) or callable(self.check)):
            raise UserError(f"`check` must be '{UNORDERED}' or a function of (result, expected)")

    def named(self, name: str) -> Candidate:
        return next(each for each in self.candidates if each.name == name)

    def tolerance_of(self, each: Candidate) -> dict[str, float] | None:
        return each.tolerance or self.tolerance

    def _axis_values(self, problem: Problem) -> dict[str, Any]:
        """As the user's functions get them. A shape travels as a list, and a type as its name."""
        values = dict(problem.params)
        for axis, value in values.items():
            if isinstance(value, list):
                values[axis] = tuple(value)
            elif value in C_TYPES:
                stored = type_name(numpy_type(value))  # from now on NumPy knows the name
                values[axis] = getattr(sys.modules["torch"], stored) if axis in self._torch_axes else stored
        return values

    def _arrays(self, problem: Problem) -> Arrays:
        arguments = self.inputs(**self._axis_values(problem)) if callable(self.inputs) else self.inputs
        names = _parameter_names((self.reference or self.candidates[0]).function)
        return split(tuple(arguments) if isinstance(arguments, tuple | list) else (arguments,), names)

    def _cost_of(self, problem: Problem) -> Cost:
        cost = self._cost(**self._axis_values(problem)) if callable(self._cost) else self._cost
        if cost is not None and not isinstance(cost, Cost):
            raise UserError(f"`cost` must give a kernelsweep.Cost(flops=..., bytes=...), not {cost!r:.80}")
        return cost or NO_COST

    def spec(self, title: str) -> Spec:
        """Its outputs and their reference come from running a function: see `FunctionData`."""
        return Spec(
            module=ModuleType(title),
            title=title,
            inputs=self._arrays,
            outputs=lambda problem: {},
            reference=lambda problem, inputs: {},
            cost=self._cost_of,
            sizes={preset: [1] for preset in ("smoke", "default", "paper")},
            axes=self.axes,
            dtypes=(),
        )


def problem_at(params: dict[str, Any]) -> Problem:
    """The inputs choose their own type. Only tfloat32 cannot be seen in them, so an axis must name it."""
    return Problem(1, params=params, type_name=TFLOAT32 if TFLOAT32 in params.values() else "")


class Functions(Kernels, Protocol):
    """An algorithm that is a benchmark."""

    @property
    def benchmark(self) -> Benchmark: ...
