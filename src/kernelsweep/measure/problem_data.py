"""One set of a problem's inputs with its reference, made once for all of the variants and timers."""

import copy
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from kernelsweep.core.dtypes import FLOATS, TFLOAT32, kind_of, rounded_to_tfloat32
from kernelsweep.core.errors import BadSpec, unknown_name
from kernelsweep.core.spec import Arrays, Kernels, Problem
from kernelsweep.measure import sharing, variation
from kernelsweep.measure.check import Check, Expected, Tolerance, combine, compare
from kernelsweep.measure.device_array import DeviceArray
from kernelsweep.measure.foreign import fingerprint_of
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
    arrays: Arrays = {
        name: each for name, each in inputs.items() if isinstance(each, np.ndarray | DeviceArray)
    }
    return {name: array for name, array in arrays.items() if not array.dtype.hasobject}


def float_arrays(inputs: Arrays) -> dict[str, np.ndarray]:
    return {name: array for name, array in plain_arrays(inputs).items() if kind_of(array.dtype) in "fc"}


def _length(shape: tuple[int, ...], dtype: Any) -> int:
    return int(np.prod(shape)) * np.dtype(dtype).itemsize


def _fingerprints(inputs: Arrays) -> dict[str, Hashable]:
    return {name: fingerprint_of(array) for name, array in plain_arrays(inputs).items()}


class ProblemData:
    """`inputs` are for the checks. A variant gets a `private_inputs()`, so it cannot move its own goal.

    `key` tells this set from every other. A set that the spec did not make itself has the `origin` from
    which it was derived, and may have a `probe_check` for what a variant gives on it.
    """

    description = "other inputs"

    def __init__(
        self, kernels: Kernels, problem: Problem, tolerance: Tolerance | None = None, salt: int = 0
    ) -> None:
        self._kernels, self._salt = kernels, salt
        self.spec, self.problem, self.tolerance = kernels.spec, problem, tolerance
        self.origin: ProblemData | None = None
        self.probe_check: Callable[[Arrays], Check] | None = None
        self._inputs_key = [str(kernels.folder), vars(problem), salt, "inputs"]
        self.inputs, self._fingerprints = sharing.once(self._inputs_key, self._make_inputs)
        # Inputs without a seed differ each time they are made, and must not meet another set's reference.
        self.key: list[Any] = [*self._inputs_key, self._fingerprints]

    def _make_inputs(self) -> tuple[Arrays, dict[str, Hashable]]:
        with self._running_spec():
            inputs = self.spec.inputs(self.problem)
        if self.problem.type_name == TFLOAT32:
            singles = {name: each for name, each in float_arrays(inputs).items() if each.dtype == np.float32}
            inputs = inputs | {name: rounded_to_tfloat32(each) for name, each in singles.items()}
        return inputs, _fingerprints(inputs)

    @cached_property
    def outputs(self) -> dict[str, tuple[Any, Any]]:
        """Each one's shape and type."""
        return {
            name: shape if shape and isinstance(shape[0], tuple) else (shape, self.problem.dtype)
            for name, shape in self.spec.outputs(self.problem).items()
        }

    @property
    def is_derived(self) -> bool:
        return self.origin is not None

    @property
    def has_derived_tolerance(self) -> bool:
        return False

    @property
    def has_invariants(self) -> bool:
        return self.spec.invariants is not None

    @property
    def output_bytes(self) -> int:
        return sum(_length(*each) for each in self.outputs.values())

    @property
    def nbytes(self) -> int:
        """Of its arrays and outputs."""
        lengths = [_length(*each) for name, each in self.outputs.items() if name not in self.inputs]
        return sum(lengths) + sum(array.nbytes for array in plain_arrays(self.inputs).values())

    @contextmanager
    def _running_spec(self) -> Iterator[None]:
        with default_float_mode(), _reseeded(self._salt):
            yield

    @contextmanager
    def _guarding_inputs(self, function: str) -> Iterator[None]:
        self._fingerprints = self._fingerprints or _fingerprints(self.inputs)
        yield
        for name, now in _fingerprints(self.inputs).items():
            if now != self._fingerprints[name]:
                raise BadSpec(f"{function} changes the input {name}; let it work on a copy")

    @property
    def type_name(self) -> str:
        """The problem's. If that is a default which every input ignores, then the largest input's."""
        arrays = [value for value in self.inputs.values() if isinstance(value, np.ndarray)]
        is_default = self.spec.dtypes == tuple(FLOATS.values())
        if not (is_default and arrays) or any(array.dtype == self.problem.dtype for array in arrays):
            return self.problem.type_name
        return str(max(arrays, key=lambda array: array.nbytes).dtype.name)

    def private_inputs(self) -> Arrays:
        shared = sharing.private_copy(self._inputs_key)
        return shared[0] if shared else copy.deepcopy(self.inputs)

    def further(self, salt: int = 1) -> "ProblemData":
        """The spec's inputs for `seed` 1. Each salt gives other random numbers."""
        return type(self)(self._kernels, replace(self.problem, seed=1), self.tolerance, salt)

    def _with_inputs(self, inputs: Arrays, label: object) -> "ProblemData":
        changed = copy.copy(self)
        for name in vars(self):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(changed, name)
        changed.key, changed.inputs, changed._fingerprints = [*self.key, label], inputs, {}
        return changed

    def mixed_with(self, earlier: "ProblemData", names: list[str]) -> "ProblemData":
        """The earlier inputs, but for `names`."""
        if all(name in names or value is self.inputs.get(name) for name, value in earlier.inputs.items()):
            return self
        mixed = earlier.inputs | {name: self.inputs[name] for name in names}
        return self._with_inputs(mixed, [earlier.key, names])

    def derived(self, arrays: Arrays, description: str, salt: int = 0) -> "ProblemData":
        derived = self._with_inputs(self.inputs | arrays, [description, salt])
        derived.origin, derived.description = self, description
        return derived

    def scaled(self, factor: float) -> "ProblemData":
        def scale_all() -> Arrays:
            with default_float_mode():
                return {
                    name: variation.scaled(each, factor) for name, each in float_arrays(self.inputs).items()
                }

        return self.derived(
            sharing.once([*self.key, factor], scale_all), f"its inputs times about {factor:.3g}"
        )

    def varied(self, salt: int = 1) -> "ProblemData":
        """For a spec with one set of inputs. Each salt gives other values."""

        def vary() -> Arrays:
            with default_float_mode():
                return variation.varied(plain_arrays(self.inputs), self.outputs, salt)

        arrays = sharing.once([*self.key, "varied", salt], vary)
        return self.derived(arrays, "a variation of its inputs", salt)

    def probes(self) -> Iterable["ProblemData"]:
        """Derived sets that bring out what the tolerance cannot. Each is checked before the next is made."""
        return []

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
