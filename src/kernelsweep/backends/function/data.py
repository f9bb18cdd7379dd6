"""One set of a benchmark's inputs, whose outputs and reference come from running a function."""

import inspect
import itertools
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from kernelsweep.backends.function import long_sums, tolerance
from kernelsweep.backends.function.answer import KEYS
from kernelsweep.backends.function.arguments import ready_arguments
from kernelsweep.backends.function.benchmark import UNORDERED, Benchmark, Functions
from kernelsweep.backends.function.reference import Reference, answer_of, find_reference, in_order, widened
from kernelsweep.core.dtypes import TFLOAT32, computable, eps_of, float_limits, kind_of
from kernelsweep.core.errors import BadSpec, describe_error
from kernelsweep.core.spec import Arrays
from kernelsweep.core.text import listed
from kernelsweep.measure import sharing
from kernelsweep.measure.arrays import chunk_for, in_chunks
from kernelsweep.measure.check import Check, Expected, compare
from kernelsweep.measure.foreign import fingerprint_of
from kernelsweep.measure.problem_data import ProblemData, float_arrays, plain_arrays
from kernelsweep.measure.state import default_float_mode

# A result that fails by less may be no more than badly rounded. The second is for a long running sum.
_MOST_ROUNDING, _MOST_RUNNING_ERROR = 1e-4, 0.5
# A function's cache outlives `bench`, so each measurement in a process takes salts that no earlier one had.
_salt_offsets = itertools.count(0, 16)


def _is_float(array: np.ndarray) -> bool:
    return kind_of(array.dtype) in "fc"


def _not_finite(exact: np.ndarray, own: np.ndarray) -> np.ndarray | None:
    """Where the answer is NaN or an infinity, if anywhere. It may be too large only for the output's type."""
    flat_exact, flat_own = np.ravel(exact), np.ravel(own)

    def is_finite(part: slice) -> bool:
        return bool(np.isfinite(flat_exact[part]).all() and np.isfinite(computable(flat_own[part])).all())

    if all(in_chunks(is_finite, exact.size, chunk_for(exact))):
        return None
    with np.errstate(all="ignore"):
        mask = ~np.isfinite(np.asarray(exact, own.dtype))
    return mask if mask.any() else None


def _are_equal(first: np.ndarray, second: np.ndarray) -> bool:
    """Of texts and objects. Some have no `==`, or hold a NaN."""
    if fingerprint_of(first) == fingerprint_of(second):
        return True
    try:
        return bool(np.array_equal(first, second))
    except (ValueError, TypeError, RuntimeError):  # their `==` gives an array
        return False


