"""Inputs on which a long sum shows a lost term, which its rounding hides on the user's own."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from kernelsweep.core.dtypes import as_bits, computable, float_limits, kind_of
from kernelsweep.core.spec import Arrays
from kernelsweep.measure.check import Check, last_place
from kernelsweep.measure.problem_data import ProblemData, float_arrays

# From some of the arrays, by name, to the exact outputs.
ExactOutputs = Callable[[Arrays], Arrays]

# From this many inputs for each output, rounding can hide a small one that is lost.
_LONG_SUM = 128
_LONG_MEAN = 4096  # and from this many, one of the usual size
_FADED = 2.0**-20
# Up to here float32 has every whole number.
_MOST_EXACT = 1 << 24
# A result that is further off than this share of the terms relies on something that the signs have spoiled.
_MOST_LOST_SHARE = 0.01
_SPLITS = 6  # since a part's signs may cancel by chance
_TIE_BREAKS = 16
_PARTS = 4  # into which a search for a lost term splits the suspects


def _as_signs(array: np.ndarray) -> np.ndarray:
    """1 or -1 by each value's last bit, so that zeros and symmetries stay."""
    signs = np.sign(computable(array))
    signs *= 1 - 2 * (as_bits(array) & 1).astype(np.int8)
    return signs.astype(array.dtype, copy=False)


def _is_sum(exact_outputs: ExactOutputs, signs: Arrays, name: str, whole: np.ndarray) -> np.ndarray:
    """Where the results for two parts of the terms add up to the whole. A maximum's or a norm's do not."""
    largest = max(signs, key=lambda each: signs[each].size)
    array, random = signs[largest], np.random.Generator(np.random.PCG64(0))
    adds_up, has_two_parts = np.ones(whole.shape, bool), np.zeros(whole.shape, bool)
    for _ in range(_SPLITS):
        is_first = random.integers(2, size=array.shape, dtype=bool)
        first, second = (
            exact_outputs(signs | {largest: array * part})[name] for part in (is_first, ~is_first)
        )
        adds_up &= first + second == whole
        has_two_parts |= (first != 0) & (second != 0)
        if has_two_parts.all():
            break
    return adds_up & has_two_parts


def _has_no_ties(exact_outputs: ExactOutputs, signs: Arrays, name: str, whole: np.ndarray) -> np.ndarray:
    """Where the result stays as the signs move by their last place. A sum of the largest ten does not."""
    random, stays = np.random.Generator(np.random.PCG64(0)), np.ones(whole.shape, bool)

    def moved(array: np.ndarray) -> np.ndarray:
        steps = random.integers(-1, 2, array.shape, np.int8) * np.float32(float_limits(array.dtype).eps)
        return (computable(array) * (1 + steps)).astype(array.dtype, copy=False)

    for _ in range(_TIE_BREAKS):
        if stays.any():
            found = exact_outputs({each: moved(array) for each, array in signs.items()})[name]
            stays &= np.abs(found - whole) < 0.25
    return stays


def _check_terms(exact_outputs: ExactOutputs, signs: Arrays, outputs: Arrays) -> Check:
    """A sum of signs is exact in any order. It fails only as a whole number that is a few terms off."""
    terms = max(map(np.count_nonzero, signs.values()))
    for name, exact in exact_outputs(signs).items():
        found = outputs[name]
        if found.dtype.kind != "f" or found.size != exact.size or not found.size:
            continue
        found = found.reshape(exact.shape)
        rounding = 4 * last_place(np.abs(exact), min(found.dtype, np.dtype(np.float32)))
        with np.errstate(all="ignore"):
            distance = np.abs(found - exact.astype(np.float64))
            is_lost = (found % 1 == 0) & (exact % 1 == 0)
            is_lost &= (rounding < distance) & (distance <= _MOST_LOST_SHARE * terms / found.size)
            if is_lost.any():
                is_lost &= _is_sum(exact_outputs, signs, name, exact)
                is_lost &= _has_no_ties(exact_outputs, signs, name, exact)
        if is_lost.any():
            first = int(np.argmax(is_lost))
            reason = f"{name} is {found.flat[first]:.0f} and not {exact.flat[first]:.0f}"
            return Check(False, np.inf, f"{reason}, so it loses a term or counts one twice")
    return Check(True, 0.0)


def _with_one_large(faded: ProblemData, floats: Arrays, index: int, element: str) -> ProblemData:
    arrays = {name: faded.inputs[name].copy() for name in floats}
    for name, array in arrays.items():
        array.flat[index] = floats[name].flat[index]
    return faded.derived(arrays, f"inputs in which only {element} is large")


