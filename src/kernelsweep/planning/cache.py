"""Finds the shard that still holds for a job. As in ccache, a key leads to results, and each lists its reads.

A shard is never replaced because what it read has changed. The new result gets the next name, so earlier
runs keep theirs, and an edit that is undone finds the old one again.
"""

import os
import re
from collections.abc import Container
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from kernelsweep.core.cell import Job
from kernelsweep.core.digests import signature
from kernelsweep.core.files import NOTES, RESULTS, digest, file_digest, keep_note, read_cache
from kernelsweep.core.local_names import local_names
from kernelsweep.core.text import slug
from kernelsweep.machine.reads import State
from kernelsweep.shard import SCHEMA_VERSION, DamagedShard, Reads, job_digest, read_shard

_INDEX, _READS = NOTES / f"index-{SCHEMA_VERSION}.json", NOTES / "reads"
_NAME = re.compile(r"(.*-[0-9a-f]{16})(?:_(\d+))?\.parquet")


class Held(NamedTuple):
    """What a shard's file holds. `content` is the digest of its bytes, and `reads` that of its reads."""

    content: str
    status: str
    reason: str
    retry: bool
    wall_s: float
    reads: str = ""
    signature: str = ""

    @property
    def is_final(self) -> bool:
        """A racy kernel that was tried until it passed would leave no trace, so `wrong` is final."""
        return self.status != "failed" and not self.retry


def keep_reads(reads: Reads) -> str:
    """Many shards have the same list, so it is noted once, under the digest that is returned."""
    name = digest(reads)
    if not (_READS / name).exists():
        keep_note(_READS / name, reads)
    return name


class ShardIndex:
    """Parsing parquet is slow, so this remembers what each file held. Call `save` at the end."""

    def __init__(self) -> None:
        self._has_news = False

    @cached_property
    def held(self) -> dict[str, Held]:
        return {shard: Held(*fields) for shard, fields in read_cache(_INDEX).items()}

    def look(self, shard: str) -> Held:
        """Raises FileNotFoundError or DamagedShard."""
        path = RESULTS / shard
        now = signature(path.stat())
        if shard not in self.held or self.held[shard].signature != now:
            row, self._has_news = read_shard(path), True
            outcome = row["status"], row["reason"], row["retry"], round(row["wall_s"], 2)
            self.held[shard] = Held(file_digest(path), *outcome, keep_reads(row["reads"]), now)
        return self.held[shard]

    def save(self) -> None:
        if self._has_news:
            keep_note(_INDEX, self.held)
            self._has_news = False


def first_name(job: Job) -> str:
    """That of the first result for the job's key. Later ones end in `_2.parquet` and so on."""
    cell = job.cell
    parts = [cell.case, cell.backend, cell.toolchain, cell.variant, f"n{cell.size}", cell.timing]
    parts.append(cell.unusual_dtype)
    for letter, number in (("w", cell.width), ("c", cell.cores), ("r", job.repeat)):
        parts.append(f"{letter}{number}" if number else "")
    folder = "searches" if cell.study == "search" else f"shards/{cell.study}"
    return f"{folder}/{slug(cell.algorithm)}/{slug('-'.join(parts))[:150]}-{job_digest(job)}.parquet"


def _results_in(folder: str) -> dict[str, dict[int, str]]:
    """By the first name without its suffix, and then by number."""
    results: dict[str, dict[int, str]] = {}
    for name in os.listdir(RESULTS / folder) if (RESULTS / folder).is_dir() else ():  # noqa: PTH208
        if found := _NAME.fullmatch(name):
            results.setdefault(f"{folder}/{found[1]}", {})[int(found[2] or 1)] = f"{folder}/{name}"
    return results


class ShardCache:
    """Call `save` at the end. `spared` shards must stay as they are, although their jobs will be forced."""

    def __init__(self, working_copy: Path, spared: Container[str] = ()) -> None:
        self._spared = spared
        self._index, self._state = ShardIndex(), State(local_names(working_copy))
        self._results_in = cache(_results_in)
        self._verdicts: dict[str, bool] = {}

    def holds(self, kept: str, shard: str = "") -> bool:
        """Whether the reads that were `kept` are as they were. A `shard` makes up for a lost note."""
        if kept not in self._verdicts:
            reads = read_cache(_READS / kept)
            if digest(reads) != kept and shard:
                reads = read_shard(RESULTS / shard)["reads"]
            self._verdicts[kept] = digest(reads) == kept and self._state.is_as(reads)
        return self._verdicts[kept]

    def name(self, job: Job) -> str:
        """That of a result which holds, else of one to try again, else a new one."""
        first = first_name(job)
        stem = first.removesuffix(".parquet")
        results = self._results_in(first.rpartition("/")[0]).get(stem)
        if not results:
            return first
        to_replace, fresh = [], f"{stem}_{max(results) + 1}.parquet"
        for _, shard in sorted(results.items(), reverse=True):
            try:
                held = self._index.look(shard)
            except (DamagedShard, FileNotFoundError):
                to_replace.append(shard)
                continue
            if self.holds(held.reads, shard):
                if shard in self._spared:
                    return fresh
                if held.is_final:
                    return shard
                to_replace.append(shard)
        return to_replace[0] if to_replace else fresh

    def save(self) -> None:
        self._index.save()
        self._state.digests.save()
