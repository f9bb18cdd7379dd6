"""Inputs on which a long sum shows a lost term, which its rounding hides on the user's own."""

from collections.abc import Callable
from functools import partial

import numpy as np

from kernelsweep.core.dtypes import as_bits, computable, float_limits
from kernelsweep.core.spec import Arrays
from kernelsweep.measure.check import Check, last_place
from kernelsweep.measure.problem_data import ProblemData, float_arrays

# From some of the arrays, by name, to the exact outputs.
ExactOutputs = Callable[[Arrays], Arrays]

# From this many inputs for each output, rounding can hide a small one that is lost.
_LONG_SUM = 128
_FADED = 2.0**-20
# Up to here float32 has every whole number.
_MOST_EXACT = 1 << 24
# A result that is further off than this share of the terms relies on something that the signs have spoiled.
_MOST_LOST_SHARE = 0.01
_SPLITS = 6  # since a part's signs may cancel by chance
_TIE_BREAKS = 16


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


def probes(data: ProblemData, outputs: int, exact_outputs: ExactOutputs | None) -> list[ProblemData]:
    """`outputs` counts the floats in the result. Without `exact_outputs`, only the ends are probed."""
    floats = {name: array for name, array in float_arrays(data.inputs).items() if array.size}
    if not outputs or all(array.size < _LONG_SUM * outputs for array in floats.values()):
        return []
    faded = data.scaled(_FADED)
    found = [faded]
    for end, index in (("first", 0), ("last", -1)):
        arrays = {name: faded.inputs[name].copy() for name in floats}
        for name, array in arrays.items():
            array.flat[index] = floats[name].flat[index]
        found.append(faded.derived(arrays, f"inputs in which only the {end} element is large"))
    # In float64 a lost term shows anyway.
    if exact_outputs and all(
        array.itemsize <= 4 and array.size <= _MOST_EXACT * outputs for array in floats.values()
    ):
        signs = {name: _as_signs(array) for name, array in floats.items()}
        found.append(data.derived(signs, "inputs of 1 and -1"))
        found[-1].probe_check = partial(_check_terms, exact_outputs, signs)
    return found
