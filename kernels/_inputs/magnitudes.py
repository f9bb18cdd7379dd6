"""Inputs of both signs that stay clear of zero, and the magnitude from which a tolerance follows."""

import numpy as np

from kernelsweep.plugin import Problem, in_chunks, uniform


def either_sign(problem: Problem, shape: int | tuple[int, ...], least: float, *, seed: int) -> np.ndarray:
    """Magnitudes from `least` to twice that, so that every dropped term shows."""
    values = uniform(shape, -least, least, problem.dtype, seed=seed)
    flat = values.reshape(-1)

    def widen(part: slice) -> None:
        flat[part] += np.copysign(least, flat[part])

    in_chunks(widen, flat.size)
    return values


def largest_magnitude(values: np.ndarray) -> float:
    flat = values.reshape(-1)
    return float(max(in_chunks(lambda part: np.abs(flat[part]).max(), flat.size)))
