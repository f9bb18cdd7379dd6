"""Numbers that their own float type adds exactly in any order, and that no narrower type holds."""

import numpy as np

from kernelsweep.plugin import Problem, in_chunks, uniform

_WIDE_EVERY = 16381


def summands(problem: Problem, count: int, *, seed: int) -> np.ndarray:
    """Odd numbers, so that none is lost unseen. Partial sums wander to about 44 sqrt(n), far below 2^24.

    Most lie from -63 to 63. A few take 12 bits, and rounding them to bfloat16 or float16 takes 1 from
    each, so those errors cannot cancel. In float64 each also has a positive fraction that float32 drops.
    Further inputs are scaled by a power of two, which keeps sums exact but leaves no whole number.
    """
    scale = -1 / 64 if problem.seed else 1
    values = uniform(count, -32, 32, problem.dtype, seed=seed)

    def fill(part: slice) -> None:
        odd = 2 * np.floor(values[part]) + 1
        wide = odd[::_WIDE_EVERY]
        wide[:] = 16 * (wide + np.copysign(192, wide)) + 1
        values[part] = scale * (odd + np.abs(odd) * 2.0**-28 if problem.width == 64 else odd)

    in_chunks(fill, count)
    return values
