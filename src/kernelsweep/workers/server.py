"""The process behind a `Pool`. It gives each client's request to a thread.

Usage: python -m kernelsweep.workers.server LISTENER OWNER LOCK      (three descriptors)
"""

import os
import resource
import socket
import sys
import threading
import traceback
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge, wait

from kernelsweep.core.errors import UserError
from kernelsweep.measure.processes import adopt_orphans, end_descendants, leftovers, remove_orphans
from kernelsweep.workers import timeline
from kernelsweep.workers.job_file import find_job, read_header
from kernelsweep.workers.messages import (
    ADDRESS_VARIABLE,
    Call,
    Finished,
    Measure,
    MeasurePlanned,
    Refused,
    Returned,
    Settings,
    socket_and_key,
)
from kernelsweep.workers.progress import Progress
from kernelsweep.workers.seats import Cancelled
from kernelsweep.workers.supervisor import Supervisor

_MOST_OPEN_FILES = 1 << 16


class _Server:
    def __init__(self, settings: Settings, lock: int) -> None:
        self._key = socket_and_key(settings.address)[1]
        self.supervisor, self.progress = Supervisor(settings, lock), Progress(settings.total)

    def _carry_out(self, request: Measure | MeasurePlanned | Call, client: Connection) -> Finished | Returned:
        if isinstance(request, Call):
            with timeline.span("output", request.function):
                return self.supervisor.call(request, client)
        if isinstance(request, Measure):
            return self.supervisor.measure(request.job, request.header, client)
        job = find_job(request.shard)
        finished = self.supervisor.measure(job, read_header(), client)
        with self.supervisor.turns.between():
            self.progress.report(job.cell.label(), finished)
        return finished

    def serve(self, client: Connection) -> None:
        with client, suppress(Cancelled, EOFError, ConnectionError, AuthenticationError):
            deliver_challenge(client, self._key)
            answer_challenge(client, self._key)
            request = client.recv()
            answer: Finished | Returned | Refused
            try:
                answer = self._carry_out(request, client)
            except (UserError, OSError) as error:
                answer = Refused(str(error))
            with self.supervisor.turns.between():  # the answer wakes Snakemake, which starts the next job
                client.send(answer)


def _serve(listener: socket.socket, owner: Connection, lock: int) -> None:
    adopt_orphans()
    server = _Server(owner.recv(), lock)
    threads: list[threading.Thread] = []
    while owner not in wait([listener, owner]):
        client = Connection(listener.accept()[0].detach())
        threads = [thread for thread in threads if thread.is_alive()]
        threads.append(threading.Thread(target=server.serve, args=(client,), daemon=True))
        threads[-1].start()
    listener.close()
    try:
        owner.recv()
    except EOFError:  # it was killed
        server.supervisor.wind_down()
        for thread in threads:
            thread.join()
    finally:
        server.progress.close()


def _allow_many_files() -> None:
    """Each shared value and each cell keeps some open."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _MOST_OPEN_FILES)), hard))


def main(listener: int, owner: int, lock: int) -> None:
    """The server is a child of this process, which ends all that it leaves, even if it is killed.

    Both have the lock open, so it is held until the last of a cell's processes has ended.
    """
    os.environ.pop(ADDRESS_VARIABLE, None)
    _allow_many_files()
    adopt_orphans()
    earlier = leftovers()
    if (server := os.fork()) == 0:
        try:
            _serve(socket.socket(fileno=listener), Connection(owner), lock)
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(listener)
    os.close(owner)
    os.waitpid(server, 0)
    found = leftovers()
    ended = end_descendants()
    remove_orphans({path: maker for path, maker in found.items() if maker in ended}, earlier)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
