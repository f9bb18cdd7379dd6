"""Forks the two PEs, and ends both as soon as either fails."""

import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from typing import Any

from kernelsweep.core.errors import Skip
from kernelsweep.measure.processes import die_with, name_process
from kernelsweep.studies.rma.transports.protocol import Report


class Peer:
    """A PE's line to the other one. Waiting on it takes no CPU."""

    def __init__(self, pe: int, line: Connection) -> None:
        self.pe, self.line = pe, line

    def exchange(self, value: Any = None) -> Any:
        """Swap a small value, which is also a barrier."""
        self.line.send(value)
        return self.line.recv()


def become_pe(pe: int) -> None:
    name_process(f"rma-pe{pe}")


def _be_pe(work: Callable[[Peer], Report], peer: Peer, answer: Connection, parent: int) -> None:
    die_with(parent)
    become_pe(peer.pe)
    try:
        answer.send(("report", work(peer)))
    except Skip as skip:
        answer.send(("skip", (str(skip), skip.retry)))
    except Exception as error:
        traceback.print_exc()
        answer.send(("error", str(error) or type(error).__name__))


def _receive(pe: int, answer: Connection, process: Any) -> Report:
    try:
        kind, content = answer.recv()
    except (EOFError, OSError):
        process.join()
        code = process.exitcode
        cause = signal.Signals(-code).name if code < 0 else f"exit status {code}"
        raise RuntimeError(f"PE {pe} died ({cause})") from None
    if kind == "skip":
        raise Skip(content[0], retry=content[1])
    if kind == "error":
        raise RuntimeError(f"PE {pe}: {content}")
    return content


def run_pes(work: Callable[[Peer], Report]) -> list[Report]:
    """Both PEs' reports.

    The caller must not have opened a GPU, which does not survive a fork.
    """
    context = multiprocessing.get_context("fork")
    # All three processes keep both ends open, so a survivor just waits, and only the cause is reported.
    lines = context.Pipe()
    processes, waiting, reports = [], {}, {}
    try:
        for pe, line in enumerate(lines):
            listen, answer = context.Pipe(duplex=False)
            process = context.Process(target=_be_pe, args=(work, Peer(pe, line), answer, os.getpid()))
            process.start()
            answer.close()
            processes.append(process)
            waiting[listen] = pe
        while waiting:
            ready: Any = wait(list(waiting))[0]
            pe = waiting.pop(ready)
            reports[pe] = _receive(pe, ready, processes[pe])
    finally:
        for process in processes:
            if len(reports) < len(lines):
                process.kill()
        for process in processes:
            process.join()
    return [reports[0], reports[1]]