def _only(part: range, signs: Arrays) -> Arrays:
    """Zeros elsewhere. Each array has a magnitude of its own, so that no difference of two is zero."""
    arrays = {name: np.zeros(array.shape, array.dtype) for name, array in signs.items()}
    for magnitude, (name, array) in enumerate(arrays.items(), 1):
        array.ravel()[part.start : part.stop] = magnitude * signs[name].ravel()[part.start : part.stop]
    return arrays


def _errors(exact_outputs: Arrays, outputs: Arrays, terms: int) -> np.ndarray:
    """Two rows: each float's error, and the least that one lost term of so many would cause."""
    columns = [np.zeros((2, 1))]
    for name, values in exact_outputs.items():
        found, exact = np.asarray(outputs[name]).ravel(), np.asarray(values).ravel()
        if kind_of(found.dtype) == kind_of(exact.dtype) == "f":
            exact, coarsest = (
                exact.astype(np.float64),
                found.dtype if found.itemsize < 4 else np.dtype("float32"),
            )
            least = np.maximum(1.5 * last_place(exact, coarsest), np.abs(exact) / (32 * terms))
            columns.append(np.stack([computable(found) - exact, least]))
    return np.hstack(columns)


def _odd_one_out(errors: dict[range, np.ndarray]) -> range:
    """A mean that divides by one less is off in every part, but in one part differently."""
    if len({each.shape for each in errors.values()}) != 1:
        return range(0)
    error, least = np.stack(list(errors.values()), axis=1)
    deviation = np.abs(error - np.median(error, axis=0))
    largest = np.where(deviation > least, deviation, 0).max(axis=1)
    return list(errors)[largest.argmax()] if largest.any() else range(0)


def _search(faded: ProblemData, floats: Arrays, signs: Arrays, exact: ExactOutputs) -> Iterator[ProblemData]:
    """For a mean or a norm, whose result is no whole number. The fewer its terms, the more a lost one shows.

    So this follows the error into ever smaller parts. Rounding may mislead it, and only the last probes
    judge: the function is wrong if it ignores one of the elements that are left.
    """
    suspects = range(max(array.size for array in floats.values()))
    longest = [name for name, array in floats.items() if array.size == len(suspects)]
    errors: dict[range, np.ndarray] = {}

    def note_errors(part: range, arrays: Arrays, outputs: Arrays) -> Check:
        with np.errstate(all="ignore"):
            errors[part] = _errors(exact(arrays), outputs, len(part))
        return Check(True, 0.0)

    while len(suspects) > _PARTS:
        errors.clear()
        length = math.ceil(len(suspects) / _PARTS)
        for start in range(0, len(suspects), length):
            part = suspects[start : start + length]
            arrays = signs | _only(part, {name: signs[name] for name in longest})
            probe = faded.derived(arrays, f"inputs that are zero outside {part}")
            probe.probe_check = partial(note_errors, part, arrays)
            yield probe
        with np.errstate(all="ignore"):
            suspects = _odd_one_out(errors)
    for index in suspects:
        yield _with_one_large(faded, {name: floats[name] for name in longest}, index, f"element {index}")


def probes(data: ProblemData, outputs: int, exact_outputs: ExactOutputs | None) -> Iterator[ProblemData]:
    """`outputs` counts the floats in the result. Without `exact_outputs`, only the ends are probed."""
    floats = {name: array for name, array in float_arrays(data.inputs).items() if array.size}
    longest = max((array.size for array in floats.values()), default=0)
    if not outputs or longest < _LONG_SUM * outputs:
        return
    faded = data.scaled(_FADED)
    yield faded
    yield _with_one_large(faded, floats, 0, "the first element")
    yield _with_one_large(faded, floats, -1, "the last element")
    is_double = any(array.itemsize > 4 for array in floats.values())  # then a lost term shows anyway
    if not exact_outputs or is_double or longest > _MOST_EXACT * outputs:
        return
    signs = {name: _as_signs(array) for name, array in floats.items()}
    probe = data.derived(signs, "inputs of 1 and -1")
    probe.probe_check = partial(_check_terms, exact_outputs, signs)
    yield probe
    if _LONG_MEAN * outputs <= longest <= _MOST_EXACT:  # a device keeps a copy of each probe
        yield from _search(faded, floats, signs, exact_outputs)
