"""One set of a benchmark's inputs, whose outputs and reference come from running a function."""

import inspect
from bdb import BdbQuit
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from kernelsweep.backends.function import tolerance
from kernelsweep.backends.function.answer import Answer, evaluate
from kernelsweep.backends.function.arguments import Arguments
from kernelsweep.backends.function.benchmark import UNORDERED, Benchmark, Candidate, Functions
from kernelsweep.core.dtypes import TFLOAT32, computable, eps_of, kind_of
from kernelsweep.core.errors import BadSpec, describe_error
from kernelsweep.core.spec import Arrays
from kernelsweep.measure import sharing
from kernelsweep.measure.check import Check, Expected, compare
from kernelsweep.measure.problem_data import ProblemData, float_arrays, plain_arrays
from kernelsweep.measure.state import default_float_mode

# From this many inputs for each output, rounding can hide a lost element.
_LONG_REDUCTION = 1024
_FADED = 2.0**-20


@dataclass(frozen=True)
class Reference:
    """`own` is the function's answer in the inputs' precision. `exact` is that in float64, if it has one."""

    source: int | None  # the candidate's place, or None for the benchmark's `reference`
    own: Answer
    exact: Answer
    is_widened: bool
    remark: str = ""


def _widened(inputs: Arrays, least: type = np.float64) -> Arrays:
    return inputs | {
        name: each.astype(np.result_type(each, least)) for name, each in float_arrays(inputs).items()
    }


def _is_float(array: np.ndarray) -> bool:
    return kind_of(array.dtype) in "fc"


