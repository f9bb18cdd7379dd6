"""One process for each run: it hands jobs to keepers, and holds the values that cells share.

It ends when the line to the process that started it closes, which `kill -9` does too. Its keepers follow.
Usage: python -m kernelsweep.workers.hub LISTENER LINE MOST_BYTES
"""

import os
import select
import socket
import struct
import subprocess
import sys
import uuid

from kernelsweep.core import channel

# A hub shares at most this much of the memory, and never more than these.
_SHARE_OF_MEMORY, _MOST_BYTES, _MOST_VALUES = 1 / 8, 16 << 30, 500
_MOST_KEEPERS = 12
_CREDENTIALS = struct.Struct("3i")


def _start(
    module: str, lines: list[socket.socket], *more: object, **options: object
) -> subprocess.Popen[bytes]:
    """In a session of its own: Ctrl-C is for the jobs, whose end these processes notice."""
    descriptors = [line.fileno() for line in lines]
    command = [sys.executable, "-m", f"kernelsweep.workers.{module}", *map(str, (*descriptors, *more))]
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, pass_fds=descriptors, start_new_session=True, **quiet | options)  # type: ignore[call-overload]
    for line in lines:
        line.close()
    return process


class Hub:
    """Jobs find it by `address`."""

    def __init__(self) -> None:
        self.address = f"kernelsweep-{uuid.uuid4().hex}"
        listener, (self._line, far) = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET), channel.pair()
        listener.bind(f"\0{self.address}")
        listener.listen()
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        most_bytes = int(min(_SHARE_OF_MEMORY * memory, _MOST_BYTES))
        self._process = _start(
            "hub", [listener, far], most_bytes, env=os.environ | {channel.HUB_VARIABLE: self.address}
        )

    def clear(self) -> None:
        """End its keepers, and drop its values."""
        channel.ask(self.address, {"clear": True})

    def forget_values(self) -> None:
        channel.ask(self.address, {"forget": True})

    def __enter__(self) -> "Hub":
        return self

    def __exit__(self, *_: object) -> None:
        channel.send(self._line, {"quit": True})
        self._process.wait()
        self._line.close()


class _Server:
    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        # In both, the one that was used longest ago comes first.
        self._values: dict[str, int] = {}
        self._keepers: dict[str, tuple[socket.socket, subprocess.Popen[bytes]]] = {}

    def _put(self, name: str, file: int) -> None:
        if name not in self._values and os.fstat(file).st_size <= self._most_bytes:
            self._values[name] = os.dup(file)
        while (
            len(self._values) > _MOST_VALUES
            or sum(os.fstat(each).st_size for each in self._values.values()) > self._most_bytes
        ):
            os.close(self._values.pop(next(iter(self._values))))

    def _retire(self, name: str) -> None:
        line, process = self._keepers.pop(name)
        line.close()
        process.wait()

    def _hand_over(self, message: channel.Message, files: list[int]) -> None:
        name = message["keeper"]
        if name in self._keepers and self._keepers[name][1].poll() is not None:
            self._retire(name)
        if name not in self._keepers:
            if len(self._keepers) == _MOST_KEEPERS:
                self._retire(next(iter(self._keepers)))
            near, far = channel.pair()
            self._keepers[name] = near, _start("keeper", [far])
        self._keepers[name] = self._keepers.pop(name)
        channel.send(self._keepers[name][0], message, files)

    def clear(self) -> None:
        for line, _ in self._keepers.values():
            line.close()
        for name in list(self._keepers):
            self._retire(name)
        self._forget_values()

    def _forget_values(self) -> None:
        channel.close_all(list(self._values.values()))
        self._values.clear()

    def answer(self, client: socket.socket) -> None:
        _, user, _ = _CREDENTIALS.unpack(
            client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        )
        message, files = channel.receive(client) if user == os.geteuid() else ({}, [])
        if "keeper" in message:
            self._hand_over(message, [client.fileno(), *files])
        elif (name := message.get("get")) in self._values:
            self._values[name] = self._values.pop(name)
            channel.send(client, message, [self._values[name]])
        elif "put" in message:
            self._put(message["put"], files[0])
        elif "clear" in message:
            self.clear()
        elif "forget" in message:
            self._forget_values()
        channel.close_all(files)


def _serve(listener: socket.socket, owner: socket.socket, most_bytes: int) -> None:
    server = _Server(most_bytes)
    while owner not in select.select([listener, owner], [], [])[0]:
        with listener.accept()[0] as client:
            server.answer(client)
    listener.close()
    if channel.receive(owner)[0]:  # asked to, it waits for its keepers; a killed run's last cell may finish
        server.clear()


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), socket.socket(fileno=int(sys.argv[2])), int(sys.argv[3]))
