"""Which of a plan's shards exist and can be trusted, and why the others must be measured."""

import shutil
import statistics
import time
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from kernelsweep.core.files import RESULTS
from kernelsweep.core.text import duration, plural
from kernelsweep.planning.cache import ShardIndex
from kernelsweep.shard import DamagedShard

_GUESSED_SECONDS = 2.0
_JOB_OVERHEAD_S = 0.15

NEW = "new"
CHANGED = "whose sources, settings, device or versions changed"
RETRY = "that failed, lacked memory or were disturbed last time"
DAMAGED = "whose shard is damaged"
FORCED = "that Snakemake is to run again"


class Inventory:
    """After a `survey`, a shard is in `contents` if it can be used, and else in `todo` with the reason."""

    def __init__(self) -> None:
        self._index = ShardIndex()
        self.held = self._index.held
        self.contents: dict[str, str] = {}
        self.todo: dict[str, str] = {}
        self._stems: dict[Path, set[str]] = {}

    def _has_other_digest(self, path: Path) -> bool:
        if path.parent not in self._stems:
            self._stems[path.parent] = {
                other.name.rpartition("-")[0] for other in path.parent.glob("*.parquet")
            }
        return path.name.rpartition("-")[0] in self._stems[path.parent]

    def _why_measure(self, shard: str) -> str:
        try:
            return "" if self._index.look(shard).is_final else RETRY
        except FileNotFoundError:
            return CHANGED if self._has_other_digest(RESULTS / shard) else NEW
        except DamagedShard:
            return DAMAGED

    def survey(self, shards: Iterable[str]) -> None:
        for shard in shards:
            if why := self._why_measure(shard):
                self.todo[shard] = why
            else:
                self.contents[shard] = self.held[shard].content
        self._index.save()

    def _seconds(self, shards: Iterable[str]) -> float:
        def family(shard: str) -> str:
            return shard.rpartition("/")[0]

        past: dict[str, list[float]] = {}
        for shard, held in self.held.items():
            if held.wall_s:
                past.setdefault(family(shard), []).append(held.wall_s)
        usual = {name: statistics.fmean(times) for name, times in past.items()}
        return sum(usual.get(family(shard), _GUESSED_SECONDS) + _JOB_OVERHEAD_S for shard in shards)

    def forecast(self, cells: Collection[str], searches: Collection[str], cached: int, skipped: int) -> str:
        """How many cells would be measured, why, and roughly for how long."""
        rest = f"{cached:,} cached, {skipped:,} skipped on this machine"
        if not (cells or searches):
            return f"0 cells to measure; {rest}"
        reasons = Counter(self.todo.get(shard, FORCED) for shard in cells)
        counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
        why = f" ({counts})" if cells else ""
        noun = "search" if len(searches) == 1 else "searches"
        extra = f" and {len(searches):,} parameter {noun}" if searches else ""
        how_long = duration(round(self._seconds([*cells, *searches])) or 1)
        return f"{plural(len(cells), 'cell')} to measure{why}{extra}, roughly {how_long}; {rest}"


def set_aside(path: Path) -> Path:
    target = RESULTS / "set-aside" / f"{path.name}.{time.time_ns()}"
    target.parent.mkdir(exist_ok=True)
    # A copy: Snakemake has seen the shard by now, and must find it in order to replace it.
    return shutil.copyfile(path, target)
