"""Derives a tolerance from the type, and from how the reference responds to small changes of its inputs.

Scaling each input by 1 + or - a tiny step moves an output by that step times the root of its terms' summed
squares. That root is the size of a sum's partial sums, however small the sum itself turns out.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kernelsweep.backends.function.template import pickled_bytes
from kernelsweep.core.dtypes import computable, float_limits
from kernelsweep.core.spec import Arrays
from kernelsweep.measure.arrays import by_chunks
from kernelsweep.measure.check import last_place
from kernelsweep.measure.device_array import placed_like
from kernelsweep.measure.problem_data import float_arrays, plain_arrays

Values = dict[str, np.ndarray]

_PROBES, _PROBES_FOR_FEW_OUTPUTS, _FEW_OUTPUTS = 4, 16, 64
# A probe of one input in this many shows how many inputs an output has, if enough outputs stay as they were.
_SPARSE, _MOST_CHANGED, _OUTPUTS_TO_COUNT = 64, 0.95, 1024
_MIXING, _NORMWISE_ULPS = 0.5, 32  # an output mixes many inputs if that probe changes this share of them
_OUTPUTS_FOR_MEDIAN = 1 << 14
_SINGLE_EPS = float(np.finfo(np.float32).eps)
_MOST_BIAS = 0.01
COARSEST_EPS = 2.0**-7  # bfloat16's. Nothing computes in 8 bits


class _Probes(NamedTuple):
    """One output for changed inputs, as far as the reference takes those."""

    step: float
    dense: list[np.ndarray]  # every input has moved by `step`
    sparse: np.ndarray | None  # a few have
    rounded: np.ndarray | None  # all have moved by their last place, which stands in for a wider answer


def elementwise(magnitudes: np.ndarray, eps: float, output_type: np.dtype) -> np.ndarray:
    """A few roundings, or a fast `exp`. Narrow types compute in float32, and round once or twice."""
    allowed = (8 if eps <= _SINGLE_EPS else 2) * eps * magnitudes
    if output_type.itemsize == 1:
        return allowed + last_place(magnitudes, output_type)
    allowed += float(float_limits(output_type).smallest_subnormal)
    return allowed


def _nudged(inputs: Arrays, step: float, random: np.random.Generator, one_in: int = 1) -> Arrays:
    factors = np.ones(256)
    factors[:: 2 * one_in], factors[1 :: 2 * one_in] = 1 - step, 1 + step

    def nudge(values: np.ndarray, draws: np.ndarray) -> np.ndarray:
        return values * placed_like(values, factors).take(draws)

    nudged = {}
    for name, array in float_arrays(inputs).items():
        draws = random.bit_generator.random_raw(array.size // 8 + 1).view(np.uint8)[: array.size]
        nudged[name] = by_chunks(nudge, array, draws, dtype=array.dtype)
    return inputs | nudged


def _terms(inputs: Arrays, values: np.ndarray, changed: float) -> float:
    """How many numbers an output adds up, at most. The sparse probe has `changed` this share of them."""
    if values.size >= _OUTPUTS_TO_COUNT and 0 < changed < _MOST_CHANGED:
        return max(math.log1p(-changed) / math.log1p(-1 / _SPARSE), 1)
    counts = [max([array.size / values.size, *array.shape]) for array in plain_arrays(inputs).values()]
    hidden = pickled_bytes(inputs) / 4  # numbers in objects, such as a data frame or a sparse matrix
    return max([*counts, hidden / values.size, 1])


def _finite(array: np.ndarray) -> np.ndarray:
    is_finite = np.isfinite(array)
    return array if is_finite.all() else np.where(is_finite, array, 0)


def _magnitude(values: np.ndarray) -> np.ndarray:
    return _finite(np.abs(computable(values)))


def _distance(found: np.ndarray, exact: np.ndarray) -> np.ndarray:
    exact = computable(exact)
    return _finite(np.abs(computable(found) - exact.astype(np.result_type(exact, np.float64), copy=False)))


def _typical(array: np.ndarray) -> float:
    return float(np.median(np.ravel(array)[:: array.size // _OUTPUTS_FOR_MEDIAN | 1]))


def _shares(error: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return np.where(scale > 0, error / scale, 0)


def _own_share(exact: np.ndarray, own: np.ndarray, scale: np.ndarray, eps: float) -> float:
    """What the reference's own rounding allows others. It must not let a 16-bit accumulator or TF32 pass."""

    def share(exact: np.ndarray, own: np.ndarray, scale: np.ndarray) -> np.ndarray:
        error = _distance(own, exact)
        if eps > _SINGLE_EPS:  # the last rounding is allowed for already
            error -= last_place(_magnitude(exact), own.dtype) / 2
        return _shares(error, scale)

    most = 2 * eps if eps > _SINGLE_EPS else math.sqrt(eps) / 2
    return min(4 * max(by_chunks(share, exact, own, scale).max(), 0), most)


