"""A whole gate: from two revisions' names to their measured cells."""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kernelsweep.commands.gate.checkout import Checkout, Repository
from kernelsweep.commands.gate.outside_reads import OutsideReads
from kernelsweep.commands.gate.planning import plan_in
from kernelsweep.commands.gate.processes import CellProcesses
from kernelsweep.commands.gate.redirect import Redirect
from kernelsweep.commands.gate.revision import Revision
from kernelsweep.commands.gate.rounds import Duel, run_rounds
from kernelsweep.core.errors import UserError, say
from kernelsweep.core.files import NOTES, RESULTS
from kernelsweep.core.text import plural
from kernelsweep.machine.locks import lock_machine
from kernelsweep.planning.config import load_config, parse_overrides
from kernelsweep.workers.pool import Pool

# Energy takes seconds that decide nothing, and the rounds take the place of repeats.
_USUAL, _FIXED = {"energy": False}, {"repeats": 1, "imports": []}
_LINES_OF_A_FAILED_BUILD = 30
_FILE_CLOCK_LAG_NS = 20_000_000


@dataclass(frozen=True)
class Gate:
    a: Revision
    b: Revision
    outside: OutsideReads

    def _refuse_outside_reads(self) -> None:
        for side in (self.a, self.b):
            self.outside.refuse(side.checkout, side.files_read)

    @property
    def cells(self) -> list[str]:
        return list(self.a.cells | self.b.cells)

    def changed_cells(self) -> list[str]:
        """Those whose key differs, or anything that they read. A shard's name ends in its key's digest."""
        a, b = self.a.cells, self.b.cells
        alike = [name for name in a if name in b and a[name].shard == b[name].shard]
        tried = self.a.try_out([name for name in alike if not a[name].skip])
        self._refuse_outside_reads()
        unchanged = self.b.reads_the_same(tried) | (set(alike) - tried.keys())
        return [name for name in self.cells if name not in unchanged]

    def unread_changes(self) -> list[str]:
        """The files that differ between the revisions, and that no cell has read so far."""
        sides = (self.a, self.b)
        return [
            name
            for name in self.outside.changed
            if all(side.checkout.top / name not in side.files_read for side in sides)
        ]

    def measure(
        self, names: Iterable[str], tolerance_pct: float, limit_pct: float, seconds: float
    ) -> list[Duel]:
        """Waiting for the machine does not count against the `seconds`."""
        lock = lock_machine()
        try:
            with self.a.pool(lock=lock) as pool_a, self.b.pool(lock=lock) as pool_b:
                duels = [self._duel(name, {self.a: pool_a, self.b: pool_b}) for name in names]
                deadline = time.monotonic() + seconds
                run_rounds(
                    duels,
                    tolerance_pct,
                    limit_pct,
                    lambda: time.monotonic() < deadline,
                    random.Random(),
                    self._after_look,
                )
        finally:
            os.close(lock)
        self._refuse_outside_reads()
        return duels

    def _duel(self, name: str, pools: Mapping[Revision, Pool]) -> Duel:
        processes = CellProcesses(name, pools, parent=self.a)
        sides = {label: side for label, side in (("a", self.a), ("b", self.b)) if name in side.cells}
        return Duel({label: partial(processes.measure, side) for label, side in sides.items()})

    def _after_look(self, rounds: int, still_open: int) -> None:
        self._refuse_outside_reads()
        print(
            f"after {plural(rounds, 'round')}, {plural(still_open, 'cell')} open", file=sys.stderr, flush=True
        )

    def keep_shards(self, duels: Sequence[Duel], folder: Path) -> None:
        for label, side in (("a", self.a), ("b", self.b)):
            results = side.checkout.working_copy / RESULTS
            for name in (shard["shard"] for duel in duels for shard in duel.shards.get(label, [])):
                (folder / label / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(results / name, folder / label / name)
            if (results / "logs").is_dir():
                shutil.copytree(results / "logs", folder / label / "logs")


def _build(command: str, checkout: Checkout, redirect: Redirect) -> None:
    say(f"building {checkout.commit[:12]}")
    done = subprocess.run(
        redirect.text(command),
        shell=True,
        cwd=checkout.top,
        env=redirect.environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    if done.returncode:
        ending = "\n".join(done.stdout.splitlines()[-_LINES_OF_A_FAILED_BUILD:])
        raise UserError(f"--build ended with status {done.returncode} at {checkout.commit[:12]}:\n{ending}")


def _set_apart(working_copy: Path, notes: Path) -> None:
    """No tracked link may lead into the user's results. With shared `notes`, the machine is probed once."""
    for name in (RESULTS, RESULTS / "shards", RESULTS / "searches", RESULTS / "logs", NOTES.parent):
        if (working_copy / name).is_symlink():
            (working_copy / name).unlink()
        elif name != RESULTS:
            shutil.rmtree(working_copy / name, ignore_errors=True)
    notes.mkdir(exist_ok=True)
    (working_copy / NOTES.parent).symlink_to(notes)


def _toolchains(
    repository: Repository, checkouts: Sequence[Checkout], keys: Mapping[str, object]
) -> list[dict[str, dict[str, list[str]]]]:
    """Both revisions get today's grid. But where a commit changed compilers or flags, each gets its own."""

    def configured(working_copy: Path) -> dict[str, dict[str, list[str]]]:
        return load_config(_USUAL, keys, working_copy=working_copy).model_dump()["toolchains"]

    todays = configured(repository.working_copy)
    try:
        own = [configured(checkout.working_copy) for checkout in checkouts]
    except UserError:  # such as a revision from before this sweep's file
        return [todays, todays]
    return [todays, todays] if own[0] == own[1] else own


def _revision(
    repository: Repository,
    checkout: Checkout,
    keys: Mapping[str, object],
    toolchains: Mapping[str, Mapping[str, list[str]]],
) -> Revision:
    redirect = Redirect(repository.top, checkout.top)
    moved = {
        name: {key: list(map(redirect.text, words)) for key, words in settings.items() if words}
        for name, settings in toolchains.items()
    }
    environment = redirect.environment()
    layers = [_USUAL, keys, _FIXED, {"toolchains": {}}, {"toolchains": moved}]
    try:
        return Revision(
            checkout,
            environment,
            plan_in(checkout.working_copy, environment, repository.working_copy, layers),
        )
    except UserError as error:
        cause = str(error).replace(f"{checkout.top}/", "")
        if "NotFoundError" in cause:
            cause += "; a checkout has only the files that git tracks, and --build can add others"
        raise UserError(f"at {checkout.commit[:12]}: {cause}") from None


@contextmanager
def open_gate(
    working_copy: Path, revisions: tuple[str, str], overrides: Sequence[str], build: str = ""
) -> Iterator[Gate]:
    repository, keys = Repository(working_copy), parse_overrides(overrides)
    commits = [repository.commit_of(revision) for revision in revisions]
    if repository.has_uncommitted_changes():
        say("there are uncommitted changes, which are in neither revision")
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as name:
        scratch = Path(name).resolve()
        checkouts = [
            repository.check_out(commit, scratch / side) for side, commit in zip("ab", commits, strict=True)
        ]
        toolchains = _toolchains(repository, checkouts, keys)
        started_ns = time.time_ns() - _FILE_CLOCK_LAG_NS
        for checkout in checkouts:
            _set_apart(checkout.working_copy, scratch / "notes")
            if build:
                _build(build, checkout, Redirect(repository.top, checkout.top))
        build_ns = (started_ns, time.time_ns()) if build else None
        a, b = (
            _revision(repository, checkout, keys, own)
            for checkout, own in zip(checkouts, toolchains, strict=True)
        )
        if all(job.skip for job in b.cells.values()):
            reason = next((job.skip for job in b.cells.values()), "none of them runs a file of kernels/")
            raise UserError(f"the gate can measure no cell of this grid: {reason}")
        yield Gate(a, b, OutsideReads(repository.top, a.checkout, b.checkout, build_ns))
