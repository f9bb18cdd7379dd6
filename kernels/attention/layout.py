"""The layout that the fused kernels share."""

from typing import Any

from kernelsweep.backends.session import Session

from .._layout.padding import padded_to, rounded_up


def aligned_heads(run: Session, name: str) -> Any:
    """The spec's array, with zeros that bring a head's vectors to a multiple of 16 bytes."""
    *outer, dim = shape = run.problem.params["shape"]
    return run.array(name, **padded_to(shape, (*outer, rounded_up(dim, 8))))
