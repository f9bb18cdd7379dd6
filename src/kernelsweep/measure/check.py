"""Compares a kernel's output with its reference. NaN and inf never pass."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from kernelsweep.core.dtypes import computable, float_limits, kind_of
from kernelsweep.measure.arrays import chunk_for, in_chunks
from kernelsweep.measure.device_array import as_array

_EXPONENT_BITS = np.int64(0x7FF << 52)


@dataclass(frozen=True)
class Expected:
    """An output's reference and the absolute tolerance of each element.

    Each is a number, an array, or a function from a slice of the flattened output to its part,
    which spares a huge float64 copy. With `at`, they describe `output[at]` and the rest must be finite.
    """

    values: Any
    tolerance: Any
    at: Any = None


@dataclass(frozen=True)
class Check:
    """`error` is the largest distance from the reference over the reference's largest magnitude.

    `error_ulp` is the largest distance of any element, in units of that element's last place.
    """

    passed: bool
    error: float
    reason: str = ""
    error_ulp: float | None = None


@dataclass(frozen=True)
class Tolerance:
    """One variant's own, in place of the spec's: `atol` + `rtol` x the reference's magnitude."""

    rtol: float = 0.0
    atol: float = 0.0

    def around(self, expected: Expected) -> Expected:
        values = expected.values

        def allowed(reference: Any) -> Any:
            return self.atol + self.rtol * np.abs(computable(as_array(reference)))

        if callable(values):
            return replace(expected, tolerance=lambda part: allowed(values(part)))
        return replace(expected, tolerance=allowed(values))


def _repeated(record: np.ndarray, part: slice) -> np.ndarray:
    first, count = part.start % record.size, part.stop - part.start
    return np.tile(record, (first + count) // record.size + 1)[first : first + count]


def _by_slice(source: Any, shape: tuple[int, ...]) -> Callable[[slice], Any]:
    if callable(source):
        return source
    if np.ndim(source) == 0:
        return lambda part: source
    if np.shape(source) != shape and np.shape(source) == shape[-np.ndim(source) :]:
        # The same for every record: written out, it would be as large as the output.
        return partial(_repeated, np.ravel(source))
    return np.broadcast_to(source, shape).reshape(-1).__getitem__


def _place(flat_index: int, shape: tuple[int, ...]) -> str:
    return ", ".join(str(index) for index in np.unravel_index(flat_index, shape))


def _number(value: Any) -> str:
    return str(value) if isinstance(value, np.integer) else f"{value:.9g}"


def _distance(actual: np.ndarray, reference: np.ndarray, wide_reference: np.ndarray) -> np.ndarray:
    """In double precision, but exact for whole numbers, which that would round from 2^53 up."""
    with np.errstate(invalid="ignore", over="ignore"):
        difference = actual - wide_reference
    distance = np.abs(difference, out=None if difference.dtype.kind == "c" else difference)
    if actual.dtype.kind not in "iu" or reference.dtype.kind not in "iu":
        return distance
    wrapped = np.subtract(actual.astype(np.int64), reference.astype(np.int64))
    return np.where(distance < 2.0**53, np.abs(wrapped), distance)


def last_place(magnitudes: Any, dtype: np.dtype) -> Any:
    """The distance between neighbouring numbers of this type, at these magnitudes."""
    if kind_of(dtype) not in "fc":
        return 1.0
    limits = float_limits(dtype)
    bits = as_array(magnitudes).astype(np.float64, copy=False).view(np.int64)
    powers_of_two = (bits & _EXPONENT_BITS).view(np.float64)
    return np.maximum(powers_of_two, float(limits.smallest_normal)) * float(limits.eps)


def compare(name: str, actual: np.ndarray, expected: Expected) -> Check:
    actual = np.atleast_1d(actual)
    if not actual.size:
        return Check(True, 0.0)
    if expected.at is not None:
        finite = np.isfinite(actual)
        if not finite.all():
            place = _place(int(np.argmin(finite)), actual.shape)
            return Check(False, np.inf, f"{name}[{place}] is not finite or was never written")
        actual, name = np.atleast_1d(actual[expected.at]), f"checked part of {name}"
    flat = actual.reshape(-1)
    values, tolerance = _by_slice(expected.values, actual.shape), _by_slice(expected.tolerance, actual.shape)

    def judge(part: slice) -> tuple[float, float, float, str]:
        found, reference = computable(flat[part]), computable(as_array(values(part)))
        wide_reference = reference.astype(np.result_type(reference, np.float64), copy=False)
        distance = _distance(found, reference, wide_reference)
        largest = float(distance.max())
        allowed = computable(as_array(tolerance(part)))
        within = distance <= allowed
        if not np.isfinite(largest):
            largest, within = np.inf, within & np.isfinite(distance)
        reason = ""
        if not within.all():
            first = int(np.argmin(within))
            wanted, slack = (np.broadcast_to(array, distance.shape)[first] for array in (reference, allowed))
            reason = (
                f"{name}[{_place(part.start + first, actual.shape)}] is {_number(found[first])}, "
                f"expected {_number(wanted)} within {slack:.3g}"
            )
        magnitudes = np.abs(wide_reference)
        in_ulps = largest
        if 0 < largest < np.inf:
            with np.errstate(over="ignore"):
                distance /= last_place(magnitudes, flat.dtype)
            in_ulps = float(distance.max())
        return largest, float(magnitudes.max()), in_ulps, reason

    distances, magnitudes, ulps, reasons = zip(*in_chunks(judge, flat.size, chunk_for(flat)), strict=True)
    reason = next((reason for reason in reasons if reason), "")
    return Check(not reason, max(distances) / (max(magnitudes) or 1.0), reason, max(ulps))


def combine(checks: Iterable[Check]) -> Check:
    """The first failure's reason with the largest error. No check at all is a failure."""
    checks = list(checks)
    if not checks:
        return Check(False, np.inf, "the spec checks nothing")
    failed = [check for check in checks if not check.passed]
    ulps = [check.error_ulp for check in checks if check.error_ulp is not None]
    reason = failed[0].reason if failed else ""
    return Check(not failed, max(check.error for check in checks), reason, max(ulps, default=None))
