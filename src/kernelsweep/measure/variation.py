"""Other values for inputs that come in only one set, so that a kernel cannot live on a kept answer."""

import math
from collections.abc import Collection

import numpy as np

from kernelsweep.core.dtypes import computable, kind_of
from kernelsweep.measure.arrays import CACHED_CHUNK, by_chunks, chunk_for, in_chunks

NamedArrays = dict[str, np.ndarray]

# A shorter array of whole numbers may hold a shape or options.
_LEAST_DATA, _MOST_ALTERED = 16, 8
_GOLDEN_STEP = (math.sqrt(5) - 1) / 2


def scaled(array: np.ndarray, factor: float) -> np.ndarray:
    """Its order, signs and symmetry stay.

    Large values shrink a little less, or a function that normalises its input would seem to ignore it.
    """
    flat, chunk = np.ravel(array), chunk_for(array, CACHED_CHUNK)

    def magnitudes(values: np.ndarray) -> np.ndarray:
        found = np.abs(computable(values))
        return found if np.isfinite(found.max()) else np.where(np.isfinite(found), found, 0)

    largest = max(in_chunks(lambda part: magnitudes(flat[part]).max(), array.size, chunk), default=0) or 1

    def scale(values: np.ndarray) -> np.ndarray:
        factors = magnitudes(values)
        factors /= largest
        factors *= factor / 16
        factors += factor
        return computable(values) * factors

    return by_chunks(scale, array, dtype=array.dtype)


def _altered(array: np.ndarray, salt: int) -> np.ndarray:
    """A few whole numbers take their neighbour's value. They may be indices, so their range stays.

    A sorted array stays sorted, and a permutation stays one.
    """
    flat = array.flatten()
    edges = np.flatnonzero(flat[2:-1] != flat[1:-2]) + 2  # the ends may be bounds
    random = np.random.Generator(np.random.PCG64(salt))
    places = random.choice(edges, min(edges.size // 4 + 1, edges.size, _MOST_ALTERED), replace=False)
    is_permutation = int(flat.max()) - int(flat.min()) == flat.size - 1 == np.unique(flat).size - 1
    is_sorted = (flat[:-1] <= flat[1:]).all()
    for place in places:
        if is_permutation and not is_sorted:
            flat[[place - 1, place]] = flat[[place, place - 1]]
        else:
            flat[place] = flat[place - 1]
    return flat.reshape(array.shape)


def varied(arrays: NamedArrays, outputs: Collection[str], salt: int) -> NamedArrays:
    """Those that get other values, which differ for each salt from 1 up.

    Floats are about halved. Whole numbers change only if the result may depend on nothing else.
    """
    factor = 0.5 - (salt - 1) * _GOLDEN_STEP % 1 / 8
    floats = {name: scaled(array, factor) for name, array in arrays.items() if kind_of(array.dtype) in "fc"}
    if any(name not in outputs and array.any() for name, array in floats.items()):
        return floats
    whole = [
        name
        for name, array in arrays.items()
        if array.dtype.kind in "iub" and array.size >= _LEAST_DATA and array.min() != array.max()
    ]
    if not whole:
        return floats
    chosen = max(whole, key=lambda name: (name not in outputs, arrays[name].size))
    return floats | {chosen: _altered(arrays[chosen], salt)}
