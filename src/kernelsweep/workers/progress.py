"""Finished jobs with their count and the time left: a bar on a terminal, and a line for each in a log."""

import statistics
import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from kernelsweep.core.text import duration, printable
from kernelsweep.shard import Shard
from kernelsweep.workers.messages import Finished

if TYPE_CHECKING:
    import rich.progress

_LONGEST_REASON, _RESULT_WIDTH = 2000, 10


def finished_as(shard: Shard) -> Finished:
    median_s = statistics.median(shard["samples_s"]) if len(shard["samples_s"]) else None
    return Finished(shard["status"], shard["reason"], median_s, str(shard["tuning"] or ""))


def _in_words(finished: Finished) -> str:
    if finished.status != "ok":
        return f"{finished.status}: {finished.reason[:_LONGEST_REASON]}"
    result = finished.tuning if finished.median_s is None else duration(finished.median_s)
    remark = f"({finished.reason[:_LONGEST_REASON]})" if finished.reason else ""
    return " ".join(filter(None, ["ok", result, remark]))


def _start_bar(total: int) -> "rich.progress.Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
    from rich.table import Column

    bar = Progress(
        BarColumn(20),
        MofNCompleteColumn(),
        TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
        console=Console(stderr=True, markup=False, highlight=False, emoji=False),
        auto_refresh=False,  # a thread that redraws would disturb the samples
        redirect_stdout=False,
        redirect_stderr=False,
        transient=True,
        expand=True,
    )
    bar.add_task("", total=total)
    bar.start()
    bar.console.show_cursor()  # a killed run could not
    return bar


class Progress:
    """Without a `total`, as on a cluster's node, it prints plain lines and no count."""

    def __init__(self, total: int | None) -> None:
        self._total, self._done, self._started = total, 0, time.monotonic()
        self._bar: rich.progress.Progress | None = None
        self._lock = threading.Lock()

    def report(self, label: str, finished: Finished) -> None:
        label, result = printable(label), printable(_in_words(finished))
        text = f"{label}: {result}"
        with self._lock, suppress(OSError):
            self._done += 1
            if not self._total:
                print(text, file=sys.stderr, flush=True)
                return
            total = max(self._total, self._done)
            left_s = (time.monotonic() - self._started) / self._done * (total - self._done)
            left = f"about {duration(max(round(left_s), 1))} left"
            if not sys.stderr.isatty():
                count = f"{self._done}/{total}, {left}" if self._done < total else f"{total}/{total}"
                print(f"[{count}] {text}", file=sys.stderr, flush=True)
                return
            self._bar = self._bar or _start_bar(total)
            if finished.reason and finished.status != "skipped":
                self._bar.console.print(text, soft_wrap=True)
            latest = f"{left}  {result[:_RESULT_WIDTH]:{_RESULT_WIDTH}}  {label}"
            self._bar.update(self._bar.task_ids[0], completed=self._done, description=latest, refresh=True)
            if self._done == total:
                self.close()

    def close(self) -> None:
        if self._bar:
            with suppress(OSError):
                self._bar.stop()
            self._bar = None
