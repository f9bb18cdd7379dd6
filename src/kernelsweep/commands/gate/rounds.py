"""Adds rounds, each with a pair of processes for every open cell, until all are decided or time is up."""

import math
import random
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from kernelsweep.analysis.statistics.ratio import Ratio
from kernelsweep.analysis.statistics.sequential import estimate, last_look, planned_looks
from kernelsweep.commands.compare.ratios import verdict
from kernelsweep.shard import Shard

Measure = Callable[[int], Shard]
"""Measures one revision's cell once, as the repeat of that number."""

_MOST_ROUNDS = 2000  # a look takes memory by the square of the pairs


@dataclass
class Duel:
    """One cell. `sides` and `shards` go by "a" and "b"; a revision that lacks the cell is left out."""

    sides: Mapping[str, Measure]
    shards: dict[str, list[Shard]] = field(default_factory=dict)
    logs: list[float] = field(default_factory=list)
    found: Ratio | None = None
    is_open: bool = True

    def add_pair(self, chance: random.Random) -> None:
        times = {}
        for side in chance.sample(list(self.sides), len(self.sides)):
            shard = self.sides[side](len(self.logs))
            self.shards.setdefault(side, []).append(shard)
            if shard["status"] == "ok" and shard["samples_s"]:
                times[side] = statistics.median(shard["samples_s"])
        self.is_open = len(times) == 2 and all(times.values())
        if self.is_open:
            self.logs.append(math.log(times["b"] / times["a"]))


def _is_decided(found: Ratio, tolerance_pct: float, limit_pct: float) -> bool:
    """A slower cell stays open while it would pass the gate on its ratio, but not on its interval."""
    said = verdict(found, tolerance_pct)
    return said != "inconclusive" and not (
        said == "slower" and found.value <= 1 + limit_pct / 100 < found.high
    )


def run_rounds(
    duels: Sequence[Duel],
    tolerance_pct: float,
    limit_pct: float,
    has_time: Callable[[], bool],
    chance: random.Random,
    report: Callable[[int, int], None] = lambda rounds, still_open: None,
) -> None:
    """The first round runs whatever it takes, so that no broken cell is missed."""
    for duel in duels:
        duel.add_pair(chance)
    cells, rounds = sum(duel.is_open for duel in duels), 1
    report(rounds, cells)
    looks = planned_looks(max(cells, 1))
    look_at, outside = next(looks)
    while (waiting := [duel for duel in duels if duel.is_open]) and rounds < _MOST_ROUNDS and has_time():
        rounds += 1
        for duel in (duel for duel in waiting if has_time()):
            duel.add_pair(chance)
            if duel.is_open and len(duel.logs) == look_at:
                duel.found = estimate(duel.logs, outside)
                duel.is_open = not _is_decided(duel.found, tolerance_pct, limit_pct)
        if rounds == look_at:
            report(rounds, sum(duel.is_open for duel in duels))
            look_at, outside = next(looks)
    for duel in (duel for duel in duels if duel.is_open):
        duel.found = estimate(duel.logs, last_look(cells))
