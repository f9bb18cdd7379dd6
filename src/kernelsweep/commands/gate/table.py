"""The gate's result, in the form of a comparison."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from kernelsweep.analysis.cells import cell_frame
from kernelsweep.commands.compare.ratios import Comparison, claim, in_order, tabulate, verdict
from kernelsweep.commands.gate.rounds import Duel
from kernelsweep.core.text import plural

# A cell whose interval would not even have shown this factor of slowdown was not gated.
_LARGEST_UNSEEN_FACTOR = 2


def _status(duel: Duel, side: str) -> str:
    return duel.shards[side][-1]["status"] if side in duel.shards else "absent"


def _algorithm(duel: Duel) -> str:
    return next((shards[-1]["algorithm"] for shards in duel.shards.values()), "")


def _lacks_comparison(statuses: set[tuple[str, str]]) -> bool:
    """Whether some of these cells are gone in B, and none has a time in both revisions."""
    return ("ok", "absent") in statuses and ("ok", "ok") not in statuses


def unjudged(duels: Sequence[Duel], tolerance_pct: float) -> dict[str, int]:
    """The changed cells that could not have failed the gate, counted by cause."""
    causes: Counter[str] = Counter()
    statuses: dict[str, set[tuple[str, str]]] = {}
    for duel in duels:
        statuses.setdefault(_algorithm(duel), set()).add((_status(duel, "a"), _status(duel, "b")))
    everywhere = set().union(*statuses.values())
    for duel in duels:
        a, b, found = _status(duel, "a"), _status(duel, "b"), duel.found
        if (a, b) == ("ok", "ok"):
            if not found:
                causes["gave no time"] += 1
            elif (
                found.value > _LARGEST_UNSEEN_FACTOR * found.low
                and verdict(found, tolerance_pct) == "inconclusive"
            ):
                causes["had too few pairs when time was up; raise --time-limit, or select fewer cells"] += 1
        elif b in ("wrong", "failed") and a not in ("ok", "absent"):
            causes["did not work in either revision; --build can add files that git does not track"] += 1
        elif (a, b) == ("ok", "skipped"):
            causes["ran in A, but not in B"] += 1
        elif b == "skipped" and all(pair[1] != "ok" for pair in everywhere):
            causes["changed, but cannot run on this machine; select the back ends that can"] += 1
        elif (a, b) == ("absent", "ok") and any(
            map(_lacks_comparison, (statuses[_algorithm(duel)], everywhere))
        ):
            causes[
                "took the place of others, so no time was compared; keep names and sizes as they were"
            ] += 1
    return dict(causes)


def comparison(duels: Sequence[Duel], tolerance_pct: float) -> Comparison:
    def rows(side: str) -> list[Any]:
        shards = [shard for duel in duels for shard in duel.shards.get(side, [])]
        cells = cell_frame(shards).itertuples() if shards else iter(())
        return [next(cells) if side in duel.shards else None for duel in duels]

    pairs = list(zip(rows("a"), rows("b"), strict=True))
    by_shard = {b.shard: duel for (_, b), duel in zip(pairs, duels, strict=True) if b is not None}

    def evidence(a: Any, b: Any, _: object) -> dict[str, Any]:
        duel = by_shard[b.shard]
        if duel.found is None:
            return {"verdict": "inconclusive", "note": "a process gave no time"}
        found = duel.found
        return {"ratio": found.value, "ci_low": found.low, "ci_high": found.high} | {
            "verdict": verdict(found, tolerance_pct),
            "note": plural(len(duel.logs), "pair") + (", until time was up" if duel.is_open else ""),
            "interval": claim(sum(bool(each.logs) for each in duels)),
        }

    cells, provenance = tabulate(pairs, evidence)
    return Comparison(in_order(cells), provenance)
