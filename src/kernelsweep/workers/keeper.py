"""Holds the imports of one kind of job, and forks a process for each. The hub starts it.

Usage: python -m kernelsweep.workers.keeper DESCRIPTOR
"""

import gc
import importlib
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

from kernelsweep.core import channel
from kernelsweep.measure.pinning import pin
from kernelsweep.measure.processes import die_with, name_process
from kernelsweep.workers.cell_process import without_pandas
from kernelsweep.workers.supervision import Cancelled, Supervisor


def _import(modules: list[str]) -> None:
    for module in modules:
        with suppress(Exception):  # the job's own process will meet the same error, and report it
            importlib.import_module(module)
    gc.freeze()  # or a fork's collections would search, and so copy, all that was imported


def _warm_up_parquet() -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with without_pandas():
        pq.write_table(pa.Table.from_pylist([{"column": 1}]), pa.BufferOutputStream(), compression="zstd")


def _write_output(message: channel.Message, client: socket.socket, errors: int) -> int:
    """The exit status of a child that writes it."""
    from kernelsweep.outputs.producing import write_output

    (alive, held), parent = os.pipe(), os.getpid()
    if (child := os.fork()) == 0:
        status = 1
        try:
            die_with(parent)
            os.dup2(errors, 2)
            write_output(Path(message["output"]), Path(message["log"]))
            status = 0
        finally:
            os._exit(status)
    os.close(held)
    if alive not in select.select([alive, client.fileno()], [], [])[0]:
        os.kill(child, signal.SIGKILL)
    os.close(alive)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def main(hub: socket.socket) -> None:
    name_process("ks-keeper")
    supervisor, is_warm = Supervisor(), False
    while (order := channel.receive(hub))[0]:
        message, (descriptor, *files) = order
        with socket.socket(fileno=descriptor) as client:
            if "output" in message:
                _import(message["modules"])
                channel.send(client, {"status": _write_output(message, client, files[0])})
            else:
                if not is_warm:
                    pin(message["cores"])  # libraries size their thread pools when they are imported
                    _warm_up_parquet()
                    is_warm = True
                _import(message["modules"])
                try:
                    said = supervisor.run(files[:2], client, private=[hub.fileno(), descriptor, *files[2:]])
                    answer = {"said": said}
                except (Cancelled, OSError) as error:
                    answer = {"error": str(error)}
                channel.send(client, answer)
        channel.close_all(files)
    supervisor.close()


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)
