"""Which of a plan's shards exist and can be trusted, and why the others must be measured."""

import shutil
import statistics
import time
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from kernelsweep.core.files import NOTES, RESULTS, file_digest, keep_note, read_cache
from kernelsweep.core.text import duration, plural
from kernelsweep.shard import SCHEMA_VERSION, DamagedShard, read_shard

_INDEX = NOTES / f"shards-{SCHEMA_VERSION}.json"
_GUESSED_SECONDS = 2.0
_JOB_OVERHEAD_S = 0.15

NEW = "new"
CHANGED = "whose sources, settings, device or versions changed"
RETRY = "that failed or lacked memory last time"
DAMAGED = "whose shard is damaged"
FORCED = "that Snakemake is to run again"


class Held(NamedTuple):
    """What a shard's file holds. `content` is the digest of its bytes."""

    content: str
    status: str
    reason: str
    retry: bool
    wall_s: float


class Inventory:
    """Parsing parquet is slow, so an index remembers what each file held.

    After a `survey`, a shard is in `contents` if it can be used as it is, and else in `todo` with the reason.
    """

    def __init__(self) -> None:
        self.held = {shard: Held(*fields) for shard, fields in read_cache(_INDEX).items()}
        self.contents: dict[str, str] = {}
        self.todo: dict[str, str] = {}
        self._stems: dict[Path, set[str]] = {}
        self._has_news = False

    def _has_other_digest(self, path: Path) -> bool:
        if path.parent not in self._stems:
            self._stems[path.parent] = {
                other.name.rpartition("-")[0] for other in path.parent.glob("*.parquet")
            }
        return path.name.rpartition("-")[0] in self._stems[path.parent]

    def _why_measure(self, shard: str) -> str:
        path = RESULTS / shard
        try:
            content = file_digest(path)
            if shard not in self.held or self.held[shard].content != content:
                row, self._has_news = read_shard(path), True
                self.held[shard] = Held(
                    content, row["status"], row["reason"], row["retry"], round(row["wall_s"], 2)
                )
        except FileNotFoundError:
            return CHANGED if self._has_other_digest(path) else NEW
        except DamagedShard:
            return DAMAGED
        # A racy kernel that was tried until it passed would leave no trace, so `wrong` stays.
        return RETRY if self.held[shard].status == "failed" or self.held[shard].retry else ""

    def survey(self, shards: Iterable[str]) -> None:
        for shard in shards:
            if why := self._why_measure(shard):
                self.todo[shard] = why
            else:
                self.contents[shard] = self.held[shard].content
        if self._has_news:
            keep_note(_INDEX, self.held)
            self._has_news = False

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
        why = f" ({', '.join(f'{count:,} {reason}' for reason, count in reasons.most_common())})" * bool(
            cells
        )
        extra = f" and {len(searches):,} parameter search{'es' * (len(searches) > 1)}" if searches else ""
        how_long = duration(round(self._seconds([*cells, *searches])) or 1)
        return f"{plural(len(cells), 'cell')} to measure{why}{extra}, roughly {how_long}; {rest}"


def set_aside(path: Path) -> Path:
    target = RESULTS / "set-aside" / f"{path.name}.{time.time_ns()}"
    target.parent.mkdir(exist_ok=True)
    # A copy: Snakemake has seen the shard by now, and must find it in order to replace it.
    return shutil.copyfile(path, target)
