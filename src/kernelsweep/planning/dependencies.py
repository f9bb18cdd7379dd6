"""What a key holds before anything has run: the files that a request names, and kernelsweep's own code.

All else that a cell depends on is recorded while it runs, by `workers/audit.py`.
"""

import ast
import glob
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.machinery import PathFinder, all_suffixes
from importlib.util import find_spec
from pathlib import Path

from kernelsweep.backends import INCLUDE
from kernelsweep.core.digests import Digests, is_remark, signature, source_digest
from kernelsweep.core.files import PACKAGE, digest
from kernelsweep.core.local_names import local_names
from kernelsweep.core.privacy import Privacy
from kernelsweep.core.request import Sources
from kernelsweep.core.salting import salted
from kernelsweep.machine import installed, packages

OUTSIDE = "outside"
_C_SUFFIXES = (".c", ".cpp", ".cu", ".cl", ".h", ".hpp", ".cuh")
_C_INCLUDE = re.compile(r"""^\s*#\s*include\s*["<]([^">\n]+)""", re.MULTILINE)
_FILE_NAME = re.compile(r"[\w./*-]{1,200}\.(?!py$)[A-Za-z]\w{0,7}")
_IMPORT = "import "


@dataclass(frozen=True)
class TracedFile:
    """`name` holds no local folder, and `digest` enters keys."""

    path: str
    name: str
    digest: str
    signature: str
    is_own: bool  # kernelsweep's, not the user's

    def is_unchanged(self) -> bool:
        path = Path(self.path)
        if not path.is_file():
            return False
        if signature(path.stat()) == self.signature:
            return True
        plain = source_digest(path)
        return self.digest in (plain, salted(path.name, plain))


@dataclass(frozen=True)
class Dependencies:
    """`code` is one digest over kernelsweep's own files; `Tracer.code` lists them."""

    sources: dict[str, str]
    code: str
    packages: dict[str, str]


