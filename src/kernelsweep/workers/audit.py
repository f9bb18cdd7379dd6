"""Watches a cell's process for what would make its shard stale: an edited file, or one that its key lacks."""

import os
import site
import sys
import time
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from kernelsweep.core.cell import Job
from kernelsweep.core.files import NOTES, PACKAGE, RESULTS, home
from kernelsweep.planning.traced import TracedFile
from kernelsweep.toolchain.c_compiler import READ_EVENT

_EVENTS = frozenset({"open", "ctypes.dlopen", READ_EVENT})
_SYSTEM = (
    "/proc",
    "/sys",
    "/dev",
    "/etc",
    "/usr",
    "/lib",
    "/lib64",
    "/run",
    "/var/lib",
    "/var/cache",
    "/nix",
)
_TOOLKITS = ("CUDA_HOME", "CUDA_PATH", "NVSHMEM_HOME", "CONDA_PREFIX", "XDG_CACHE_HOME", "CUPY_CACHE_DIR")
_CLOCK_TICK_NS = 10_000_000  # files are stamped by a coarse clock
_OURS = ("shards", "searches", "logs", ".cache")


def _library_folders(job: Job) -> Iterator[str | Path]:
    """Where nothing is the user's own: what lies there has a version, or is a cache."""
    yield from (*_SYSTEM, sys.prefix, sys.base_prefix, site.getusersitepackages(), PACKAGE, NOTES.parent)
    yield from (RESULTS / name for name in _OURS)
    yield from (os.environ[name] for name in _TOOLKITS if os.environ.get(name))
    yield from Path.home().glob(".*/")
    yield from (folder for folder in sys.path if any(Path(folder).glob("*.dist-info/INSTALLER")))
    for name in job.environment:
        yield from getattr(sys.modules.get(name), "__path__", ())


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS and Audit._current:
        Audit._current.note(event, arguments)


class Audit:
    """Create it before the cell loads anything. Python cannot take a hook away, so one serves every cell."""

    _current: "Audit | None" = None

    def __init__(self, job: Job, files: Iterable[TracedFile]) -> None:
        self._job, self._files = job, list(files)
        self._times = self._change_times()
        self._started_ns, self._modules = time.time_ns(), set(sys.modules)
        self._keyed = {file.path for file in self._files if not file.is_own}
        self._read: dict[str, bool] = {}  # with whether the user's code asked for it
        if job.sources:
            if not Audit._current:
                sys.addaudithook(_hear)
            Audit._current = self

    def note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if isinstance(arguments[0], str | bytes | os.PathLike):
            is_output = event == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND)
            if not is_output:
                path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
                self._read[path] = self._read.get(path) or event == READ_EVENT or self._in_users_code()

    def _in_users_code(self) -> bool:
        frame: Any = sys._getframe()
        while (
            frame
            and frame.f_code.co_filename not in self._keyed
            and "_plugins_" not in frame.f_globals.get("__name__", "")
        ):
            frame = frame.f_back
        return bool(frame)

    def _change_times(self) -> list[int | None]:
        paths = (Path(file.path) for file in self._files)
        return [path.stat().st_ctime_ns if path.exists() else None for path in paths]

    def edit(self) -> str:
        """The change time also shows an edit that was undone while the cell ran."""
        for file, before, now in zip(self._files, self._times, self._change_times(), strict=True):
            if now != before or not file.is_unchanged():
                return f"{file.name} was edited while the sweep ran; run it again"
        return ""

    def _loaded(self) -> Iterator[Path]:
        working_copy = home().resolve()
        libraries = {Path(folder).resolve() for folder in _library_folders(self._job)}
        prefixes = tuple(f"{folder}/" for folder in libraries if not working_copy.is_relative_to(folder))
        modules = (
            vars(sys.modules[name]).get("__file__")
            for name in sys.modules.keys() - self._modules
            if hasattr(sys.modules[name], "__dict__")
        )
        read = dict(self._read) | {file: True for file in modules if isinstance(file, str)}
        for name, is_asked_for in read.items():
            if not name.startswith(prefixes) and "__pycache__" not in name and not name.endswith(".pyc"):
                path = Path(name).resolve()
                is_users = not str(path).startswith(prefixes) and (
                    is_asked_for or path.is_relative_to(working_copy)
                )
                # What the cell has made itself follows from its key.
                if (
                    is_users
                    and path.is_file()
                    and path.stat().st_ctime_ns < self._started_ns - _CLOCK_TICK_NS
                ):
                    yield path

    def forget_users_modules(self) -> None:
        """So that the next cell in this process starts from their files again."""
        for name in sys.modules.keys() - self._modules:
            if (
                "_plugins_" in name
                or getattr(sys.modules[name], "__dict__", {}).get("__file__") in self._keyed
            ):
                del sys.modules[name]

    def undeclared(self) -> str:
        # Taichi formats the stack, which reads the source of whatever started this process.
        callers = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
        known = {Path(path).resolve() for path in (*(file.path for file in self._files), *callers)}
        unknown = sorted(set(self._loaded()) - known) if self._job.sources else []
        if not unknown:
            return ""
        folder = self._job.options.get("folder")
        if not folder:
            return f"it loaded {unknown[0]}, which its key lacks; add that to its request's `sources`"
        start = (home() / folder).resolve()
        name = (
            os.path.relpath(unknown[0], start) if unknown[0].is_relative_to(home().resolve()) else unknown[0]
        )
        return (
            f"it loaded {unknown[0]}, which its key lacks, so an edit there would go unseen; "
            f'declare it in {folder}/spec.py, as DEPENDS = ["{name}"]'
        )
