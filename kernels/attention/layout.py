"""The layout and the order of work that the fused kernels share."""

import math
from typing import Any

from kernelsweep.backends.session import Session

from .._layout.padding import padded_to, rounded_up


def aligned_heads(run: Session, name: str) -> Any:
    """The spec's array, with zeros that bring a head's vectors to a multiple of 16 bytes."""
    *outer, dim = shape = run.problem.params["shape"]
    return run.array(name, **padded_to(shape, (*outer, rounded_up(dim, 8))))


def by_head(run: Session) -> list[Any]:
    """q, k, v and the output, with the batch and the heads as one axis."""
    return [aligned_heads(run, name).flatten(0, 1) for name in ("q", "k", "v", "out")]


def heads_in_band(run: Session) -> int:
    """Causal tiles run from the longest down, across as many heads as have their keys and values in L2."""
    *_, length, dim = run.problem.params["shape"]
    if run.problem.case != "causal":
        return 1
    return max(run.cache_bytes // 3 // (2 * length * dim * run.problem.itemsize), 1)


def scale_in_base_2(run: Session) -> float:
    return math.log2(math.e) / math.sqrt(run.problem.params["shape"][-1])
