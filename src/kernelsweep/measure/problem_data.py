"""One set of a problem's inputs with its reference, made once for all of the variants and timers."""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from kernelsweep.core.errors import BadSpec, unknown_name
from kernelsweep.core.spec import Arrays, Kernels, Problem
from kernelsweep.measure import sharing
from kernelsweep.measure.arrays import fingerprint
from kernelsweep.measure.check import Check, Expected, Tolerance, combine, compare
from kernelsweep.measure.state import default_float_mode

# A reference that is computed slice by slice is written out, to be shared, up to this many elements.
_MOST_WRITTEN_OUT = 1 << 22


def _salted(function: Callable[..., Any], salt: int, seed: Any = None) -> Any:
    is_plain = isinstance(seed, int | np.integer | list | tuple)
    return function([*np.ravel(np.array(seed, object)), salt] if is_plain else seed)


@contextmanager
def _reseeded(salt: int) -> Iterator[None]:
    """Gives other random numbers also to a spec that never looks at `problem.seed`."""
    originals = {name: getattr(np.random, name) for name in ("default_rng", "seed") if salt}
    vars(np.random).update({name: partial(_salted, function, salt) for name, function in originals.items()})
    try:
        yield
    finally:
        vars(np.random).update(originals)


def _written_out(expected: Expected, shape: Any) -> Expected:
    count = int(np.prod(shape))
    if expected.at is not None or count > _MOST_WRITTEN_OUT:
        return expected

    def whole(source: Any) -> Any:
        if not callable(source):
            return source
        values = source(slice(0, count))
        return np.broadcast_to(values, count).reshape(shape) if np.ndim(values) else values

    return Expected(whole(expected.values), whole(expected.tolerance))


def plain_arrays(inputs: Arrays) -> dict[str, np.ndarray]:
    return {
        name: value
        for name, value in inputs.items()
        if isinstance(value, np.ndarray) and not value.dtype.hasobject
    }


class ProblemData:
    """`inputs` are for the checks. A variant gets a `private_inputs()`, so it cannot move its own goal.

    `key` tells this set from every other. `is_derived` marks values that the spec did not make itself.
    """

    is_derived = False

    def __init__(
        self, kernels: Kernels, problem: Problem, tolerance: Tolerance | None = None, salt: int = 0
    ) -> None:
        self._kernels, self._salt = kernels, salt
        self.spec, self.problem, self.tolerance = kernels.spec, problem, tolerance
        self.key: list[Any] = [str(kernels.folder), vars(problem), salt]
        with self._running_spec():
            self.inputs: Arrays = sharing.once([*self.key, "inputs"], lambda: self.spec.inputs(problem))
        self.outputs: dict[str, tuple[Any, Any]] = {
            name: shape if shape and isinstance(shape[0], tuple) else (shape, problem.dtype)
            for name, shape in self.spec.outputs(problem).items()
        }

    @contextmanager
    def _running_spec(self) -> Iterator[None]:
        with default_float_mode(), _reseeded(self._salt):
            yield

    @contextmanager
    def _guarding_inputs(self, function: str) -> Iterator[None]:
        before = self._fingerprints
        yield
        for name, array in plain_arrays(self.inputs).items():
            if fingerprint(array) != before[name]:
                raise BadSpec(f"{function} changes the input {name}; let it work on a copy")

    @cached_property
    def _fingerprints(self) -> dict[str, int]:
        return {name: fingerprint(array) for name, array in plain_arrays(self.inputs).items()}

    @property
    def type_name(self) -> str:
        """The problem's type, unless the spec ignores it for every input: then its largest input's."""
        arrays = [value for value in self.inputs.values() if isinstance(value, np.ndarray)]
        if not arrays or any(array.dtype == self.problem.dtype for array in arrays):
            return str(self.problem.dtype.__name__)
        return str(max(arrays, key=lambda array: array.nbytes).dtype.name)

    def private_inputs(self) -> Arrays:
        return sharing.private_copy([*self.key, "inputs"]) or copy.deepcopy(self.inputs)

    def further(self, salt: int = 1) -> "ProblemData":
        """The spec's inputs for `seed` 1. Each salt gives other random numbers."""
        return ProblemData(self._kernels, replace(self.problem, seed=1), self.tolerance, salt)

    def _with_inputs(self, inputs: Arrays, label: object) -> "ProblemData":
        changed = copy.copy(self)
        for cached in ("expected", "_fingerprints"):
            vars(changed).pop(cached, None)
        changed.key, changed.inputs = [*self.key, label], inputs
        return changed

    def mixed_with(self, earlier: "ProblemData", names: list[str]) -> "ProblemData":
        """The earlier inputs, but for `names`."""
        return self._with_inputs(earlier.inputs | {name: self.inputs[name] for name in names}, names)

    def scaled(self, factor: float) -> "ProblemData":
        """For a spec with one set of inputs. A positive factor keeps their order, signs and symmetry."""
        with default_float_mode():
            floats = {
                name: array * array.dtype.type(factor)
                for name, array in plain_arrays(self.inputs).items()
                if array.dtype.kind in "fc"
            }
        scaled = self._with_inputs(self.inputs | floats, factor)
        scaled.is_derived = True
        return scaled

    def _reference(self) -> dict[str, Expected]:
        with self._running_spec(), self._guarding_inputs("`reference`"):
            found: Mapping[str, Expected] = self.spec.reference(self.problem, self.inputs)
            for name, expected in found.items():
                if name not in self.outputs:
                    raise BadSpec(f"`reference` names an {unknown_name('output', name, self.outputs)}")
                if not isinstance(expected, Expected):
                    raise BadSpec(f"`reference` must give an Expected(values, tolerance) for {name}")
            return {name: _written_out(each, self.outputs[name][0]) for name, each in found.items()}

    @cached_property
    def expected(self) -> dict[str, Expected]:
        expected = sharing.once([*self.key, "reference"], self._reference)
        if not self.tolerance:
            return expected
        return {name: self.tolerance.around(each) for name, each in expected.items()}

    def compare(self, name: str, values: np.ndarray) -> Check:
        with default_float_mode():
            return compare(name, values, self.expected[name])

    def invariants(self, outputs: Arrays) -> list[Check]:
        if not self.spec.invariants:
            return []
        with self._running_spec(), self._guarding_inputs("`invariants`"):
            return list(self.spec.invariants(self.problem, self.inputs, outputs))

    def judge(self, outputs: Arrays) -> Check:
        checks = [self.compare(name, outputs[name]) for name in self.expected]
        return combine([*checks, *self.invariants(outputs)])
