"""Turns the log of a cell into the list for its shard, without what is temporary or the cell's own."""

import os
import re
import stat
import sys
import sysconfig
import tempfile
from contextlib import suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path

from kernelsweep.core import read_log
from kernelsweep.core.files import NOTES, PACKAGE, RESULTS, digest, keep_note, read_cache
from kernelsweep.core.local_names import is_in_project, local_names
from kernelsweep.core.privacy import INSTALLED, SYSTEM_FOLDERS, Privacy
from kernelsweep.machine import installed, reads, variables
from kernelsweep.shard import Reads
from kernelsweep.workers.environment import run_folder
from kernelsweep.workers.job_file import Header

# No file has this digest, so the cell is measured again.
_EDITED = "edited meanwhile"
_VOLATILE = ("/proc", "/sys", "/dev", "/run", "/var/run", "/var/lib/sss", "/var/cache")
# These differ between nodes or over time. Those that only lead to a library count through that library.
_SYSTEMS_OWN_SETTINGS = re.compile(
    r"""/etc(/(
    (passwd|group|g?shadow|sub[ug]id)-?|nsswitch\.conf|login\.defs|pam\.d|security|selinux|sssd|krb5.*|munge|slurm.*
    |host(s|s\.\w+|name|id|\.conf)|(resolv|gai)\.conf|services|protocols|networks|netconfig|libnl.*|machine-id
    |localtime|timezone|locale\.\w+|[mf]s?tab|[\w-]+[-_](release|version)|issue|debuginfod
    |ssl|pki|ssh|gnutls|gcrypt|crypto-policies|ca-certificates.*
    |ld\.so\..*|alternatives|OpenCL|vulkan|glvnd|egl|libibverbs\.d|X11|X\d+\.hosts|xdg|fonts|terminfo
    |profile.*|bash.*|inputrc|gitconfig|gitattributes|mime\.types|python[\d.]*
    )(/.*)?)?""",
    re.VERBOSE,
)
_DATA_AMONG_THEM = ("/dev/shm/", "/run/media/")
_SEARCH_PATHS = (
    *("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "COMPILER_PATH", "PKG_CONFIG_PATH"),
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"),
)
_OURS = ("shards", "searches", "logs", ".cache")
_COMES_AND_GOES = re.compile(r"^/tmp/\.|/\.cache/|[.-]lock$")  # other programs' locks and caches
_PYTHON_VARIABLE = re.compile(rb"""(?:\[|get(?:env)?\()\s*\\?["']([A-Z][A-Z0-9_]+)\\?["']""")
# Such as "MY_BLOCK" in a list of names, and the start of f"MY_{name}". Any other text may be a secret.
_NAME_IN_PYTHON = re.compile(rb"""["']([A-Z]+(?:_[A-Z]+)+)\\?["']""")
_PREFIX_IN_PYTHON = re.compile(rb"""["']((?:[A-Z]+_)+)\\?["'{%]""")
_SHELL_VARIABLE = re.compile(rb"\$\{?([A-Za-z_]\w*)")

# A worker lives for one run, so its cells share git's answers.
_privacy = cache(Privacy)


def _plain(path: str) -> str:
    """Without `..`. Other links are kept, so that one which is pointed elsewhere shows."""
    before, dots, after = f"{path}/".rpartition("/../")
    return os.path.normpath(f"{os.path.realpath(before + dots)}/{after}" if dots else path).replace("//", "/")


def _source(path: str) -> str:
    with suppress(ValueError):
        return source_from_cache(path) if path.endswith(".pyc") else path
    return path


def _facts(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)  # noqa: PTH116
    except OSError:
        return None


def _first_missing(path: str) -> str:
    """One missing folder stands for all that was looked for in it."""
    parent = path.rpartition("/")[0]
    # Any program may make a folder such as ~/.cache.
    if not parent or parent.rpartition("/")[2].startswith(".") or _facts(parent):
        return path
    return _first_missing(parent)


def _variables_of_script(path: str) -> list[str]:
    """A shell reads the whole environment at once, so its script alone shows which variables matter."""
    with suppress(OSError), Path(path).open("rb") as file:
        if path.endswith(".sh") or re.match(rb"#!.*sh\b", file.readline(200)):
            return [name.decode() for name in _SHELL_VARIABLE.findall(file.read())]
    return []


def _variables_of_python(path: str) -> list[str]:
    with suppress(OSError):
        code = Path(path).read_bytes()
        names = [*_PYTHON_VARIABLE.findall(code), *_NAME_IN_PYTHON.findall(code)]
        names += [prefix + b"*" for prefix in _PREFIX_IN_PYTHON.findall(code)]
        return [name.decode() for name in names]
    return []


class Places:
    """Tells the user's files from installed packages, and from what is no input of any cell."""

    def __init__(self) -> None:
        self.names = local_names()
        folders = installed.site_folders()
        self._sites = sorted({f"{form}/" for each in folders for form in (each, os.path.realpath(each))})
        ignored: list[str | Path] = [
            *_VOLATILE,
            sysconfig.get_path("stdlib"),
            sysconfig.get_path("platstdlib"),
            NOTES,
            NOTES.parent,
        ]
        ignored += [
            *(RESULTS / name for name in _OURS),
            os.environ.get("XAUTHORITY", Path.home() / ".Xauthority"),
        ]
        ignored += filter(None, [run_folder(), sys.pycache_prefix])
        forms = {form for each in ignored for form in (Path(each).absolute(), Path(each).resolve())}
        self._ignored = tuple(f"{form}/" for form in forms if not self.names.project.is_relative_to(form))
        self._search_folders = {
            variable: reads.private_search_folders(variable, self.names) for variable in _SEARCH_PATHS
        }

    def searches_for(self, path: str) -> list[str]:
        """Such as `PATH/ld`, for a path in a folder of PATH that has nothing to do with the project."""
        searches = []
        for variable, folders in self._search_folders.items():
            if around := [folder for folder in folders if f"{path}/".startswith(f"{folder}/")]:
                innermost = max(around, key=len)  # from an outer one, the name would spell the inner one
                searches.append(variable + path.removeprefix(innermost))
        return searches

    def package(self, path: str) -> str:
        """The folder or file, at the top of a site folder, that holds `path`. Empty if there is none."""
        for site in self._sites:
            if path.startswith(site) and not path.startswith(f"{PACKAGE}/"):
                return site + path.removeprefix(site).partition("/")[0]
        return ""

    def is_ignored(self, path: str) -> bool:
        if package := self.package(path):
            return package.endswith(("-info", "__pycache__"))
        if path.startswith(_DATA_AMONG_THEM) and not path.startswith(f"{run_folder()}/"):
            return False
        if _SYSTEMS_OWN_SETTINGS.fullmatch(path):
            return True
        return f"{path}/".startswith(self._ignored) or "/__pycache__" in path

    def is_users(self, path: str) -> bool:
        is_installed = f"{self.names.portable(path)}/".startswith(INSTALLED)  # a project may lie in /usr/src
        return not (is_installed or self.package(path) or self.is_ignored(path))


class ReadList:
    """`edited` names the project's files that changed after a cell which read them had started."""

    def __init__(self, entries: read_log.Entries, places: Places, header: Header) -> None:
        self._places, self._names, self._header = places, places.names, header
        self._state = reads.State(self._names, _privacy(self._names))
        self._state.module_path = header.module_path
        self.reads: Reads = {}
        self.edited: list[str] = []
        # A copy of the environment and a child Python log no variables, so the user's code must name them.
        self._has_unlogged_variables = (read_log.VARIABLE, read_log.ALL_VARIABLES) in entries or any(
            kind == read_log.EXECUTED and Path(name).name.startswith("python") for kind, name in entries
        )
        by_path: dict[str, dict[str, int]] = {}
        self._searches: dict[str, set[str]] = {}  # by path
        for (kind, name), started_ns in entries.items():
            if kind == read_log.VARIABLE:
                if name != read_log.ALL_VARIABLES:
                    self._add_variable(name)
            elif kind == read_log.IMPORTED:
                self._add_import(name)
            else:
                path = _plain(_source(name) if kind == read_log.OPENED else name)
                by_path.setdefault(path, {})[kind] = started_ns
                if kind == read_log.MISSING:  # as it was spelt, since gcc also looks in each `FOLDER/../lib`
                    self._searches.setdefault(path, set()).update(places.searches_for(name))
        facts = {path: _facts(path) for path in by_path if not places.is_ignored(path)}
        gone = (path for path in facts if not facts[path] and by_path[path].keys() - {read_log.MISSING})
        self._temporary = {_first_missing(path) for path in gone if not os.path.islink(path)}  # noqa: PTH114
        self._written_to = {path.rpartition("/")[0] for path in facts if read_log.WRITTEN in by_path[path]}
        for path, found in facts.items():
            self._add_path(path, by_path[path], found)
        self._state.digests.save()

    def _add(self, kind: str, name: str, value: str | None = None) -> None:
        self.reads.setdefault(kind, {})[name] = self._state.to_store(kind, name) if value is None else value

    def _add_variable(self, name: str) -> None:
        if variables.can_change_results(name):
            self._add(reads.VARIABLES, name, variables.digest_among(name, self._header.variables))

    def _add_import(self, name: str) -> None:
        folder, _, module = name.rpartition("/")
        if not folder or _plain(folder) in self._state.module_path:
            self._add(reads.MODULES, module)
        elif self._places.is_users(f"{_plain(folder)}/{module}") and _facts(folder):
            self._add(reads.MODULES, f"{self._names.portable(_plain(folder))}/{module}")

    def _add_package(self, path: str) -> None:
        """Going through a package's files takes as long as a small cell, so a run does it once."""
        name = self._names.portable(path)
        if name in self.reads.get(reads.PACKAGES, ()):
            return
        folder = run_folder()
        note = folder / "packages" / digest(name) if folder else None
        found = read_cache(note).get(name) if note else None
        if found is None:
            found = self._state.of(reads.PACKAGES, name)
            if note:
                keep_note(note, {name: found})
        self._add(reads.PACKAGES, name, found)

    def _add_path(self, path: str, kinds: dict[str, int], facts: os.stat_result | None) -> None:
        if read_log.EXECUTED in kinds:
            self._add(reads.PROGRAMS, Path(path).name)
        if read_log.LOADED in kinds and self._state.of(reads.LIBRARIES, Path(path).name):
            self._add(reads.LIBRARIES, Path(path).name)
        if read_log.LOOKED_AT in kinds and self._is_users_link(path, started_ns=min(kinds.values())):
            self._add(reads.LINKS, self._names.portable(path))
        if package := self._places.package(path):
            self._add_package(package)
        elif not facts:
            self._add_missing(path)
        elif stat.S_ISREG(facts.st_mode):
            self._add_file(path, kinds, has_changed=facts.st_ctime_ns > min(kinds.values()))
        elif read_log.LISTED in kinds and not self._changes_by_itself(path):
            self._add(reads.FOLDERS, self._names.portable(path))

    def _add_missing(self, path: str) -> None:
        missing = _first_missing(path)
        if missing in self._temporary or _COMES_AND_GOES.search(path):
            return
        # A search path's folders may tell of the user's other work, so the variable stands for them.
        if searches := self._searches.get(path):
            for name in sorted(searches):
                self._add(reads.SEARCHED, name)
        else:
            self._add(reads.FILES, self._names.portable(missing), reads.ABSENT)

    def _is_users_link(self, path: str, started_ns: int) -> bool:
        """Not one that the cell has made, or one that only leads to the place where it runs."""
        try:
            facts = os.lstat(path)
        except OSError:
            return False
        if not stat.S_ISLNK(facts.st_mode) or facts.st_ctime_ns > started_ns:
            return False
        places = (self._names.working_copy, Path(tempfile.gettempdir()).resolve())
        leads_here = any(place.is_relative_to(os.path.realpath(path)) for place in places)
        return self._places.is_users(path) and not leads_here

    def _changes_by_itself(self, folder: str) -> bool:
        """Python lists its module path to find packages' metadata."""
        busy = (tempfile.gettempdir(), "/tmp", *self._state.module_path, *sys.path, *self._written_to)
        return folder in busy or any(written.startswith(f"{folder}/") for written in self._written_to)

    def _add_file(self, path: str, kinds: dict[str, int], *, has_changed: bool) -> None:
        name = self._names.portable(path)
        is_read = bool(kinds.keys() & {read_log.OPENED, read_log.EXECUTED, read_log.LOADED})
        if read_log.WRITTEN in kinds and (has_changed or not is_read):
            return  # what a cell has made follows from the rest
        if not is_read and path.startswith(f"{PACKAGE}/"):
            return  # `inspect` looks at the file of every module
        if has_changed and is_read and is_in_project(name):
            self.edited.append(name)
        self._add(reads.FILES if is_read else reads.LOOKED_AT, name, _EDITED if has_changed else None)
        if read_log.EXECUTED in kinds or path.endswith(".sh"):
            for variable in _variables_of_script(path):
                self._add_variable(variable)
        if self._has_unlogged_variables and is_read and path.endswith(".py") and self._places.is_users(path):
            for variable in _variables_of_python(path):
                self._add_variable(variable)

    def for_another_machine(self) -> Reads:
        """A cluster's planner cannot see a node's system folders. The node's probes stand for them."""

        def is_shared(kind: str, name: str, then: str) -> bool:
            if kind == reads.SEARCHED:
                return then == reads.ABSENT  # the node's search path may be longer than the planner's
            is_users_file = kind != reads.FOLDERS and then and not name.startswith((*SYSTEM_FOLDERS, "/etc/"))
            return bool(is_users_file) or not name.startswith("/")

        return {
            kind: {name: then for name, then in found.items() if is_shared(kind, name, then)}
            for kind, found in self.reads.items()
            if kind not in (reads.PROGRAMS, reads.LIBRARIES)
        }