def _nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Those that can run."""
    yield node
    children: Iterable[ast.AST] = ast.iter_child_nodes(node)
    if isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
        children = node.orelse
    for child in children:
        if not is_remark(child):
            yield from _nodes(child)


def _mentions(path: Path) -> Iterator[str]:
    """A module's imports, and the data files that it names, such as a template or a C source."""
    if path.suffix in _C_SUFFIXES:
        yield from _C_INCLUDE.findall(path.read_text(errors="replace"))
        return
    with suppress(SyntaxError, ValueError):  # whatever imports it will say so
        for node in _nodes(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (_IMPORT + alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                start = "." * node.level + (f"{node.module}." if node.module else "")
                yield from (_IMPORT + start + alias.name for alias in node.names)
            elif isinstance(node, ast.JoinedStr):
                texts = (part.value if isinstance(part, ast.Constant) else "*" for part in node.values)
                yield from filter(_FILE_NAME.fullmatch, ["".join(map(str, texts)).removeprefix("*/")])
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield from filter(_FILE_NAME.fullmatch, [node.value])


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
    """`home` is the working copy. Call `save` at the end."""

    def __init__(self, home: Path) -> None:
        self._home, self._digests = _normal(home), Digests()
        self._privacy = Privacy(local_names(home))
        self._version = self._digests.of_file(__file__, Path(__file__).stat())
        self.files: dict[Path, TracedFile] = {}
        self.code: dict[str, dict[str, str]] = {}
        self.trace, self._reached = cache(self._trace), cache(self._reach)
        self._imported, self._used_by = cache(self._find_module), cache(self._follow)
        self._site_folders = cache(installed.site_folders)

    def save(self) -> None:
        self._digests.save()

    def _file(self, path: Path) -> TracedFile:
        if path not in self.files:
            facts, is_own = path.stat(), path.is_relative_to(PACKAGE)
            content = self._digests.of_file(str(path), facts)
            if not is_own and self._privacy.needs_salt(path):
                content = salted(path.name, content)
            if is_own or path.is_relative_to(self._home):
                name = str(path.relative_to(PACKAGE if is_own else self._home))
            else:
                name = f"{OUTSIDE}/{content[:8]}/{path.name}"
            self.files[path] = TracedFile(str(path), name, content, signature(facts), is_own)
        return self.files[path]

    def _find_module(self, module: str, followed: frozenset[str]) -> list[Path]:
        """Nothing for an installed package, unless it is among the `followed`."""
        top, *rest = module.split(".")
        if top == PACKAGE.name:
            return [*_module_files([PACKAGE.parent], [top, *rest])]
        if top in sys.stdlib_module_names or not top.isidentifier():
            return []
        local = PathFinder.find_spec(top, [str(Path.cwd()), str(self._home)])
        spec = local if local and local.origin else find_spec(top) or local
        if not spec:
            return []
        folders = [Path(folder) for folder in spec.submodule_search_locations or ()]
        files = [Path(spec.origin)] if spec.origin and spec.has_location else []
        is_installed = any(
            path.is_relative_to(site) for path in files or folders for site in self._site_folders()
        )
        if is_installed and top not in followed:
            return []
        return [_normal(path) for path in (*files, *_module_files(folders, rest))]

    def _follow(self, path: Path, followed: frozenset[str]) -> list[Path]:
        file, found = self._file(path), []
        if path.suffix not in (".py", *_C_SUFFIXES):
            return []
        mentions = self._digests.remembered(
            f"mentions {path.suffix} {file.digest}", self._version, 0, lambda: "\n".join({*_mentions(path)})
        )
        for mention in mentions.splitlines():
            module = mention.removeprefix(_IMPORT)
            if module == mention:
                for folder in (path.parent, INCLUDE):
                    named = (folder / name for name in glob.glob(mention, root_dir=folder))  # noqa: PTH207
                    found += [_normal(each) for each in named if each.is_file()]
            elif level := len(module) - len(module.lstrip(".")):
                start = path.parents[min(level, len(path.parents)) - 1]
                found += [*start.glob("__init__.py"), *_module_files([start], module.lstrip(".").split("."))]
            elif not file.is_own or module.startswith(f"{PACKAGE.name}."):
                found += self._imported(module, followed)
        return found

    def _reach(self, modules: tuple[str, ...]) -> list[TracedFile]:
        followed = frozenset(module.partition(".")[0] for module in modules) - {PACKAGE.name}
        return self._reach_from(
            [path for module in modules for path in self._imported(module, followed)], followed
        )

    def _reach_from(self, waiting: list[Path], followed: frozenset[str]) -> list[TracedFile]:
        seen: set[Path] = set()
        while waiting:
            if (path := waiting.pop()) not in seen:
                seen.add(path)
                waiting += self._used_by(path, frozenset() if self._file(path).is_own else followed)
        return sorted((self.files[path] for path in seen), key=lambda file: file.name)

    def code_behind(self, paths: Iterable[Path]) -> list[TracedFile]:
        """The user's sources that these files import, include or name. No key depends on this."""
        reached = self._reach_from([_normal(path) for path in paths], frozenset())
        return [file for file in reached if not file.is_own and file.path.endswith((".py", *_C_SUFFIXES))]

    def code_digest(self, modules: tuple[str, ...]) -> str:
        """For an output, whose reads nothing records: these modules, with all that they import and name."""
        return digest({file.name: file.digest for file in self._reached(modules)})

    def _trace(self, sources: Sources, modules: tuple[str, ...]) -> Dependencies:
        own = {file.name: file.digest for file in self._reached(modules) if file.is_own}
        self.code[digest(own)] = own
        versions = {name: packages.version(name) for name in sources.packages}
        of_modules = self._reached(tuple(name for name in versions if not versions[name]))
        files = [self._file(_normal(path)) for path in sources.files]
        files += [
            file for file in of_modules if file.path.endswith(tuple(all_suffixes())) and not file.is_own
        ]
        return Dependencies(
            dict(sorted((file.name, file.digest) for file in files)),
            digest(own),
            {name: version for name, version in versions.items() if version},
        )
