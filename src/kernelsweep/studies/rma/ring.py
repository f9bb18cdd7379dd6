"""A cell's ring: how long it is, and where it lies in a PE's memory.

With X bytes in a transfer and N cores, each core uses a span of L bytes. L is what all rounds need, but at
most `segment_kb`, in multiples of X. In round i, core j moves X bytes at the offset (i X + j L) mod (N L).
"""

import ctypes
from dataclasses import dataclass
from typing import NotRequired, TypedDict

from kernelsweep.core.cell import Cell

# Lies before and after the segments, so that a stray write is seen.
GUARD_BYTES = 4096


class RmaOptions(TypedDict):
    details: dict[str, int]  # the device's cores and cache
    hosts: NotRequired[list[str]]


class Rounds(ctypes.Structure):
    """`struct Rounds` of native/ring.h."""

    _fields_ = tuple(
        (name, ctypes.c_uint64)
        for name in (
            "target",
            "source",
            "step_bytes",
            "moved_bytes",
            "span_bytes",
            "cores",
            "warmup",
            "loops",
        )
    )


@dataclass(frozen=True, kw_only=True)
class Transfer:
    """`size` is the model's X, `cores` its N and `span_bytes` its L."""

    operation: str
    size: int
    cores: int
    segment_kb: int
    warmup_loops: int
    loops: int
    link: str = ""

    @staticmethod
    def of(cell: Cell) -> "Transfer":
        params = {key: cell.params[key] for key in ("segment_kb", "warmup_loops", "loops", "link")}
        return Transfer(operation=cell.case, size=cell.size, cores=cell.cores or 1, **params)

    @property
    def rounds_per_lap(self) -> int:
        return max(1, min((self.segment_kb << 10) // self.size, self.warmup_loops + self.loops))

    @property
    def span_bytes(self) -> int:
        return self.rounds_per_lap * self.size

    @property
    def ring_bytes(self) -> int:
        return self.cores * self.span_bytes

    @property
    def memory_bytes(self) -> int:
        """One PE's symmetric memory."""
        return self.piece_bytes(1)

    def piece_bytes(self, pieces: int) -> int:
        return self.cores // pieces * (self.segment_kb << 10) + 2 * GUARD_BYTES

    @property
    def moved_bytes(self) -> int:
        return 0 if self.operation == "none" else self.size

    @property
    def receiver(self) -> int:
        return 0 if self.operation == "get" else 1

    @property
    def copies_on_device(self) -> int:
        """How many of the two PEs keep their memory on PE 0's device."""
        return 1 if self.link in ("two GPUs", "two hosts") else 2

    def rounds(self, addresses: tuple[int, int], warmup: int, loops: int) -> Rounds:
        """`addresses` are where PE 0 sees its own memory and PE 1's."""
        target, source = (addresses[pe] + GUARD_BYTES for pe in (self.receiver, 1 - self.receiver))
        return Rounds(target, source, self.size, self.moved_bytes, self.span_bytes, self.cores, warmup, loops)