def _is_same_work(own: np.ndarray, exact: np.ndarray) -> bool:
    """A C function that takes float64 for float32 gives something quite different."""
    if own.shape != exact.shape:
        return False
    if kind_of(own.dtype) not in "fciub" or not own.size or not np.isfinite(own).all():
        return True
    part = slice(None, None, own.size // 65536 | 1)
    first, second = computable(own.ravel()[part]).astype(np.complex128), exact.ravel()[part]
    if not _is_float(own):
        return bool(np.mean(first == second) > 0.5)
    with np.errstate(all="ignore"):
        return bool(np.abs(first - second).sum() <= np.abs(first).sum() / 4)


def _is_same_answer(own: Answer, exact: Answer) -> bool:
    return exact.values.keys() == own.values.keys() and all(
        _is_same_work(values, exact.values[name]) for name, values in own.values.items()
    )


def _in_order(array: np.ndarray) -> np.ndarray:
    """Its elements, or else its rows."""
    if array.ndim < 2 or not array.size:
        return np.sort(array, axis=None)
    return array[np.lexsort(array.reshape(len(array), -1).T[::-1])]


class FunctionData(ProblemData):
    """An output may have another length for each set of inputs."""

    _kernels: Functions

    @property
    def _benchmark(self) -> Benchmark:
        return self._kernels.benchmark

    def private_inputs(self) -> Arrays:
        """A function gets copies anyway."""
        return self.inputs

    def further(self, salt: int = 1) -> ProblemData:
        return super().further(salt) if callable(self._benchmark.inputs) else self

    @property
    def type_name(self) -> str:
        if self.problem.type_name == TFLOAT32:
            return TFLOAT32
        arrays = (float_arrays(self.inputs) or plain_arrays(self.inputs)).values()
        return max(arrays, key=lambda array: array.nbytes).dtype.name if arrays else "float64"

    def _function(self, source: int | None) -> Candidate:
        return self._benchmark.reference or self._benchmark.candidates[source or 0]

    def _answer(self, source: int | None, inputs: Arrays, *, is_widened: bool = False) -> Answer:
        with self._running_spec():
            answer = evaluate(self._function(source), inputs, is_widened=is_widened)
        if self._benchmark.check != UNORDERED:
            return answer
        return replace(answer, values={name: _in_order(each) for name, each in answer.values.items()})

    def _own_answer(self) -> tuple[int | None, Answer]:
        """The reference's, or else that of the first candidate that gives one."""
        benchmark, faults = self._benchmark, []
        for source in [None] if benchmark.reference else range(len(benchmark.candidates)):
            try:
                answer = self._answer(source, self.inputs)
            except BdbQuit:
                raise
            except Exception as error:
                faults.append(f"{self._function(source).name} raises {describe_error(error)}")
                continue
            if answer.values:
                return source, answer
            faults.append(f"{self._function(source).name} returns nothing and changes no array")
        raise BadSpec(f"there is no reference, because {'; '.join(faults)}")

    def _wider_answer(self, source: int | None, least: type) -> Answer:
        """Empty if the function refuses such inputs."""
        try:
            return self._answer(source, _widened(self.inputs, least), is_widened=True)
        except BdbQuit:
            raise
        except Exception:
            return Answer({}, [])

    def _find_reference(self) -> Reference:
        source, own = self._own_answer()
        lengths = {each.real.itemsize for each in float_arrays(self.inputs).values()}
        if min(lengths, default=8) >= 8:
            return Reference(source, own, own, is_widened=False)
        exact = self._wider_answer(source, np.float64)
        # A sum in a narrow type can be far off. Then the function's float32 result shows that float64 works.
        if _is_same_answer(own, exact) or (
            min(lengths) < 4
            and exact.values
            and _is_same_answer(self._wider_answer(source, np.float32), exact)
        ):
            return Reference(source, own, exact, is_widened=True)
        remark = f"{self._function(source).name} does not work in float64, so errors are from its own result"
        return Reference(source, own, own, is_widened=False, remark=remark)

    @cached_property
    def reference(self) -> Reference:
        return sharing.once([*self.key, "reference"], self._find_reference)

    @cached_property
    def outputs(self) -> dict[str, tuple[Any, Any]]:
        return {name: (each.shape, each.dtype) for name, each in self.reference.own.values.items()}

    @cached_property
    def _eps(self) -> dict[str, float]:
        """Of the coarsest type on each float output's way. A reference may compute in a finer one."""
        names = [each.dtype.name for each in float_arrays(self.inputs).values() if each.size > 1]
        if self.problem.type_name == TFLOAT32:
            names.append(TFLOAT32)
        return {
            name: min(max(map(eps_of, [values.dtype.name, *names])), tolerance.COARSEST_EPS)
            for name, values in self.reference.own.values.items()
            if _is_float(values) and values.size
        }

    @cached_property
    def _not_finite(self) -> dict[str, np.ndarray]:
        """Where the reference has NaN or an infinity, such as a mask's. A candidate must have the same."""
        masks = {name: ~np.isfinite(self.reference.exact.values[name]) for name in self._eps}
        for name, mask in masks.items():
            if mask.all():
                raise BadSpec(f"the reference gives no finite number for {name}")
        return {name: mask for name, mask in masks.items() if mask.any()}

    def _expected(self, name: str) -> Expected:
        """Without a tolerance, the tightest. Most functions meet it, which spares deriving one."""
        values, own = computable(self.reference.exact.values[name]), self.reference.own.values[name]
        if name in self._not_finite:
            values = np.where(self._not_finite[name], 0, values)
        flat = np.ravel(values)
        if self.tolerance:
            return self.tolerance.around(Expected(flat.__getitem__, 0))
        if name not in self._eps:  # rounding may tip a whole number, such as a count, either way
            return Expected(values, np.abs(own.astype(np.float64) - values))
        eps = self._eps[name]
        return Expected(
            flat.__getitem__, lambda part: tolerance.elementwise(np.abs(flat[part]), eps, own.dtype)
        )

    @cached_property
    def expected(self) -> dict[str, Expected]:
        numbers = [name for name, (_, dtype) in self.outputs.items() if kind_of(dtype) in "fciub"]
        return {} if callable(self._benchmark.check) else {name: self._expected(name) for name in numbers}

    @cached_property
    def _derived(self) -> dict[str, np.ndarray]:
        reference = self.reference

        def derive() -> dict[str, np.ndarray]:
            return tolerance.derive(
                lambda inputs: self._answer(reference.source, inputs, is_widened=reference.is_widened).values,
                _widened(self.inputs) if reference.is_widened else self.inputs,
                reference.exact.values,
                reference.own.values,
                self._eps,
            )

        derived = sharing.once([*self.key, "tolerance"], derive)
        exact = reference.exact.values
        if (
            derived.keys() == exact.keys()
            and not self.is_derived
            and all(exact[name].any() and (np.abs(exact[name]) <= derived[name]).all() for name in exact)
        ):
            raise BadSpec(
                "the result is as small as its own rounding, so zeros would pass; choose other inputs"
            )
        return derived

    @property
    def has_derived_tolerance(self) -> bool:
        return not self.tolerance

    def compare(self, name: str, values: np.ndarray) -> Check:
        exact, (shape, dtype) = self.reference.exact.values[name], self.outputs[name]
        if values.shape != shape and not values.size == exact.size == 1:
            return Check(False, np.inf, f"{name} has the shape {values.shape}, and not {shape}")
        if kind_of(values.dtype) not in "fciub":
            return Check(False, np.inf, f"{name} holds no numbers")
        with default_float_mode(), np.errstate(all="ignore"):
            if kind_of(values.dtype) == kind_of(dtype) and _is_float(values):
                values = values.astype(dtype, copy=False)  # so that every error counts in the same ULPs
            values = _in_order(values) if self._benchmark.check == UNORDERED else values
            if (mask := self._not_finite.get(name)) is not None:
                if not np.array_equal(computable(values[mask]), computable(exact[mask]), equal_nan=True):
                    return Check(False, np.inf, f"{name} lacks a NaN or an infinity of the reference")
                values = np.where(mask, 0, values)
            check = compare(name, values, self.expected[name])
            if check.passed or self.tolerance or name not in self._eps or check.error == np.inf:
                return check
            return compare(name, values, replace(self.expected[name], tolerance=self._derived[name]))

    @property
    def has_invariants(self) -> bool:
        return self.expected.keys() != self.outputs.keys()

    def _users_check(self, outputs: Arrays) -> Check:
        """It gets NumPy arrays. To return nothing is to pass, as NumPy's assertions do."""
        check: Any = self._benchmark.check

        def whole(values: Arrays) -> Any:
            found = tuple(np.array(values[name])[()] for name in self.outputs)
            return found[0] if len(found) == 1 else found

        more = {}
        if inspect.isfunction(check) and "inputs" in inspect.signature(check).parameters:
            arguments = Arguments(lambda array: array)
            arguments.hold(self.inputs)
            arguments.assemble(self.inputs)
            more["inputs"] = arguments.values
        try:
            with self._running_spec():
                verdict = check(whole(outputs), whole(self.reference.exact.values), **more)
        except (AssertionError, ValueError) as error:  # the latter for shapes that do not match
            return Check(False, np.inf, f"`check` raises {describe_error(error)}")
        if isinstance(verdict, Check):
            return verdict
        return (
            Check(True, 0.0)
            if verdict is None or np.all(verdict)
            else Check(False, np.inf, "`check` says no")
        )

    def invariants(self, outputs: Arrays) -> list[Check]:
        if callable(self._benchmark.check):
            return [self._users_check(outputs)]
        exact = self.reference.exact.values
        return [
            Check(
                bool(np.array_equal(outputs[name], exact[name])), 0.0, f"{name} differs from the reference's"
            )
            for name in self.outputs.keys() - self.expected.keys()
        ]

    def probes(self) -> list[ProblemData]:
        """A long sum's rounding hides a lost element, but not once all the other elements have faded."""
        floats = float_arrays(self.inputs)
        outputs = sum(self.reference.own.values[name].size for name in self._eps)
        if not outputs or all(each.size < _LONG_REDUCTION * outputs for each in floats.values()):
            return []
        faded = self.scaled(_FADED)
        probes = [faded]
        for end, index in (("first", 0), ("last", -1)):
            arrays = {name: faded.inputs[name].copy() for name, each in floats.items() if each.size}
            for name, array in arrays.items():
                array.flat[index] = floats[name].flat[index]
            probes.append(faded.derived(arrays, f"inputs in which only the {end} element is large"))
        return probes