class FunctionData(ProblemData):
    """An output may have another length for each set of inputs."""

    _kernels: Functions

    @property
    def _benchmark(self) -> Benchmark:
        return self._kernels.benchmark

    def private_inputs(self) -> Arrays:
        """A function gets copies anyway."""
        return self.inputs

    @property
    def _salt_offset(self) -> int:
        return sharing.once("salt offset", partial(next, _salt_offsets))

    def further(self, salt: int = 1) -> ProblemData:
        return super().further(self._salt_offset + salt) if callable(self._benchmark.inputs) else self

    def varied(self, salt: int = 1) -> ProblemData:
        return super().varied(self._salt_offset + salt)

    @property
    def type_name(self) -> str:
        if self.problem.type_name == TFLOAT32:
            return TFLOAT32
        arrays = (float_arrays(self.inputs) or plain_arrays(self.inputs)).values()
        return max(arrays, key=lambda array: array.nbytes).dtype.name if arrays else "float64"

    @cached_property
    def reference(self) -> Reference:
        is_timed = not (self.is_derived or self.problem.seed)
        find = partial(find_reference, self._benchmark, self.inputs, is_timed=is_timed)
        return sharing.once([*self.key, "reference"], find)

    def _widened(self, inputs: Arrays) -> Arrays:
        return widened(inputs) if self.reference.is_widened else inputs

    def _exact_outputs(self, widened_inputs: Arrays) -> Arrays:
        source, is_widened = self.reference.source, self.reference.is_widened
        return answer_of(self._benchmark, source, widened_inputs, is_widened=is_widened).values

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
        exact, own = self.reference.exact.values, self.reference.own.values
        found = {name: _not_finite(exact[name], own[name]) for name in self._eps}
        masks = {name: mask for name, mask in found.items() if mask is not None}
        if masks.keys() == exact.keys() and all(mask.all() for mask in masks.values()):
            raise BadSpec(f"the reference gives no finite number for {next(iter(masks))}")
        return masks

    def _expected(self, name: str) -> Expected:
        """Without a tolerance, the tightest. Most functions meet it, which spares deriving one."""
        values, own = computable(self.reference.exact.values[name]), self.reference.own.values[name]
        if name in self._not_finite:
            values = np.where(self._not_finite[name], 0, values)
        flat = np.ravel(values)
        if self.tolerance:
            return self.tolerance.around(Expected(flat.__getitem__, 0))
        if name not in self._eps:  # rounding may tip a whole number, such as a count, either way
            return Expected(
                values, np.abs(own.astype(np.float64) - values) if self.reference.is_widened else 0
            )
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
        exact, own = self.reference.exact.values, self.reference.own.values

        def derive() -> dict[str, np.ndarray]:
            return tolerance.derive(self._exact_outputs, self._widened(self.inputs), exact, own, self._eps)

        derived = sharing.once([*self.key, "tolerance"], derive)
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
            values = in_order(values) if self._benchmark.check == UNORDERED else values
            if (mask := self._not_finite.get(name)) is not None:
                values, wanted = values.reshape(shape), exact[mask].astype(dtype)
                if not np.array_equal(computable(values[mask]), computable(wanted), equal_nan=True):
                    return Check(False, np.inf, f"{name} lacks a NaN or an infinity of the reference")
                values = np.where(mask, 0, values)
            check = compare(name, values, self.expected[name])
            if check.passed or self.tolerance or name not in self._eps or check.error == np.inf:
                return check
            return compare(name, values, replace(self.expected[name], tolerance=self._derived[name]))

    @cached_property
    def _is_repeatable(self) -> bool:
        again = answer_of(self._benchmark, self.reference.source, self.inputs).values
        own = self.reference.own.values
        return again.keys() == own.keys() and (
            all(_are_equal(again[name], own[name]) for name in own) or super().judge(again).passed
        )

    def _is_right(self, name: str, outputs: Arrays) -> bool:
        return name in self.expected and self.compare(name, outputs[name]).passed

    def _advice(self, check: Check, outputs: Arrays) -> str:
        if not self._is_repeatable:
            return "the reference's own result varies from call to call, so seed it or give `check`"
        own = self.reference.own
        unreturned = [name for name in own.changed if name not in own.returned]
        if own.returned and unreturned and all(self._is_right(name, outputs) for name in own.returned):
            return f"if {listed(unreturned)} is only scratch, give a `reference` that leaves it alone"
        if self.tolerance or not self._eps:
            return ""
        longest = max((array.size for array in plain_arrays(self.inputs).values()), default=1)
        if check.error > np.clip(longest * max(self._eps.values()), _MOST_ROUNDING, _MOST_RUNNING_ERROR):
            return ""
        for name in self._eps:
            given, wanted = outputs[name].dtype, self.outputs[name][1]
            if _is_float(outputs[name]) and float_limits(given).eps > float_limits(wanted).eps:
                return f"it gives {given} where the reference gives {wanted}"
        return "if it may round that much more than the reference, give it `rtol` or `atol`"

    def judge(self, outputs: Arrays) -> Check:
        if outputs.keys() != self.outputs.keys():
            return Check(False, np.inf, "it gives the outputs of other inputs")
        check = super().judge(outputs)
        if check.passed or not (advice := self._advice(check, outputs)):
            return check
        return replace(check, reason=f"{check.reason}; {advice}")

    @property
    def has_invariants(self) -> bool:
        return self.expected.keys() != self.outputs.keys()

    def _users_check(self, outputs: Arrays) -> Check:
        """It gets NumPy arrays. To return nothing is to pass, as NumPy's assertions do."""
        check: Any = self._benchmark.check

        def whole(values: Arrays) -> Any:
            found = tuple(np.array(values[name])[()] for name in self.outputs if not name.startswith(KEYS))
            return found[0] if len(found) == 1 else found

        more = {}
        if inspect.isfunction(check) and "inputs" in inspect.signature(check).parameters:
            more["inputs"] = ready_arguments(self.inputs, np.asarray).values
        try:
            with default_float_mode():
                verdict = check(whole(outputs), whole(self.reference.exact.values), **more)
        except (AssertionError, ValueError) as error:  # the latter for shapes that do not match
            return Check(False, np.inf, f"`check` raises {describe_error(error)}")
        if isinstance(verdict, Check):
            return verdict
        if verdict is None or np.all(verdict):
            return Check(True, 0.0)
        return Check(False, np.inf, "`check` says no")

    def invariants(self, outputs: Arrays) -> list[Check]:
        exact, has_check = self.reference.exact.values, callable(self._benchmark.check)
        checks = [self._users_check(outputs)] if has_check else []
        for name in self.outputs:
            if name in self.expected or (has_check and not name.startswith(KEYS)):
                continue
            values = in_order(outputs[name]) if self._benchmark.check == UNORDERED else outputs[name]
            if _are_equal(values, exact[name]):
                checks.append(Check(True, 0.0))
            else:
                checks.append(Check(False, np.inf, f"{name} differs from the reference's"))
        return checks

    def probes(self) -> Iterable[ProblemData]:
        def exact_outputs(arrays: Arrays) -> Arrays:
            return self._exact_outputs(self._widened(self.inputs | arrays))

        outputs = sum(self.reference.own.values[name].size for name in self._eps)
        may_approximate = self.tolerance or self._benchmark.check
        return long_sums.probes(self, outputs, None if may_approximate else exact_outputs)
