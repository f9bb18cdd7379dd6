"""A problem's inputs and reference, made once for all of its variants and timers."""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from kernelsweep.core.spec import Arrays, Kernels, Problem
from kernelsweep.measure import sharing
from kernelsweep.measure.check import Check, Expected, combine, compare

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
        values = source(slice(0, count)) if callable(source) else source
        return (
            np.broadcast_to(values, count).reshape(shape) if callable(source) and np.ndim(values) else values
        )

    return Expected(whole(expected.values), whole(expected.tolerance))


class ProblemData:
    """`inputs` are for the checks. A variant gets a `private_inputs()`, so it cannot move its own goal."""

    def __init__(self, kernels: Kernels, problem: Problem) -> None:
        self.spec, self.problem = kernels.spec, problem
        self.key: list[Any] = [str(kernels.folder), vars(problem)]
        self._inputs_key = [*self.key, "inputs"]
        self.outputs: dict[str, tuple[Any, Any]] = {
            name: shape if shape and isinstance(shape[0], tuple) else (shape, problem.dtype)
            for name, shape in self.spec.outputs(problem).items()
        }
        with _reseeded(problem.seed):
            self.inputs: Arrays = sharing.once(self._inputs_key, lambda: self.spec.inputs(problem))

    @property
    def type_name(self) -> str:
        """The problem's type, unless the spec ignores it for every input: then its largest input's."""
        arrays = [value for value in self.inputs.values() if isinstance(value, np.ndarray)]
        if not arrays or any(array.dtype == self.problem.dtype for array in arrays):
            return str(self.problem.dtype.__name__)
        return str(max(arrays, key=lambda array: array.nbytes).dtype.name)

    def private_inputs(self) -> Arrays:
        return sharing.private_copy(self._inputs_key) or copy.deepcopy(self.inputs)

    def mixed_with(self, earlier: "ProblemData", names: list[str]) -> "ProblemData":
        """The earlier inputs, but for `names`."""
        mixed = copy.copy(self)
        mixed.key = [*self.key, names]
        mixed.inputs = earlier.inputs | {name: self.inputs[name] for name in names}
        return mixed

    def reference_for(self, inputs: Arrays) -> dict[str, Expected]:
        with _reseeded(self.problem.seed):
            found: Mapping[str, Expected] = self.spec.reference(self.problem, inputs)
            return {name: _written_out(each, self.outputs[name][0]) for name, each in found.items()}

    @cached_property
    def expected(self) -> dict[str, Expected]:
        return sharing.once([*self.key, "reference"], lambda: self.reference_for(self.inputs))

    def judge(self, outputs: Arrays) -> Check:
        checks = [compare(name, outputs[name], expected) for name, expected in self.expected.items()]
        with _reseeded(self.problem.seed):
            return combine([*checks, *self.spec.invariants(self.problem, self.inputs, outputs)])

    def unseen(self, kernels: Kernels) -> "ProblemData":
        return ProblemData(kernels, replace(self.problem, seed=self.problem.seed + 1))
