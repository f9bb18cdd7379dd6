"""Runs jobs in worker processes, and returns their shards. Every command that runs a cell uses it."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Self

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import RESULTS
from kernelsweep.machine.locks import open_machine_lock
from kernelsweep.shard import Shard, read_shard, write_shard
from kernelsweep.workers.environment import worker_environment
from kernelsweep.workers.job_file import Header
from kernelsweep.workers.messages import (
    Measure,
    Quit,
    Refused,
    Settings,
    connect,
    new_address,
    socket_and_key,
)


class Pool:
    """Its workers have the working directory and the environment of its start, and end with it.

    `at_once` cells prepare side by side. Shards go under `results`, and logs there too unless `logs` names
    a folder. In the `foreground`, a cell has this process's standard input and error in place of a log.
    The pool holds the machine's lock while a job runs, unless the caller holds it already and passes it as
    `lock`. `total` is for a sweep's progress.
    """

    def __init__(
        self,
        at_once: int = 1,
        *,
        results: Path = RESULTS,
        logs: Path | None = None,
        foreground: bool = False,
        lock: int | None = None,
        total: int | None = None,
    ) -> None:
        self.address, self._at_once, self._results = new_address(), at_once, results.absolute()
        self._connection, far_end = Pipe()
        self._until_the_end = ExitStack()
        lock_copy = open_machine_lock() if lock is None else os.dup(lock)
        with socket.socket(socket.AF_UNIX) as listener, far_end:
            listener.bind(socket_and_key(self.address)[0])
            listener.listen(socket.SOMAXCONN)
            descriptors = [listener.fileno(), far_end.fileno(), lock_copy]
            self._server = subprocess.Popen(
                [sys.executable, "-m", "kernelsweep.workers.server", *map(str, descriptors)],
                pass_fds=descriptors,
                env=self._until_the_end.enter_context(worker_environment()),
                stdin=None if foreground else subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C is for the clients, whose end the server notices
            )
        os.close(lock_copy)
        logs = None if foreground else (logs or results / "logs").absolute()
        self._connection.send(
            Settings(self.address, os.getpid(), at_once, self._results, logs, lock is not None, total)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._connection, suppress(ConnectionError):
            self._connection.send(Quit())
        self._server.wait()
        self._until_the_end.close()

    def run(self, job: Job, header: Header) -> Shard:
        """A crash or a time-out gives a `failed` shard."""
        ((_, shard),) = self.run_all([job], header)
        return shard

    def run_all(self, jobs: Iterable[Job], header: Header) -> Iterator[tuple[Job, Shard]]:
        """Each job with its shard, as they end. They start in their order, but none before its search."""
        waiting, results = list(jobs), header.workspace.results if header.workspace else self._results
        unfinished = {job.shard for job in waiting}
        running: dict[Connection, Job] = {}
        try:
            while waiting or running:
                ready = (place for place, job in enumerate(waiting) if job.search not in unfinished)
                place = next(ready, None) if len(running) < self._at_once else None
                if place is None:
                    answered = wait(list(running))
                    connection = next(each for each in running if each in answered)
                    self._receive(connection, job := running.pop(connection))
                elif (job := waiting.pop(place)).skip:
                    write_shard(results, job, Outcome(status="skipped", reason=job.skip))
                else:
                    running[connection := connect(self.address)] = job
                    connection.send(Measure(Job.from_json(job.to_json()), header))  # as a sweep's file has it
                    continue
                unfinished.discard(job.shard)
                yield job, read_shard(results / job.shard)
        finally:
            for connection in running:
                connection.close()  # which ends its cell

    @staticmethod
    def _receive(connection: Connection, job: Job) -> None:
        with connection:
            try:
                answer = connection.recv()
            except (EOFError, ConnectionError):
                answer = Refused("the pool has ended")
        if isinstance(answer, Refused):
            raise UserError(f"cannot measure {job.cell.label()}: {answer.reason}")
