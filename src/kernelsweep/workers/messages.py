"""What a pool's processes say to each other. Every Snakemake job imports this, so it imports little."""

from __future__ import annotations

import os
from multiprocessing.connection import Client, Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pathlib import Path

    from kernelsweep.core.cell import Job, Status
    from kernelsweep.workers.job_file import Header

ADDRESS_VARIABLE = "KERNELSWEEP_POOL"


class Settings(NamedTuple):
    """From a pool's owner to its server. `Pool` explains them."""

    address: str
    owner: int
    at_once: int
    results: Path
    logs: Path | None
    has_lock: bool
    total: int | None


class Quit(NamedTuple):
    """From the owner. Without it the owner was killed, and running cells may finish."""


# From a client to the server, one on each connection.


class Measure(NamedTuple):
    job: Job
    header: Header


class MeasurePlanned(NamedTuple):
    """A job of the sweep that is running, which also gets a line of progress."""

    shard: str


class Call(NamedTuple):
    """Untimed work, such as drawing. `function` is "module:name"."""

    function: str
    arguments: tuple[object, ...]
    preload: tuple[str, ...]


# Their answers. The first two come from a worker, and the server passes them on.


class Finished(NamedTuple):
    status: Status
    reason: str = ""
    median_s: float | None = None
    tuning: str = ""
    lacked_memory: bool = False
    is_reusable: bool = False  # the worker may take another cell


class Returned(NamedTuple):
    exit_status: int


class Refused(NamedTuple):
    """No shard could be written."""

    reason: str


# From the server to a launcher, which answers with None and with a process ID.


class Preload(NamedTuple):
    modules: tuple[str, ...]
    cores: int | None


class Fork(NamedTuple):
    """The new worker's end of its connection follows."""


# From the server to a worker. A file for its output follows this and a `Call`.


class RunCell(NamedTuple):
    """A second file follows, in which the server keeps the seconds that the cell has waited."""

    job: Job
    header: Header
    results: Path
    started: float
    place: int | None  # among the cells that run at once, or None if it is the only one
    is_last_try: bool  # else a lack of memory leaves no shard


# From a worker to the server, during a cell.


class WantTurn(NamedTuple):
    """Answered with None, once the machine is the cell's."""


class TurnOver(NamedTuple):
    pass


class WantValue(NamedTuple):
    """Answered with whether its file follows. With `will_make`, other cells wait for `ValueMade`."""

    name: str
    will_make: bool


class ValueMade(NamedTuple):
    name: str
    has_file: bool


class Debugging(NamedTuple):
    """The cell has reached a breakpoint, so its time-out no longer holds."""


def new_address() -> str:
    """A socket's name and the key that its clients must know."""
    return f"kernelsweep-{os.urandom(16).hex()}:{os.urandom(16).hex()}"


def socket_and_key(address: str) -> tuple[str, bytes]:
    """The socket is abstract, so a killed run leaves no file."""
    name, _, key = address.partition(":")
    return f"\0{name}", key.encode()


def connect(address: str) -> Connection:
    name, key = socket_and_key(address)
    return Client(name, "AF_UNIX", authkey=key)


def send_file(connection: Connection, descriptor: int) -> None:
    send_handle(connection, descriptor, None)


def receive_file(connection: Connection) -> int:
    descriptor = recv_handle(connection)
    os.set_inheritable(descriptor, False)
    return descriptor
