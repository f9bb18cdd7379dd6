"""A line per finished job, with the count and the time left."""

import json
import sys
import time
from contextlib import suppress

from kernelsweep.core.files import CACHE, write_atomically
from kernelsweep.core.text import duration

_PATH = CACHE / "progress"


def start(total: int) -> None:
    write_atomically(_PATH, json.dumps([total, time.time()]) + "\n")


def report(text: str) -> None:
    with suppress(OSError, ValueError), _PATH.open("a+") as log:
        log.write(".")  # a mark per job
        log.seek(0)
        (total, started), done = json.loads(log.readline()), len(log.read())
        total = max(total, done)
        left = (time.time() - started) / done * (total - done)
        remaining = f", about {duration(max(round(left), 1))} left" if done < total else ""
        print(f"[{done}/{total}{remaining}] {text}", file=sys.stderr, flush=True)
