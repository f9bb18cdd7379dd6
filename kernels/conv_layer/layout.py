"""The layout that the GPU's variants share."""

from typing import Any

from kernelsweep.backends.session import Session

from .._layout.padding import padded_to, rounded_up


def aligned_channels(run: Session, name: str) -> Any:
    """The spec's array, with channels of zeros up to a multiple of 8, as tensor cores need."""
    batch, channels, side = run.problem.params["shape"]
    aligned = rounded_up(channels, 8)
    if name == "weights":
        return run.array(name, **padded_to((channels, 3, 3, channels), (aligned, 3, 3, aligned)))
    return run.array(name, **padded_to((batch, side, side, channels), (batch, side, side, aligned)))
