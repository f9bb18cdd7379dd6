"""What a cell read, as its shard lists it, and whether all of that is still the same."""

import os
import shutil
import stat
from collections.abc import Callable, Container
from functools import cache, cached_property
from importlib.machinery import PathFinder
from pathlib import Path

from kernelsweep.core.digests import Digests
from kernelsweep.core.files import NOTES, RESULTS, digest
from kernelsweep.core.local_names import LocalNames, is_in_project, local_names
from kernelsweep.core.privacy import INSTALLED, Privacy
from kernelsweep.core.salting import salted
from kernelsweep.machine import installed, variables
from kernelsweep.shard import Reads, Shard

# The kinds in a shard's `reads`. docs/method.md explains them.
FILES, LOOKED_AT, FOLDERS, PACKAGES = "files", "looked_at", "folders", "packages"
MODULES, PROGRAMS, LIBRARIES, VARIABLES = "modules", "programs", "libraries", "variables"
LINKS, SEARCHED = "links", "searched"
ABSENT = ""
_UNREADABLE, _NO_PLAIN_FILE = "unreadable", "no plain file"
_HOLD_NAMES = (FOLDERS, LINKS)
_UNLISTED = {"__pycache__", RESULTS.name, NOTES.parent.name, ".git"}


def private_search_folders(variable: str, names: LocalNames) -> list[str]:
    """The folders of a search path, such as PATH, that are neither the project's nor installed ones."""
    if variable == "PYTHONPATH":
        entries = installed.module_path()  # an editable install adds its checkout
    else:
        entries = os.environ.get(variable, "").split(os.pathsep)
    folders = (os.path.normpath(entry) for entry in entries if entry.startswith("/"))
    by_name = {f"{names.portable(folder)}/": folder for folder in folders}
    return [
        folder for name, folder in by_name.items() if not (is_in_project(name) or name.startswith(INSTALLED))
    ]


class State:
    """Answers, once each, what a cell would find now. Call `digests.save` at the end."""

    def __init__(self, names: LocalNames, privacy: Privacy | None = None) -> None:
        self._names, self.digests, self._privacy = names, Digests(), privacy or Privacy(names)
        self._lookups: dict[str, Callable[[str], str]] = {
            FILES: self._file,
            LOOKED_AT: self._file,
            FOLDERS: self._folder,
            LINKS: lambda name: digest(names.scrub(str(Path(names.local(name)).readlink()))),
            PACKAGES: lambda name: installed.package_digest(names.local(name), self.digests),
            MODULES: self._module,
            PROGRAMS: lambda name: self._name_of(shutil.which(name)),
            LIBRARIES: self._library,
            SEARCHED: self._holders,
            VARIABLES: lambda name: variables.digest_among(name, self._variables),
        }
        self.of, self._is_still = cache(self._look_up), cache(self._compare)
        self._search_folders = cache(lambda variable: private_search_folders(variable, names))

    def _look_up(self, kind: str, name: str) -> str:
        try:
            return self._lookups[kind](name)
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT
        except OSError:
            return _UNREADABLE

    def _name_of(self, path: str | None) -> str:
        return self._names.portable(os.path.abspath(path)) if path else ABSENT  # noqa: PTH100

    def _file(self, name: str) -> str:
        path = self._names.local(name)
        facts = os.stat(path)  # noqa: PTH116
        return self.digests.of_file(path, facts) if stat.S_ISREG(facts.st_mode) else _NO_PLAIN_FILE

    def _folder(self, name: str) -> str:
        return digest(sorted({entry.name for entry in Path(self._names.local(name)).iterdir()} - _UNLISTED))

    @cached_property
    def module_path(self) -> list[str]:
        return installed.module_path()

    @cached_property
    def _variables(self) -> dict[str, str]:
        return variables.all_digests()

    def _module(self, name: str) -> str:
        """`name` is a top-level module's, or a folder and a module in it."""
        folder, _, module = name.rpartition("/")
        found = PathFinder.find_spec(module, [self._names.local(folder)] if folder else self.module_path)
        return self._name_of(found.origin if found else None)

    def _library(self, name: str) -> str:
        folders = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
        return self._name_of(next((f"{each}/{name}" for each in folders if Path(each, name).exists()), None))

    def _holders(self, name: str) -> str:
        """`name` is a variable and a file that its folders were searched for, as in `PATH/ld`."""
        variable, _, file = name.partition("/")
        paths = (f"{folder}/{file}" for folder in self._search_folders(variable))
        holders = [self._names.portable(path) for path in paths if os.path.exists(path)]  # noqa: PTH110
        return salted(variable, digest(holders)) if holders else ABSENT

    def _is_users_content(self, kind: str, name: str) -> bool:
        if kind not in (FILES, LOOKED_AT, FOLDERS, LINKS) or name.startswith(INSTALLED):
            return False
        return self.of(kind, name) not in (ABSENT, _UNREADABLE, _NO_PLAIN_FILE)

    def to_store(self, kind: str, name: str) -> str:
        """As `of`, in the form that a shard may hold."""
        found = self.of(kind, name)
        if not self._is_users_content(kind, name):
            return found
        path = Path(self._names.local(name))
        needs_salt = not is_in_project(name) if kind in _HOLD_NAMES else self._privacy.needs_salt(path)
        return salted(path.name, found) if needs_salt else found

    def _compare(self, kind: str, name: str, then: str) -> bool:
        found = self.of(kind, name)
        if not self._is_users_content(kind, name):
            return then == found
        path = Path(self._names.local(name))
        if then != found:
            return then == salted(path.name, found)
        # If git has come to ignore the file, its plain digest must not reach an archive.
        return kind in _HOLD_NAMES or not self._privacy.why_private(path)

    def is_as(self, reads: Reads) -> bool:
        return all(
            kind in self._lookups and self._is_still(kind, name, then)
            for kind, found in reads.items()
            for name, then in found.items()
        )


def summary(reads: Reads, sources: Container[str]) -> dict[str, str]:
    """For people: the user's files beyond the key's `sources`, the packages, and variables that are set."""
    files = {name: then for name, then in reads.get(FILES, {}).items() if name not in sources}
    found = {name: then for name, then in files.items() if not name.startswith(INSTALLED)}
    found |= {f"${name}": then for name, then in reads.get(VARIABLES, {}).items()}
    found |= {f"package {Path(name).name}": then for name, then in reads.get(PACKAGES, {}).items()}
    return {name: then for name, then in found.items() if then != ABSENT}


def files_read(shard: Shard, working_copy: Path) -> list[Path]:
    """Where they really lie, for a cell that ran in `working_copy`. An installed package is its folder."""
    names = local_names(working_copy)
    read = shard["reads"].get(FILES, {}) | shard["reads"].get(PACKAGES, {})
    return sorted({Path(names.local(name)).resolve() for name, then in read.items() if then != ABSENT})
