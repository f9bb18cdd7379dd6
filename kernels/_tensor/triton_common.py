"""What the Triton kernels for tensor cores share."""

from collections.abc import Sequence
from typing import TypeVar

import triton
import triton.language as tl

from kernelsweep.backends.triton import TritonSession
from kernelsweep.plugin import Skip

from .tiles import Gpu

Plan = TypeVar("Plan")


def gpu_of(run: TritonSession) -> Gpu:
    if run.job.details["major"] < 8:
        raise Skip("Triton uses tensor cores from compute capability 8.0 on")
    return Gpu(run.multiprocessors, run.shared_bytes)


def at_rank(plans: Sequence[Plan], rank: int) -> Plan:
    if rank >= len(plans):
        raise Skip(f"this shape has only {len(plans)} tilings")
    return plans[rank]


@triton.jit
def in_bands(number: tl.tensor, down: tl.tensor, across: tl.tensor, band: tl.tensor) -> tl.tuple:
    """The row and column of a tile. Tiles go down a band before they go across, so neighbours share L2."""
    first, place = number // (band * across) * band, number % (band * across)
    height = tl.minimum(down - first, band)
    return first + place % height, place // height
