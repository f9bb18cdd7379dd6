"""A whole gate: from two revisions' names to their measured cells."""

import importlib
import os
import random
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from kernelsweep.commands.gate.revisions import commit_of, lay_out
from kernelsweep.commands.gate.rounds import Duel, run_rounds
from kernelsweep.commands.gate.sides import Side, plan
from kernelsweep.core.cell import Job
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import PACKAGE
from kernelsweep.core.text import plural
from kernelsweep.machine.locks import lock_machine


@contextmanager
def planned(
    working_copy: Path, revisions: tuple[str, str], overrides: list[str]
) -> Iterator[tuple[Side, Side]]:
    commits = [commit_of(working_copy, revision) for revision in revisions]
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as scratch:
        sides = []
        for name, commit in zip("ab", commits, strict=True):
            lay_out(working_copy, commit, folder := Path(scratch, name).resolve())
            sides.append(plan(folder, overrides, commit))
        if not any(side.cells for side in sides):
            raise UserError("no cell of this grid runs a file of kernels/")
        yield sides[0], sides[1]


def _report(rounds: int, still_open: int) -> None:
    print(f"after {rounds} rounds, {plural(still_open, 'cell')} open", file=sys.stderr, flush=True)


def _import_session(jobs: Iterable[Job]) -> None:
    """Every cell's process is a fork of this one. Two back ends' libraries are never loaded together."""
    modules = {job.options.get("session", "").partition(":")[0] for job in jobs if not job.skip}
    if len(modules) == 1 and (module := modules.pop()).startswith(f"{PACKAGE.name}."):
        importlib.import_module(module)


def measure(
    a: Side, b: Side, names: Iterable[str], tolerance_pct: float, limit_pct: float, seconds: float
) -> list[Duel]:
    """Waiting for the machine does not count against the `seconds`."""
    duels = [
        Duel(
            {label: partial(side.measure, name) for label, side in (("a", a), ("b", b)) if name in side.cells}
        )
        for name in names
    ]
    _import_session(job for side in (a, b) for job in side.cells.values())
    lock = lock_machine()
    try:
        deadline = time.monotonic() + seconds
        run_rounds(
            duels, tolerance_pct, limit_pct, lambda: time.monotonic() < deadline, random.Random(), _report
        )
    finally:
        os.close(lock)
    return duels
