"""One run to a folder, and one measurement to a machine. The kernel frees both when a process dies."""

import fcntl
import os
import sys
from contextlib import suppress
from pathlib import Path

from kernelsweep.core.errors import UserError
from kernelsweep.core.files import CACHE

# Not under TMPDIR, which differs between users and cluster jobs on one machine.
_MACHINE_LOCK = "/tmp/kernelsweep.lock"


def lock_folder() -> None:
    """Held until this process ends; child processes do not inherit it."""
    CACHE.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(CACHE / "run.lock", os.O_WRONLY | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise UserError(
            "another sweep is running in this folder; wait for it, or look with a dry run (-n)"
        ) from None


def open_machine_lock() -> int:
    path = Path(os.environ.get("KERNELSWEEP_LOCK") or _MACHINE_LOCK)
    # Linux refuses O_CREAT on another user's file in /tmp.
    if path.exists():
        return os.open(path, os.O_RDONLY)
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o644)
    with suppress(PermissionError):  # whatever the umask, other users must be able to take it
        os.fchmod(descriptor, 0o644)
    return descriptor


def take_machine_lock(descriptor: int, *, shared: bool) -> None:
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        with suppress(OSError):  # nobody may be left to read it
            print("waiting for another measurement on this machine to end", file=sys.stderr, flush=True)
        fcntl.flock(descriptor, mode)


def lock_machine(*, shared: bool = False) -> int:
    """Wait until nothing else is measured here. Held until every copy of the descriptor is closed.

    Work that would disturb a measurement, such as drawing, takes it `shared`.
    """
    descriptor = open_machine_lock()
    take_machine_lock(descriptor, shared=shared)
    return descriptor
