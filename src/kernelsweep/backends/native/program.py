"""A running host program. host/main.c lists the commands that it takes."""

import mmap
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kernelsweep.backends.native.recording import Clear, Launch, Span, Step
from kernelsweep.core.files import memory_file
from kernelsweep.measure import turns

_WINDOW_BYTES = 32 << 20

Files = Mapping[str, bytes]  # by relative path


@dataclass(frozen=True)
class Upload:
    span: Span
    values: np.ndarray


def write_files(folder: Path, files: Files) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _bytes_of(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)


class Program:
    """`transcript` holds the commands that have changed its state, so that an export can repeat them.

    `start_s` runs from the start of its process until its device is ready, and `greeting` tells of that.
    """

    def __init__(
        self, executable: bytes, cpus: Sequence[int], variables: Mapping[str, str], device_index: int = 0
    ) -> None:
        self.transcript: list[str | Upload] = []
        self._buffers = 0
        self._modules: list[str] = []
        self._window_file, self._log = memory_file("window"), memory_file("log")
        os.ftruncate(self._window_file, _WINDOW_BYTES)
        self._window = np.frombuffer(mmap.mmap(self._window_file, 0), np.uint8)
        with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
            path = Path(folder, "ks-host")
            path.write_bytes(executable)
            path.chmod(0o700)
            started = turns.clock()
            self._process = subprocess.Popen(
                [path, "--serve"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                pass_fds=[self._window_file],
                env={**os.environ, **variables},
                text=True,
            )
        os.sched_setaffinity(self._process.pid, cpus)
        self.greeting = self.do(f"start {device_index}")
        self.start_s = turns.clock() - started

    def ask(self, command: str) -> str:
        """Its answer. A program that hangs is ended with its cell, at the cell's timeout."""
        commands, answers = self._process.stdin, self._process.stdout
        assert commands and answers
        with suppress(BrokenPipeError):
            os.write(commands.fileno(), os.fsencode(f"{command}\n"))
        if not (answer := answers.readline()).endswith("\n"):
            raise RuntimeError(self._last_words(command))
        return answer.strip()

    def _last_words(self, command: str) -> str:
        status = self._process.wait()
        said = os.pread(self._log, os.fstat(self._log).st_size, 0).decode(errors="replace")
        print(said, file=sys.stderr)
        cause = (signal.strsignal(-status) or "").lower() if status < 0 else f"exit status {status}"
        last = f" ({said.strip().splitlines()[-1]})" if said.strip() else ""
        return f"the native program ended at `{command.split()[0]}`: {cause}{last}"

    def do(self, command: str) -> str:
        self.transcript.append(command)
        return self.ask(command)

    def allocate(self, length: int) -> int:
        """The new buffer's number."""
        self.do(f"buffer {length}")
        self._buffers += 1
        return self._buffers - 1

    def fill(self, span: Span, element: np.ndarray | np.generic) -> None:
        self.do(f"fill {span} {element.tobytes().hex()}")

    def copy(self, to: Span, source: Span) -> None:
        self.do(f"copy {to} {source.buffer} {source.offset}")

    def _windows(self, span: Span) -> list[tuple[slice, np.ndarray, str]]:
        """Each part of the span, with the room that it passes through and a command's words for both."""
        windows = []
        for start in range(0, span.length, _WINDOW_BYTES):
            part = replace(span, offset=span.offset + start, length=min(_WINDOW_BYTES, span.length - start))
            words = f"{part} /proc/self/fd/{self._window_file}"
            windows.append((slice(start, start + part.length), self._window[: part.length], words))
        return windows

    def write(self, span: Span, values: np.ndarray) -> None:
        self.transcript.append(Upload(span, values))
        for part, window, words in self._windows(span):
            window[:] = _bytes_of(values)[part]
            self.ask(f"write {words}")

    def read(self, span: Span) -> np.ndarray:
        found = np.empty(span.length, np.uint8)
        for part, window, words in self._windows(span):
            self.ask(f"read {words}")
            found[part] = window
        return found

    def _define(self, sequence: int, step: Step) -> None:
        if isinstance(step, Clear):
            self.do(f"clear {sequence} {step.span} {step.byte}")
            return
        if step.module not in self._modules:
            self._modules.append(step.module)
            self.do(f"module ./{step.module}")
        self.do(f"launch {sequence} {self._modules.index(step.module)} {_launch_words(step)}")

    def load(self, files: Files, sequences: Mapping[int, Sequence[Step]]) -> float:
        """Define these sequences, whose modules are among `files`. Returns the seconds that it took."""
        with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
            write_files(Path(folder), files)
            self.ask(f"folder {folder}")
            started = turns.clock()
            for sequence, steps in sequences.items():
                for step in steps:
                    self._define(sequence, step)
            seconds = turns.clock() - started
            self.ask("folder /")
        return seconds

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        os.close(self._window_file)
        os.close(self._log)


def _launch_words(launch: Launch) -> str:
    geometry = (*launch.grid, *launch.block, launch.shared_bytes)
    return " ".join(map(str, [launch.kernel, *geometry, len(launch.arguments), *launch.arguments]))
