"""Follows imports, includes and file names to everything that a piece of work depends on."""

import glob
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import PathFinder, all_suffixes
from importlib.util import find_spec
from pathlib import Path

from kernelsweep.backends import INCLUDE
from kernelsweep.core.files import NOTES, PACKAGE, RESULTS, digest, file_digest, keep_note, read_cache
from kernelsweep.core.request import Sources
from kernelsweep.machine import packages, variables
from kernelsweep.planning import scanning
from kernelsweep.planning.traced import TracedFile
from kernelsweep.toolchain import c_compiler

OUTSIDE = "outside"
_NOTE, _MOST_NOTED = NOTES / "scans.json", 5000


@dataclass(frozen=True)
class Dependencies:
    """`code` is one digest over kernelsweep's own files; `Tracer.code` lists them."""

    sources: dict[str, str]
    code: str
    packages: dict[str, str]
    variables: dict[str, str]


@dataclass
class _Found:
    files: list[tuple[Path, bool]] = field(default_factory=list)  # each with whether C code includes it
    packages: list[str] = field(default_factory=list)


def _normal(path: Path) -> Path:
    """Without `..`, and with its links kept where that is still the same file."""
    plain = Path(os.path.abspath(path))  # noqa: PTH100
    return plain if plain.exists() and plain.samefile(path) else path.resolve()


def _module_files(folders: Iterable[Path], parts: list[str]) -> Iterator[Path]:
    """The files that importing `parts` from these folders runs. The last part may be no module."""
    for folder in folders:
        for part in parts:
            forms = [
                folder / part / "__init__.py",
                *(folder / f"{part}{suffix}" for suffix in all_suffixes()),
            ]
            yield from [form for form in forms if form.is_file()][:1]
            folder /= part


class Tracer:
    """`home` is the working copy. Parsing is slow, so what a content held is noted for the next run."""

    def __init__(self, home: Path) -> None:
        self._home, self._scanner = _normal(home), file_digest(Path(scanning.__file__))
        self._noted, self._has_news = read_cache(_NOTE).get(self._scanner, {}), False
        self.files: dict[Path, TracedFile] = {}
        self.code: dict[str, dict[str, str]] = {}
        self.trace, self._scan = cache(self._trace), cache(self._scan_afresh)
        self._absolute, self._named_by = cache(self._import_absolute), cache(self._follow)

    def save(self) -> None:
        if self._has_news:
            keep_note(_NOTE, {self._scanner: dict(list(self._noted.items())[-_MOST_NOTED:])})

    def _scan_afresh(self, path: Path, included: bool) -> scanning.Scan:
        content = file_digest(path)
        if (entry := f"{content}{path.suffix}{'#' * included}") not in self._noted:
            self._noted[entry], self._has_news = vars(scanning.scan(path, included=included)), True
        found = scanning.Scan(**self._noted[entry])
        is_own = path.is_relative_to(PACKAGE)
        if is_own or path.is_relative_to(self._home):
            name = str(path.relative_to(PACKAGE if is_own else self._home))
        else:
            name = f"{OUTSIDE}/{found.digest[:8]}/{path.name}"
        self.files[path] = TracedFile(str(path), name, found.digest, content, is_own)
        return found

    def _import_absolute(self, module: str, followed: frozenset[str]) -> _Found:
        """An installed package counts by its version, unless it is among the `followed`."""
        top, *rest = module.split(".")
        if top == PACKAGE.name:
            return _Found([(path, False) for path in _module_files([PACKAGE.parent], [top, *rest])])
        if top in sys.stdlib_module_names or not top.isidentifier():
            return _Found()
        local = PathFinder.find_spec(top, [str(Path.cwd()), str(self._home)])
        spec = local if local and local.origin else find_spec(top) or local
        if not spec:
            return _Found()
        folders = [Path(folder) for folder in spec.submodule_search_locations or ()]
        files = [Path(spec.origin)] if spec.origin and spec.has_location else []
        names = packages.providers(top)
        if top not in followed and all(
            packages.is_installed(top, path.absolute()) for path in files or folders
        ):
            return _Found(packages=names)
        return _Found([(path, False) for path in (*files, *_module_files(folders, rest))], names)

    def _follow(
        self, path: Path, included: bool, folders: tuple[Path, ...], followed: frozenset[str]
    ) -> _Found:
        """What one file names. Of what kernelsweep's files import, the probes cover other packages."""
        scan, found, is_own = self._scan(path, included), _Found(), self.files[path].is_own
        for module in scan.imports:
            if level := len(module) - len(module.lstrip(".")):
                start = path.parents[min(level, len(path.parents)) - 1]
                parts = module.lstrip(".").split(".")
                beside = [*start.glob("__init__.py"), *_module_files([start], parts)]
                found.files += [(file, False) for file in beside]
            elif not is_own or module.startswith(f"{PACKAGE.name}."):
                imported = self._absolute(module, followed)
                found.files += imported.files
                found.packages += imported.packages
        near = [path.parent, *folders]
        searched = [*near, INCLUDE, *([] if is_own else c_compiler.include_folders())]
        for name in scan.includes:
            found.files += [(folder / name, True) for folder in searched if (folder / name).is_file()]
        for name in scan.names:
            if not (is_own and name.endswith(".py")):
                places = near if is_own or "/" not in name else [*near, self._home]
                found.files += [(file, False) for file in self._matches(name, places)]
        found.files = [(_normal(file), by_c) for file, by_c in found.files]
        return found

    @staticmethod
    def _matches(name: str, folders: list[Path]) -> Iterator[Path]:
        results = RESULTS.absolute()
        for folder in folders:
            for match in glob.glob(os.path.expanduser(name), root_dir=folder):  # noqa: PTH207, PTH111
                if (path := folder / match).is_file() and not path.absolute().is_relative_to(results):
                    yield path

    def _trace(self, sources: Sources, modules: tuple[str, ...]) -> Dependencies:
        followed = frozenset(module.partition(".")[0] for module in modules) - {PACKAGE.name}
        names, waiting = set(), [(_normal(path), False) for path in sources.files]
        for module in (*modules, *sources.packages):
            imported = self._absolute(module, followed)
            waiting += [(_normal(path), False) for path, _ in imported.files]
            names |= {*imported.packages, *([module] if module in sources.packages else [])}
        seen: set[tuple[Path, bool]] = set()
        read: set[str] = set()
        while waiting:
            if (entry := waiting.pop()) not in seen:
                seen.add(entry)
                is_own = entry[0].is_relative_to(PACKAGE)
                found = self._named_by(
                    *entry, *(((), frozenset()) if is_own else (sources.folders, followed))
                )
                waiting += found.files
                names.update(found.packages)
                read.update(() if is_own else self._scan(*entry).variables)
        files = sorted((self.files[path] for path, _ in seen), key=lambda file: file.name)
        own = {file.name: file.digest for file in files if file.is_own}
        self.code[digest(own)] = own
        return Dependencies(
            {file.name: file.digest for file in files if not file.is_own},
            digest(own),
            packages.versions_with_requirements(names),
            variables.digests(read),
        )
