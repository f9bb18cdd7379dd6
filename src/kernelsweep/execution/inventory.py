"""Which of a plan's shards exist and can be trusted, and why the others must be measured."""

import json
import statistics
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from kernelsweep.cell import Job
from kernelsweep.files import CACHE, RESULTS, file_digest, read_cache, write_atomically
from kernelsweep.shard import SCHEMA_VERSION, DamagedShard, Shard, read_shard
from kernelsweep.text import duration, plural

_INDEX = CACHE / f"shards-{SCHEMA_VERSION}.json"
_GUESSED_SECONDS = 2.0
_JOB_OVERHEAD_S = 0.15

NEW = "new"
CHANGED = "whose sources, settings, device or versions changed"
RETRY = "that failed, were wrong or lacked memory last time"
DAMAGED = "whose shard is damaged"


class Inventory:
    """Parsing parquet is slow, so an index remembers what each file held, by a digest of its bytes."""

    def __init__(self) -> None:
        self._index = read_cache(_INDEX)
        self._stems: dict[Path, set[str]] = {}
        self.todo: dict[str, str] = {}

    def remember(self, shard: Shard, content_digest: str) -> None:
        again = shard["status"] in ("wrong", "failed") or shard["retry"]
        self._index[shard["shard"]] = [content_digest, again, round(shard["wall_s"], 2)]

    def save(self) -> None:
        write_atomically(_INDEX, json.dumps(self._index))

    def _has_other_digest(self, path: Path) -> bool:
        if path.parent not in self._stems:
            self._stems[path.parent] = {
                other.name.rpartition("-")[0] for other in path.parent.glob("*.parquet")
            }
        return path.name.rpartition("-")[0] in self._stems[path.parent]

    def why_measure(self, shard: str) -> str:
        """Empty for a shard that can be used as it is."""
        path = RESULTS / shard
        try:
            content_digest = file_digest(path)
            if self._index.get(shard, [None])[0] != content_digest:
                self.remember(read_shard(path), content_digest)
        except FileNotFoundError:
            return CHANGED if self._has_other_digest(path) else NEW
        except DamagedShard:
            return DAMAGED
        return RETRY if self._index[shard][1] else ""

    def survey(self, jobs: Iterable[Job]) -> None:
        self.todo |= {job.shard: why for job in jobs if (why := self.why_measure(job.shard))}

    def clear_the_way(self) -> list[Path]:
        """Remove the shards to retry and set the damaged ones aside. Returns where those went."""
        moved = []
        for shard, why in self.todo.items():
            if why == RETRY:
                (RESULTS / shard).unlink()
            elif why == DAMAGED:
                moved.append(set_aside(RESULTS / shard))
        return moved

    def forecast(self, jobs: list[Job]) -> str:
        """How many cells would be measured, why, and roughly for how long."""

        def family(shard: str) -> str:
            return shard.rpartition("/")[0]

        past: dict[str, list[float]] = {}
        for shard, (_, _, wall_s) in self._index.items():
            if wall_s:
                past.setdefault(family(shard), []).append(wall_s)
        usual = {name: statistics.fmean(times) for name, times in past.items()}
        seconds = sum(usual.get(family(shard), _GUESSED_SECONDS) + _JOB_OVERHEAD_S for shard in self.todo)
        reasons = Counter(self.todo[job.shard] for job in jobs if job.shard in self.todo)
        skipped = sum(bool(job.skip) for job in jobs)
        rest = f"{len(jobs) - skipped - reasons.total():,} cached, {skipped:,} skipped on this machine"
        if not self.todo:
            return f"0 cells to measure; {rest}"
        why = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
        searches = len(self.todo) - reasons.total()
        extra = f" and {searches:,} parameter search{'es' * (searches > 1)}" if searches else ""
        how_long = duration(round(seconds) or 1)
        return f"{plural(reasons.total(), 'cell')} to measure ({why}){extra}, roughly {how_long}; {rest}"


def set_aside(path: Path) -> Path:
    target = RESULTS / "set-aside" / f"{path.name}.{time.time_ns()}"
    target.parent.mkdir(exist_ok=True)
    return path.rename(target)
