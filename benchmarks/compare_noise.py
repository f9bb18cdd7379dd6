"""Checks `kernelsweep compare` against a run with repeats, in which every difference is noise.

Usage: python benchmarks/compare_noise.py [RUN] [--trials N]    (measures nothing; a few minutes)

Each repeat is compared with each other one: whole, and as random choices of cells, with witnesses and as if
every cell's code had changed. At most 5% of the comparisons may flag any cell. It also reports how often a
cell made 1.5x slower would be found. Exits with 1 where the target is missed.
"""

import argparse
import itertools
import random
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics.between_runs import FALSE_ALARM
from kernelsweep.commands.compare.ratios import JUDGED, compare
from kernelsweep.outputs.archive import open_run
from kernelsweep.shard import Shard

PUBLISHED = Path(__file__).resolve().parents[1] / "results" / "published" / "epyc"
TOLERANCE_PCT, PLANTED, CHOSEN = 5.0, 1.5, (4, 12, 48)


def compared(run: Results, a: list[Shard], b: list[Shard], changed: bool = False) -> pd.DataFrame:
    sides = [Results(run.manifest, run.root) for _ in "ab"]
    code = {"measuring_code": "other"} if changed else {}
    sides[0].shards = a
    sides[1].shards = [
        shard | {"provenance": shard["provenance"] | code, "checksum": f"{shard['checksum']} in B"}
        for shard in b
    ]
    return compare(sides[0], sides[1], TOLERANCE_PCT).with_verdict(*JUDGED)


def report(title: str, comparisons: list[pd.DataFrame]) -> list[bool]:
    flagged = [bool(cells["verdict"].isin(["slower", "faster"]).any()) for cells in comparisons]
    cells = pd.concat(comparisons)
    found = (PLANTED * cells["ci_low"] > 1).mean()
    print(
        f"{title}: {sum(flagged)} of {len(flagged)} flag a cell; the median interval reaches "
        f"{(cells['ci_high'] / cells['ratio']).median():.2f}x; {PLANTED}x is found in {found:.0%} of cells",
        flush=True,
    )
    return flagged


def false_alarms(run: Results, trials: int) -> Iterator[bool]:
    chance, cells = random.Random(0), list(run.cells.query("status == 'ok' and repeats > 1")["shards"])
    if len(cells) < max(CHOSEN):
        sys.exit(f"the run needs {max(CHOSEN)} cells with repeats, and has {len(cells)}")
    repeats = min(map(len, cells))
    pairs = list(itertools.combinations(range(repeats), 2))

    def one_against_one(some: list[list[Shard]], pair: tuple[int, int], changed: bool) -> pd.DataFrame:
        return compared(run, [cell[pair[0]] for cell in some], [cell[pair[1]] for cell in some], changed)

    yield from report("all cells", [one_against_one(cells, pair, False) for pair in pairs])
    for count, changed in itertools.product(CHOSEN, (False, True)):
        found = [
            one_against_one(chance.sample(cells, count), chance.choice(pairs), changed) for _ in range(trials)
        ]
        yield from report(f"{count} cells{', no witness' * changed}", found)
    # Both sides draw from the same few processes, so this understates the noise and counts for no target.
    found = []
    for some in (chance.sample(cells, CHOSEN[1]) for _ in range(trials)):
        a, b = ([shard for cell in some for shard in chance.choices(cell, k=repeats)] for _ in "ab")
        found.append(compared(run, a, b))
    report(f"{CHOSEN[1]} cells, {repeats} resampled repeats a side", found)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", type=Path, nargs="?", default=PUBLISHED)
    parser.add_argument("--trials", type=int, default=40)
    options = parser.parse_args()
    with open_run(options.run) as run:
        flagged = list(false_alarms(run, options.trials))
    met = sum(flagged) <= FALSE_ALARM * len(flagged)
    print(f"{'met' if met else 'MISSED'}: {sum(flagged)} of {len(flagged)} comparisons flag a cell")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
