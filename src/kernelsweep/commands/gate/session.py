"""A whole gate: from two revisions' names to their measured cells."""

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
from kernelsweep.core.errors import UserError
from kernelsweep.core.text import plural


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


def measure(
    a: Side, b: Side, names: Iterable[str], tolerance_pct: float, limit_pct: float, seconds: float
) -> list[Duel]:
    duels = [
        Duel(
            {label: partial(side.measure, name) for label, side in (("a", a), ("b", b)) if name in side.cells}
        )
        for name in names
    ]
    deadline = time.monotonic() + seconds
    run_rounds(duels, tolerance_pct, limit_pct, lambda: time.monotonic() < deadline, random.Random(), _report)
    return duels
