"""The environment that workers start in: it records their reads, and gives compilers empty caches."""

import fcntl
import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from kernelsweep.core.files import NOTES, digest, file_digest, memory_file, write_atomically
from kernelsweep.machine import variables
from kernelsweep.toolchain import c_compiler

_FOLDER_VARIABLE, _PREFIX = "KERNELSWEEP_RUN_FOLDER", "kernelsweep-caches-"
_LOCKED = "locked"  # a file that is there only once the folder's run holds its lock
_SOURCE = Path(__file__).with_name("preload.c")


def _preload_library() -> bytes:
    """Empty on a machine with no C compiler."""
    built = NOTES / f"preload-{digest([file_digest(_SOURCE), platform.machine(), platform.libc_ver()])}.so"
    with suppress(OSError):
        return built.read_bytes()
    for compiler in (["cc"], c_compiler.command(), ["gcc"], ["clang"]):
        with suppress(OSError, RuntimeError):
            library = c_compiler.compile_text(_SOURCE.read_text(), ["-O1"], ["-ldl"], compiler)
            with suppress(OSError):
                write_atomically(built, library)
            return library
    return b""


def _lock(folder: Path, stack: ExitStack) -> None:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    stack.callback(os.close, descriptor)
    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove_folders_of_killed_runs() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError), ExitStack() as stack:
            if folder.lstat().st_uid == os.geteuid() and (folder / _LOCKED).exists():
                _lock(folder, stack)
                shutil.rmtree(folder)


@contextmanager
def worker_environment() -> Iterator[dict[str, str]]:
    """Start with it every process that runs cells or forks those that do."""
    _remove_folders_of_killed_runs()
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        with suppress(OSError):  # where folders cannot be locked, no other run can remove it either
            _lock(folder, stack)
        (folder / _LOCKED).touch()
        environment = os.environ | variables.NO_OTHER_CACHES | {_FOLDER_VARIABLE: str(folder)}
        for name in (*variables.BUILD_CACHES, *variables.PROCESS_CACHES):
            environment[name] = str(folder / name)
            (folder / name).mkdir()
        if library := _preload_library():
            # A file in memory needs no folder that allows programs, and its path has no space.
            file = stack.enter_context(os.fdopen(memory_file("kernelsweep-preload"), "wb", buffering=0))
            file.write(library)
            own = f"/proc/{os.getpid()}/fd/{file.fileno()}"
            environment["LD_PRELOAD"] = ":".join(filter(None, (os.environ.get("LD_PRELOAD"), own)))
        yield environment


def run_folder() -> Path | None:
    """In a worker, a folder that lasts as long as the run."""
    return Path(os.environ[_FOLDER_VARIABLE]) if _FOLDER_VARIABLE in os.environ else None
