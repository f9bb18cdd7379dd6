"""Holds the imports of one kind of job, and forks workers for it. The pool's server starts it.

Usage: python -m kernelsweep.workers.launcher DESCRIPTOR
"""

import gc
import importlib
import os
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from kernelsweep.measure.pinning import pin
from kernelsweep.measure.processes import name_process
from kernelsweep.workers import worker
from kernelsweep.workers.messages import Preload, receive_file

# Importing these would otherwise take a good part of a small cell's time.
_USED_BY_EVERY_CELL = ("kernelsweep.workers.job_file", "numpy.random", "zoneinfo")


def _import(modules: tuple[str, ...]) -> None:
    for module in modules:
        with suppress(Exception):  # the job's own process will meet the same error, and report it
            importlib.import_module(module)
    gc.freeze()  # or a fork's collections would search, and so copy, all that was imported


def _fork_worker(server: Connection) -> int:
    """A child forks it and ends, so that it becomes the server's own child, which that can wait for."""
    descriptor, server_pid = receive_file(server), os.getppid()
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            if pid := os.fork():
                os.write(writing, str(pid).encode())
            else:
                server.close()
                os.close(reading)
                os.close(writing)
                worker.main(Connection(descriptor), server_pid)
        finally:
            os._exit(0)  # unloading drivers is slow, and sometimes crashes
    os.close(descriptor)
    os.close(writing)
    os.waitpid(child, 0)
    with os.fdopen(reading) as pipe:
        return int(pipe.read())


def main(server: Connection) -> None:
    name_process("ks-launcher")
    is_warm = False
    while True:
        request = server.recv()
        if not isinstance(request, Preload):
            server.send(_fork_worker(server))
            continue
        if not is_warm:
            pin(request.cores)  # libraries size their thread pools when they are imported
            worker.warm_up_parquet()
            _import(_USED_BY_EVERY_CELL)
            is_warm = True
        _import(request.modules)
        server.send(None)


if __name__ == "__main__":
    try:
        main(Connection(int(sys.argv[1])))
    finally:
        os._exit(0)
