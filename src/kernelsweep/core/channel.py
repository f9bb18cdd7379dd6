"""Short messages with open files attached, between the processes of one run."""

import json
import os
import socket
from collections.abc import Sequence
from typing import Any

HUB_VARIABLE = "KERNELSWEEP_HUB"
_LONGEST, _MOST_FILES = 1 << 16, 8

Message = dict[str, Any]


def pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def connect(hub: str) -> socket.socket | None:
    """None where that hub does not run, as on a cluster's node. The address is abstract, so it is no file."""
    line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    if hub and line.connect_ex(f"\0{hub}") == 0:
        return line
    line.close()
    return None


def send(line: socket.socket, message: Message, files: Sequence[int] = ()) -> bool:
    """False if the other end has gone."""
    try:
        socket.send_fds(line, [json.dumps(message).encode()], files)
    except ConnectionError:
        return False
    return True


def receive(line: socket.socket) -> tuple[Message, list[int]]:
    """An empty message if the other end has gone."""
    try:
        text, files, _, _ = socket.recv_fds(line, _LONGEST, _MOST_FILES)
    except ConnectionError:
        return {}, []
    for file in files:
        os.set_inheritable(file, False)
    return json.loads(text or "{}"), files


def ask(hub: str, message: Message, files: Sequence[int] = ()) -> tuple[Message, list[int]]:
    """An empty answer if no hub or keeper gave one."""
    if not (line := connect(hub)):
        return {}, []
    with line:
        return receive(line) if send(line, message, files) else ({}, [])


def close_all(files: Sequence[int]) -> None:
    for file in files:
        os.close(file)


def as_file(text: str) -> int:
    """For what is too long for a message."""
    file = os.memfd_create("kernelsweep")
    os.write(file, text.encode())
    return file


def read_file(file: int) -> str:
    return os.pread(file, os.fstat(file).st_size, 0).decode()
