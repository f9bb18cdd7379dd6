"""The gate's result, in the form of a comparison."""

from collections.abc import Sequence
from typing import Any

from kernelsweep.analysis.cells import cell_frame
from kernelsweep.commands.compare.ratios import Comparison, claim, in_order, tabulate
from kernelsweep.commands.compare.verdicts import verdict
from kernelsweep.commands.gate.rounds import Duel
from kernelsweep.core.text import plural


def comparison(duels: Sequence[Duel], tolerance_pct: float) -> Comparison:
    def rows(side: str) -> list[Any]:
        cells = cell_frame([shard for duel in duels for shard in duel.shards.get(side, [])]).itertuples()
        return [next(cells) if side in duel.shards else None for duel in duels]

    pairs = list(zip(rows("a"), rows("b"), strict=True))
    by_shard = {b.shard: duel for (_, b), duel in zip(pairs, duels, strict=True) if b is not None}

    def evidence(a: Any, b: Any, _: object) -> dict[str, Any]:
        duel = by_shard[b.shard]
        if duel.found is None:
            return {"verdict": "inconclusive", "note": "a process gave no time"}
        found = duel.found
        return {"ratio": found.value, "ci_low": found.low, "ci_high": found.high} | {
            "verdict": verdict(found.value, found.low, found.high, tolerance_pct),
            "note": plural(len(duel.logs), "pair") + ", until time was up" * duel.is_open,
            "interval": claim(sum(bool(each.logs) for each in duels)),
        }

    cells, provenance = tabulate(pairs, evidence)
    return Comparison(in_order(cells), provenance)