def _root(step: float, exact: np.ndarray, responses: list[np.ndarray]) -> np.ndarray:
    """Of the summed squares of each output's terms."""

    def mean_change(exact: np.ndarray, *responses: np.ndarray) -> np.ndarray:
        squares = (np.square(_distance(each, exact) / step) for each in responses)
        return np.sqrt(sum(squares) / len(responses))

    if not responses:  # the terms are unknown, and likely as large as a typical output
        return np.full(exact.shape, _typical(_magnitude(exact)))
    root = by_chunks(mean_change, exact, *responses)
    return np.maximum(root, _typical(root), out=root)  # a few probes can all be small by chance


def _tolerance(
    values: np.ndarray, own: np.ndarray, eps: float, probes: _Probes, inputs: Arrays
) -> np.ndarray:
    root, magnitude = _root(probes.step, values, probes.dense), by_chunks(_magnitude, values)
    scale = by_chunks(lambda magnitude, root: np.maximum(magnitude, 1.5 * root), magnitude, root)
    changed = 0.0
    if probes.sparse is not None:
        changed = np.count_nonzero(by_chunks(_distance, probes.sparse, values)) / values.size
    if probes.rounded is None:
        own_share = _own_share(values, own, scale, eps)
    else:  # the limit keeps a jump, such as that of `floor`, from counting as rounding
        shares = _shares(_distance(probes.rounded, values), scale)
        own_share = min(8 * _typical(shares), probes.step / 100)
    terms, adding_eps = _terms(inputs, values, changed), min(eps, _SINGLE_EPS)
    # The errors of a factorisation or a transform are relative to its largest output.
    of_largest = _NORMWISE_ULPS * adding_eps * magnitude.max() if changed >= _MIXING else 0.0

    def allowed(magnitude: np.ndarray, root: np.ndarray, scale: np.ndarray) -> np.ndarray:
        random_walk = adding_eps * math.sqrt(terms) * scale
        # Sorted terms make the largest partial sums.
        sorted_order = root * (adding_eps * terms / 2)
        # These are allowed for only as long as a lost term still shows.
        worst_order = np.minimum(np.maximum(sorted_order, of_largest), root / (16 * math.sqrt(terms)))
        # Terms near the running sum's last place are rounded more often down than up.
        bias = magnitude * min((adding_eps * terms) ** 2 / 16, _MOST_BIAS)
        adding = np.maximum(random_walk, worst_order) + bias
        return elementwise(scale, eps, own.dtype) + np.maximum(adding, scale * own_share)

    return by_chunks(allowed, magnitude, root, scale)


def derive(
    reference: Callable[[Arrays], Values], inputs: Arrays, exact: Values, own: Values, eps: dict[str, float]
) -> Values:
    """Each element's tolerance, for the outputs in `eps`.

    `exact` is what `reference` gives for `inputs`, and `own` what it gives in the problem's own precision.
    """
    precisions = [float(float_limits(each.dtype).eps) for each in float_arrays(inputs).values()]
    step = math.sqrt(max([*precisions, *(float(float_limits(exact[name].dtype).eps) for name in eps)]))
    random = np.random.Generator(np.random.PCG64(0))

    def response(step: float, one_in: int = 1) -> Values:
        try:
            found = reference(_nudged(inputs, step, random, one_in)) if precisions else {}
        except Exception:  # it insists on what the nudge has spoiled, such as symmetry
            return {}
        return {name: found[name] for name in eps if name in found and found[name].shape == exact[name].shape}

    with np.errstate(all="ignore"):
        has_few = all(exact[name].size <= _FEW_OUTPUTS for name in eps)
        dense = [response(step) for _ in range(_PROBES_FOR_FEW_OUTPUTS if has_few else _PROBES)]
        sparse = response(step, _SPARSE)
        rounded = response(max(precisions)) if precisions and own is exact else {}
        tolerances = {}
        for name in eps:
            responses = [probe[name] for probe in dense if name in probe]
            probes = _Probes(step, responses, sparse.get(name), rounded.get(name))
            tolerances[name] = _tolerance(exact[name], own[name], eps[name], probes, inputs)
    return tolerances
