"""Hands a Snakemake job to the run's pool. Every job starts this, so it imports little.

Usage: python -m kernelsweep.workers.submit results/<shard>
"""

import os
import signal
import sys
from collections.abc import Iterable
from contextlib import ExitStack

from kernelsweep.workers.messages import (
    ADDRESS_VARIABLE,
    Call,
    Finished,
    MeasurePlanned,
    Refused,
    Returned,
    connect,
)


def _ask(request: MeasurePlanned | Call) -> Finished | Returned | Refused:
    with ExitStack() as stack:
        try:
            connection = connect(os.environ[ADDRESS_VARIABLE])
        except (KeyError, ConnectionError):  # the job was started by hand, or on another machine
            from kernelsweep.workers.pool import Pool

            connection = connect(stack.enter_context(Pool()).address)
        with connection:
            connection.send(request)
            return connection.recv()


def _submit(request: MeasurePlanned | Call, subject: str) -> int:
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        answer = _ask(request)
    except KeyboardInterrupt:
        return 130
    except (EOFError, ConnectionError):
        answer = Refused("the run's pool has ended")
    if isinstance(answer, Refused):
        print(f"kernelsweep: cannot {subject}: {answer.reason}. Finished shards are kept.", file=sys.stderr)
        return 1
    return answer.exit_status if isinstance(answer, Returned) else 0


def call(function: str, *arguments: object, preload: Iterable[str] = ()) -> int:
    """Call "module:name" in a fork that has imported `preload`, and never during a cell's samples.

    Returns its exit status. The pool holds the machine's lock for it, so it must not take that itself.
    """
    return _submit(Call(function, arguments, tuple(preload)), f"run {function}")


if __name__ == "__main__":
    sys.exit(_submit(MeasurePlanned(sys.argv[1].removeprefix("results/")), f"write {sys.argv[1]}"))
