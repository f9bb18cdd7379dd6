"""Where a pool's time goes. With KERNELSWEEP_TIMELINE=FILE it writes a trace that Perfetto opens."""

import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

VARIABLE = "KERNELSWEEP_TIMELINE"


@contextmanager
def span(name: str, label: str = "") -> Iterator[None]:
    started = time.monotonic()
    try:
        yield
    finally:
        if path := os.environ.get(VARIABLE):
            times = {"ts": round(1e6 * started), "dur": round(1e6 * (time.monotonic() - started))}
            place = {"pid": os.getpid(), "tid": threading.get_native_id()}
            event = {"name": name, "ph": "X", **times, **place, "args": {"label": label}}
            with Path(path).open("a") as trace:  # the format lets the list stay open
                trace.write(f"{',' if trace.tell() else '['}{json.dumps(event)}\n")


def read(path: Path) -> list[tuple[str, str, float, float]]:
    """Each span's name, label, start and length, in seconds."""
    events = (json.loads(line[1:]) for line in path.read_text().splitlines())
    return [(each["name"], each["args"]["label"], each["ts"] / 1e6, each["dur"] / 1e6) for each in events]
