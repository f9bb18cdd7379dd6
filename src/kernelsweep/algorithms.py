"""Finds the plug-ins under `kernels/` and reads what they declare, without importing a back end."""

import ast
import importlib
import itertools
import re
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from kernelsweep.backends import BACKENDS
from kernelsweep.errors import UserError, unknown_name
from kernelsweep.files import KERNELS, digest

_PYTHON_IMPLEMENTATIONS = ("taichi*.py", "cuda*.py", "library*.py")
_C_SEARCH = re.compile(r"^// search (\w+):((?: +\d+)+) *$", re.MULTILINE)


@dataclass(frozen=True)
class Variant:
    """One implementation on one back end. The first candidate is the one used without a search."""

    backend: str
    name: str
    file: str
    function: str
    candidates: list[dict[str, Any]]
    widths: list[int] | None = None
    cases: list[str] | None = None
    rung: str | None = None
    line: int = 0

    def handles(self, case: str, width: int) -> bool:
        return (self.widths is None or width in self.widths) and (self.cases is None or case in self.cases)


def _candidates(search: dict[str, list[Any]] | list[dict[str, Any]] | None) -> list[dict[str, Any]]:
    if isinstance(search, dict):
        return [dict(zip(search, values, strict=True)) for values in itertools.product(*search.values())]
    return list(search or [{}])


def _python_variants(path: Path) -> list[Variant]:
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}: {error.msg}") from error
    variants = []
    for function in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
        for call in function.decorator_list:
            if not (isinstance(call, ast.Call) and ast.unparse(call.func).split(".")[-1] == "variant"):
                continue
            try:
                backends = [ast.literal_eval(argument) for argument in call.args]
                options = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
            except ValueError as error:
                raise UserError(f"{path}, line {call.lineno}: @variant takes literals only") from error
            name, candidates = options.pop("name", function.name), _candidates(options.pop("search", None))
            for option in options.keys() - {"widths", "cases", "rung"}:
                valid = ("name", "search", "widths", "cases", "rung")
                raise UserError(f"{path}, line {call.lineno}: {unknown_name('option', option, valid)}")
            for backend in backends:
                if backend not in BACKENDS:
                    raise UserError(
                        f"{path}, line {call.lineno}: {unknown_name('back end', backend, BACKENDS)}"
                    )
                variants.append(
                    Variant(backend, name, path.name, function.name, candidates, line=call.lineno, **options)
                )
    return variants


def _c_variant(path: Path) -> Variant:
    declared = _C_SEARCH.findall(path.read_text(errors="replace"))
    search = {name: [int(value) for value in values.split()] for name, values in declared}
    name = path.stem.removeprefix("cpu").lstrip("_") or "tuned"
    return Variant("c", name, path.name, "run", _candidates(search))


class Algorithm:
    """A folder with a `spec.py`. One whose name starts with `_` belongs to a study, not to the suite."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name.lstrip("_")

    def load(self, file: str) -> ModuleType:
        """Import one of the folder's files, so that relative imports reach its siblings."""
        root = self.folder.parent.resolve()
        package = f"kernelsweep_plugins_{digest(str(root))}"
        if package not in sys.modules:
            sys.modules[package] = ModuleType(package)
            sys.modules[package].__path__ = [str(root)]
        # Bytecode is keyed by whole seconds and length, so it could outlive an edit.
        previous, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            return importlib.import_module(f"{package}.{self.folder.name}.{Path(file).stem}")
        finally:
            sys.dont_write_bytecode = previous

    @cached_property
    def spec(self) -> Any:
        path = self.folder / "spec.py"
        try:
            spec = self.load("spec.py")
        except Exception as error:
            raise UserError(f"{path} cannot be imported: {type(error).__name__}: {error}") from error
        for required in ("inputs", "outputs", "reference", "cost"):
            if not hasattr(spec, required):
                raise UserError(f"{path} lacks the function `{required}`")
        return spec

    @property
    def cases(self) -> list[str]:
        return list(getattr(self.spec, "CASES", [""]))

    @cached_property
    def variants(self) -> list[Variant]:
        python_files = sorted(
            path for pattern in _PYTHON_IMPLEMENTATIONS for path in self.folder.glob(pattern)
        )
        variants = [variant for path in python_files for variant in _python_variants(path)]
        variants += [_c_variant(path) for path in sorted(self.folder.glob("cpu*.c"))]
        for first, second in itertools.combinations(variants, 2):
            clash = (first.backend, first.name) == (second.backend, second.name)
            if clash and any(
                first.handles(case, width) and second.handles(case, width)
                for case in [*self.cases, *(first.cases or [])]
                for width in (32, 64)
            ):
                raise UserError(
                    f"{self.folder}: {first.file} and {second.file} both declare "
                    f"'{first.name}' for {first.backend}; rename one"
                )
        return variants

    def sources(self, variant: Variant) -> tuple[Path, ...]:
        """The files that decide what `variant` measures: its own, the spec, and their helpers."""
        patterns = BACKENDS[variant.backend].sources
        paths = {self.folder / variant.file}
        paths |= {path for pattern in patterns for path in self.folder.glob(pattern)}
        paths -= {self.folder / other.file for other in self.variants if other.file != variant.file}
        folders = [self.folder]
        if shared := getattr(self.spec, "SHARED", None):
            folders.append(self.folder.parent / shared)
            paths |= {path for pattern in patterns for path in folders[1].glob(pattern)}
        for path in (path for folder in folders for path in folder.glob("*.py")):
            if not any(path.match(pattern) for pattern in _PYTHON_IMPLEMENTATIONS):
                paths.add(path)
        return tuple(sorted(paths))


def require_valid_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,59}", name) or name.lower() == "all":
        raise UserError(
            f"'{name}' cannot name an algorithm: use up to 60 ASCII letters, digits, '_' and '-', "
            "starting with a letter, and not 'all'"
        )


def find_algorithms(root: Path = KERNELS) -> dict[str, Algorithm]:
    """The suite, by lower-case name."""
    folders = sorted(spec.parent for spec in root.glob("*/spec.py") if spec.parent.name[0] not in "_.")
    for folder in folders:
        require_valid_name(folder.name)
    return {folder.name.lower(): Algorithm(folder) for folder in folders}
