"""An output's reference, as records that the exported program compares its own layout with."""

from typing import Any

import numpy as np

from kernelsweep.backends.native.session import Held
from kernelsweep.measure.check import Expected

# As `Expected` in the host's checks.c.
RECORD = np.dtype([("index", "<u8"), ("value", "<f8"), ("tolerance", "<f8")])


def _records(places: np.ndarray, values: Any, tolerance: Any) -> np.ndarray:
    records = np.empty(places.size, RECORD)
    for field, source in zip(RECORD.names or (), (places, values, tolerance), strict=True):
        flat = (
            source(slice(0, places.size))
            if callable(source)
            else np.broadcast_to(source, places.shape).ravel()
        )
        records[field] = flat
    return records


def _places(held: Held, computed: np.ndarray, shape: Any) -> np.ndarray | None:
    """Where each element of the spec's layout lies in the variant's. None if `unpack` does more than move."""
    places = np.arange(computed.size).reshape(computed.shape)
    if not held.unpack:
        return places.reshape(shape)
    places = np.reshape(held.unpack(places), shape)
    if places.dtype.kind != "i" or not 0 <= places.min() <= places.max() < computed.size:
        return None
    return (
        places if np.array_equal(computed.ravel()[places], np.reshape(held.unpack(computed), shape)) else None
    )


def from_reference(held: Held, computed: np.ndarray, shape: Any, expected: Expected) -> np.ndarray | None:
    """With the spec's tolerances. Where it gives only a part, the rest must be finite, as in a sweep."""
    if (places := _places(held, computed, shape)) is None:
        return None
    places = np.atleast_1d(places)
    given = places if expected.at is None else np.atleast_1d(places[expected.at])
    rest = np.empty(0, int) if expected.at is None else np.setdiff1d(places, given)
    return np.concatenate([_records(given, expected.values, expected.tolerance), _records(rest, 0, np.inf)])


def from_checked_call(computed: np.ndarray) -> np.ndarray:
    """For an output that the spec judges by code, which a C program cannot run: half of the digits."""
    flat = computed.ravel()
    places = np.flatnonzero(np.isfinite(flat))  # the rest is padding
    share = np.sqrt(np.finfo(flat.dtype).eps) if flat.dtype.kind == "f" else 0
    return _records(places, flat[places], share * np.abs(flat[places]).max(initial=0))
