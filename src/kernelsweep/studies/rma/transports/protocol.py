"""What the PEs do on every transport: a checked lap, then the timed rounds, which are checked too."""

import ctypes
import statistics
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.text import plural
from kernelsweep.studies.rma.ring import GUARD_BYTES, RmaOptions, Rounds, Transfer
from kernelsweep.studies.rma.transports.build import Built

Report = dict[str, Any]


class Image(ctypes.Structure):
    """`struct Image` of native/pattern.h: poison, but for the pattern from `begin` to `end`."""

    _fields_ = tuple((name, ctypes.c_uint64) for name in ("address", "length", "seed", "begin", "end"))


class Difference(ctypes.Structure):
    """`struct Difference` of native/pattern.h."""

    _fields_ = (("wrong_bytes", ctypes.c_uint64), ("first_offset", ctypes.c_uint64))

    @staticmethod
    def none() -> "Difference":
        return Difference(0, 2**64 - 1)


class Endpoint(ABC):
    """One process's side of a transport. A plain copy has one process, which holds both memories."""

    held: tuple[int, ...]  # the PEs whose memory this process owns
    addresses: tuple[int, int]  # where it sees PE 0's memory and PE 1's

    def pieces(self, pe: int) -> list[int]:
        """Where a held memory starts. It may come in equal pieces, each with guards of its own."""
        return [self.addresses[pe]]

    @abstractmethod
    def write(self, image: Image) -> None: ...

    @abstractmethod
    def compare(self, image: Image) -> Difference: ...

    @abstractmethod
    def barrier(self) -> None:
        """Meet the other PE on the host."""

    @abstractmethod
    def run(self, rounds: Rounds) -> Iterator[list[float]]:
        """Run all rounds to their end. Gives the seconds of the counted ones, core by core."""


def summarise(cores: Iterator[list[float]]) -> Report:
    means, longest, slowest = [], 0.0, [0.0]
    for rounds in cores:
        means.append(statistics.fmean(rounds))
        longest = max(longest, *rounds)
        if means[-1] == max(means):
            slowest = rounds
    return {"core_means_s": means, "longest_round_s": longest, "samples_s": slowest}


def _images(
    endpoint: Endpoint, transfer: Transfer, seed: int, *, delivered: bool
) -> Iterator[tuple[int, int, Image]]:
    """What each piece of this process's memory should hold, with its PE and its offset in the ring."""
    for pe in endpoint.held:
        pieces = endpoint.pieces(pe)
        length, share = transfer.piece_bytes(len(pieces)), transfer.ring_bytes // len(pieces)
        if pe != transfer.receiver:
            extent = (0, length)  # so that a copy which overshoots carries no poison
        else:
            extent = (GUARD_BYTES, GUARD_BYTES + (share if delivered and transfer.moved_bytes else 0))
        for index, address in enumerate(pieces):
            yield pe, index * share, Image(address, length, seed * len(pieces) + index, *extent)


def take_part(endpoint: Endpoint, transfer: Transfer) -> Report:
    """Both PEs call this. Each reports its first fault, if any, and PE 0 the times too."""
    # Once the ring wraps, a later round hides a lost one. The single lap writes each byte exactly once.
    passes = {
        "single lap": (0, transfer.rounds_per_lap),
        "timed rounds": (transfer.warmup_loops, transfer.loops),
    }
    report: Report = {}
    for number, (name, (warmup, loops)) in enumerate(passes.items()):
        for _, _, image in _images(endpoint, transfer, number, delivered=False):
            endpoint.write(image)
        endpoint.barrier()
        if 0 in endpoint.held:
            report |= summarise(endpoint.run(transfer.rounds(endpoint.addresses, warmup, loops)))
        endpoint.barrier()
        found = [
            (pe, start + difference.first_offset - GUARD_BYTES, difference.wrong_bytes)
            for pe, start, image in _images(endpoint, transfer, number, delivered=True)
            if (difference := endpoint.compare(image)).wrong_bytes
        ]
        if found:
            pe, offset, _ = found[0]
            report.setdefault("fault", [number, name, pe, offset, sum(count for _, _, count in found)])
    endpoint.barrier()  # nobody's memory goes away while the other still works
    return report


def outcome_of(
    job: Job[RmaOptions], reports: Sequence[Report], built: Built, timer: str, cache_bytes: int
) -> Outcome:
    """`reports` start with PE 0's. `cache_bytes` is the cache that its cores can use."""
    transfer = Transfer.of(job.cell)
    outcome = Outcome(timer=timer, compile_s=built.seconds, error=0, provenance=dict(built.provenance))
    if faults := [report["fault"] for report in reports if "fault" in report]:
        _, name, pe, offset, wrong_bytes = min(faults)
        outcome.status, outcome.error = "wrong", wrong_bytes
        outcome.reason = (
            f"after the {name}, PE {pe} found {plural(wrong_bytes, 'wrong byte')}, "
            f"the first at offset {offset:,} of a {transfer.ring_bytes:,}-byte ring"
        )
        return outcome
    outcome.samples_s = reports[0]["samples_s"]
    outcome.bytes = transfer.moved_bytes * transfer.cores
    if transfer.moved_bytes:
        outcome.in_cache = transfer.copies_on_device * transfer.ring_bytes <= cache_bytes
    outcome.details = {key: reports[0][key] for key in ("core_means_s", "longest_round_s")}
    outcome.details |= {"ring_bytes": transfer.ring_bytes, "verified_by": transfer.receiver}
    outcome.details |= job.options["details"]
    return outcome
