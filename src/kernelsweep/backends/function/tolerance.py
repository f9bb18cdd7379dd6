"""Derives a tolerance from the type, and from how the reference responds to small changes of its inputs.

Scaling each input by 1 + or - a tiny step moves an output by that step times the root of its terms' summed
squares. That root is the size of a sum's partial sums, however small the sum itself turns out.
"""

import math
from collections.abc import Callable

import numpy as np

from kernelsweep.core.dtypes import computable, float_limits
from kernelsweep.core.spec import Arrays
from kernelsweep.measure.check import last_place
from kernelsweep.measure.problem_data import float_arrays, plain_arrays

Values = dict[str, np.ndarray]

_PROBES, _PROBES_FOR_FEW_OUTPUTS, _FEW_OUTPUTS = 4, 16, 64
# A probe of one input in this many shows how many inputs an output has, if enough outputs stay as they were.
_SPARSE, _MOST_CHANGED, _OUTPUTS_TO_COUNT = 64, 0.95, 1024
_SINGLE_EPS = float(np.finfo(np.float32).eps)
_MOST_BIAS = 0.01
COARSEST_EPS = 2.0**-7  # bfloat16's. Nothing computes in 8 bits


def elementwise(magnitudes: np.ndarray, eps: float, output_type: np.dtype) -> np.ndarray:
    """A few roundings, or a fast `exp`. Narrow types compute in float32, and round once or twice."""
    allowed = (8 if eps <= _SINGLE_EPS else 2) * eps * magnitudes
    if output_type.itemsize == 1:
        return allowed + last_place(magnitudes, output_type)
    return allowed + float(float_limits(output_type).smallest_subnormal)


def _nudged(inputs: Arrays, step: float, random: np.random.Generator, one_in: int = 1) -> Arrays:
    nudged = {}
    for name, array in float_arrays(inputs).items():
        draws = random.integers(2 * one_in, size=array.shape, dtype=np.uint8)
        factors = np.array([1 - step, 1 + step, *[1] * (2 * one_in - 2)], array.real.dtype)
        nudged[name] = array * factors[draws]
    return inputs | nudged


def _terms(inputs: Arrays, values: np.ndarray, sparse_change: np.ndarray | None) -> float:
    """How many numbers an output adds up, at most."""
    if sparse_change is not None and values.size >= _OUTPUTS_TO_COUNT:
        changed = np.count_nonzero(sparse_change) / values.size
        if 0 < changed < _MOST_CHANGED:
            return max(math.log1p(-changed) / math.log1p(-1 / _SPARSE), 1)
    arrays = plain_arrays(inputs).values()
    return max((max([array.size / values.size, *array.shape]) for array in arrays), default=1)


def _in_float64(array: np.ndarray) -> np.ndarray:
    return array.astype(np.result_type(array, np.float64), copy=False)


def _finite(array: np.ndarray) -> np.ndarray:
    return np.nan_to_num(array, nan=0, posinf=0, neginf=0)


def _own_share(values: np.ndarray, own: np.ndarray, scale: np.ndarray, eps: float) -> float:
    """What the reference's own rounding allows others. It must not let a 16-bit accumulator or TF32 pass."""
    error, most = _finite(np.abs(computable(own) - values)), math.sqrt(eps) / 2
    if eps > _SINGLE_EPS:  # the last rounding is allowed for already
        error, most = error - last_place(np.abs(values), own.dtype) / 2, 2 * eps
    return min(4 * np.divide(error, scale, out=np.zeros(scale.shape), where=scale > 0).max(initial=0), most)


def _tolerance(values: np.ndarray, root: np.ndarray, terms: float, own: np.ndarray, eps: float) -> np.ndarray:
    magnitude, adding_eps = np.abs(values), min(eps, _SINGLE_EPS)
    root = np.maximum(root, np.median(root))  # a few probes can all be small by chance
    scale = np.maximum(magnitude, 1.5 * root)
    random_walk = adding_eps * math.sqrt(terms) * scale
    # Sorted terms make the largest partial sums. That is allowed for as long as a lost term still shows.
    sorted_order = root * min(adding_eps * terms / 2, 1 / math.sqrt(terms) / 16)
    # Terms near the running sum's last place are rounded more often down than up.
    bias = magnitude * min((adding_eps * terms) ** 2 / 16, _MOST_BIAS)
    adding = np.maximum(random_walk, sorted_order) + bias
    return elementwise(scale, eps, own.dtype) + np.maximum(
        adding, scale * _own_share(values, own, scale, eps)
    )


def derive(
    reference: Callable[[Arrays], Values], inputs: Arrays, exact: Values, own: Values, eps: dict[str, float]
) -> Values:
    """Each element's tolerance, for the outputs in `eps`.

    `exact` is what `reference` gives for `inputs`, and `own` what it gives in the problem's own precision.
    """
    precisions = [float(float_limits(each.dtype).eps) for each in float_arrays(inputs).values()]
    step = math.sqrt(max([*precisions, *(float(float_limits(exact[name].dtype).eps) for name in eps)]))
    exact = {name: _in_float64(exact[name]) for name in eps}
    random = np.random.Generator(np.random.PCG64(0))

    def changes(one_in: int = 1) -> Values:
        try:
            found = reference(_nudged(inputs, step, random, one_in)) if precisions else {}
        except Exception:  # it insists on what the nudge has spoiled, such as symmetry
            return {}
        alike = [name for name in eps if name in found and found[name].shape == exact[name].shape]
        return {name: _finite(np.abs(computable(found[name]) - exact[name])) / step for name in alike}

    with np.errstate(all="ignore"):
        has_few = all(exact[name].size <= _FEW_OUTPUTS for name in eps)
        probes = [changes() for _ in range(_PROBES_FOR_FEW_OUTPUTS if has_few else _PROBES)]
        sparse = {} if has_few else changes(_SPARSE)
        tolerances = {}
        for name in eps:
            values, squares = exact[name], [probe[name] ** 2 for probe in probes if name in probe]
            root = np.sqrt(sum(squares) / len(squares)) if squares else np.zeros(values.shape)
            terms = _terms(inputs, values, sparse.get(name))
            tolerances[name] = _tolerance(_finite(values), root, terms, own[name], eps[name])
    return tolerances
