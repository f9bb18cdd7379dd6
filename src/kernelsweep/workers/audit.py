"""Records what a cell reads, so that the next run can tell whether its shard still holds."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from kernelsweep.core import read_log
from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.files import KERNELS, PACKAGE, boot_id, digest, home
from kernelsweep.core.local_names import is_in_project
from kernelsweep.machine import variables
from kernelsweep.machine.reads import summary
from kernelsweep.workers.environment import run_folder
from kernelsweep.workers.job_file import Header
from kernelsweep.workers.read_list import Places, ReadList

_CODE = (".py", ".pyc", ".c", ".cc", ".cpp", ".cu", ".h", ".hpp", ".cuh")
_EDITED = "{} was edited while the sweep ran; run it again"
_EVERY_CELL = ""
# A library may keep what it read for an earlier cell of this process. By the problem that it may serve.
_read_earlier: dict[str, read_log.Entries] = {}


class _ImportLog:
    """Logs each search for a module, since a new file may be found first next time."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if top not in sys.stdlib_module_names and top != PACKAGE.name:
            for folder in sys.path if path is None else path:
                read_log.note_file(read_log.IMPORTED, f"{folder or '.'}/{name.rpartition('.')[2]}")
        with read_log.paused():  # it lists whole folders, whose other files do not matter
            return PathFinder.find_spec(name, path, target)


def _locations(module: object) -> list[str]:
    """Its file, or the folders of a namespace package. Asking a lazy module itself would load it."""
    spec = vars(module).get("__spec__") if isinstance(module, ModuleType) else None
    if not spec:
        return []
    return [spec.origin] if spec.has_location else [*(spec.submodule_search_locations or ())]


def _loaded_modules() -> Iterator[tuple[str, str]]:
    """As log entries. A worker has imported its back end before its first cell."""
    for name, module in list(sys.modules.items()):
        is_own = name == PACKAGE.name or module is sys.modules["__main__"]
        if "." not in name and name not in sys.stdlib_module_names and not is_own:
            for location in _locations(module):
                yield read_log.IMPORTED, name
                yield read_log.OPENED, str(Path(location).absolute())


class Audit:
    """Create it before the cell loads anything, and always call `finish`."""

    def __init__(self, job: Job, header: Header) -> None:
        self._job, self._header, self._files = job, header, header.files_of(job)
        self._times, self._modules = self._change_times(), set(sys.modules)
        self._places = Places()
        self._environment = dict(os.environ)
        if folder := run_folder():
            # Only cells that share one `compile_s` share a cache.
            build = digest([str(Path.cwd()), vars(replace(job.cell, study="", timing=""))])
            os.environ |= {name: str(folder / name / build) for name in variables.BUILD_CACHES}
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _ImportLog)
        read_log.start()

    def _change_times(self) -> list[int | None]:
        paths = (Path(file.path) for file in self._files)
        return [path.stat().st_ctime_ns if path.exists() else None for path in paths]

    def edit(self) -> str:
        """Why the cell cannot count, if a file of its key has changed since the plan."""
        with read_log.paused():
            # The change time also shows an edit that was undone while the cell ran.
            for file, before, now in zip(self._files, self._times, self._change_times(), strict=True):
                if now != before or not file.is_unchanged():
                    return _EDITED.format(file.name)
        return ""

    def _forget_users_modules(self) -> set[str]:
        """So that the next cell in this process starts from their files again. Returns those files."""
        new = {name: _locations(sys.modules[name]) for name in sys.modules.keys() - self._modules}
        forgotten = set()
        for name, locations in new.items():
            if "_plugins_" in name or any(
                self._places.is_users(str(Path(each).absolute())) for each in locations
            ):
                forgotten |= {*locations, getattr(sys.modules.pop(name), "__cached__", "")}
        return forgotten

    def _with_earlier_reads(self, entries: read_log.Entries, forgotten: set[str]) -> read_log.Entries:
        problem = digest([self._job.cell.algorithm, self._job.cell.params])
        project, kernels = f"{self._places.names.project}/", f"{(home() / KERNELS).resolve()}/"
        for (kind, name), started_ns in entries.items():
            is_read_by_each_cell = name in forgotten or (name.startswith(kernels) and name.endswith(_CODE))
            if kind != read_log.IMPORTED and not is_read_by_each_cell:
                serves = problem if name.startswith((project, kernels)) else _EVERY_CELL
                _read_earlier.setdefault(serves, {}).setdefault((kind, name), started_ns)
        return entries | _read_earlier.get(_EVERY_CELL, {}) | _read_earlier.get(problem, {})

    def finish(self, outcome: Outcome) -> Outcome:
        """The outcome with its reads, or a failure if what it measured has been edited meanwhile."""
        for entry in _loaded_modules():
            read_log.note(*entry)
        entries = read_log.stop()
        sys.meta_path.remove(_ImportLog)
        os.environ.clear()
        os.environ.update(self._environment)
        entries = self._with_earlier_reads(entries, self._forget_users_modules())
        found = ReadList(entries, self._places, self._header)
        if reason := _EDITED.format(found.edited[0]) if found.edited else self.edit():
            return Outcome(status="failed", reason=reason)
        # A library cannot be unloaded, and would count for every later cell.
        libraries = (os.path.abspath(path) for path in read_log.loaded_libraries())  # noqa: PTH100
        holds_library = any(is_in_project(self._places.names.portable(path)) for path in libraries)
        reads = found.reads if boot_id() == self._header.boot_id else found.for_another_machine()
        return replace(
            outcome,
            provenance=outcome.provenance | {"read": summary(reads, self._job.sources)},
            reads=reads,
            is_process_clean=outcome.is_process_clean and not holds_library,
        )
