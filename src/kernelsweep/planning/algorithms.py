"""Finds the plug-ins under `kernels/` and reads what they declare, without importing a back end."""

import glob
import itertools
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.backend import Variant
from kernelsweep.core.errors import UserError, say
from kernelsweep.core.files import KERNELS
from kernelsweep.core.request import Sources
from kernelsweep.machine import packages
from kernelsweep.planning.benchmarks import Params, Placements
from kernelsweep.planning.folder import KernelFolder
from kernelsweep.planning.variants import read_variants

_SOURCES = (
    *(".py", ".pyx", ".c", ".C", ".cc", ".cpp", ".cxx", ".cu", ".cl", ".hip", ".ispc"),
    *(".f", ".f90", ".F90", ".rs", ".go", ".jl", ".zig", ".s", ".S"),
)


class Algorithm(KernelFolder):
    @cached_property
    def placements(self) -> Placements:
        """Only of a benchmark."""
        return Placements(self)

    def functions_at(self, points: Iterable[Params]) -> list[Variant]:
        """A benchmark's candidates, each on the back ends that it has at any of these values of the axes."""
        placements = self.placements.at(points)
        return [
            Variant(
                backend=backend,
                name=candidate.name,
                file=self.file.name,
                function=candidate.name,
                candidates=[{}],
                tolerance=self.benchmark.tolerance_of(candidate),
                place=place,
            )
            for place, candidate in enumerate(self.benchmark.candidates)
            for backend in sorted({each.backend_of(candidate.name) for each in placements})
        ]

    @cached_property
    def variants(self) -> list[Variant]:
        if self.is_one_file:
            return self.functions_at([{}])
        variants = list(read_variants(self.folder, all_backends()))
        for first, second in itertools.combinations(variants, 2):
            clash = (first.backend, first.name) == (second.backend, second.name)
            if clash and any(
                first.handles(case, dtype) and second.handles(case, dtype)
                for case in [*self.spec.cases, *(first.cases or [])]
                for dtype in self.spec.dtypes
            ):
                raise UserError(
                    f"{self.folder}: {first.file} and {second.file} both declare "
                    f"'{first.name}' for {first.backend}; rename one"
                )
        return variants

    @cached_property
    def _declared(self) -> tuple[list[Path], list[str]]:
        """The files and the packages of the spec's `DEPENDS`."""
        files, names = [], []
        for entry in self.spec.depends:
            found = [self.folder / name for name in glob.glob(entry, root_dir=self.folder, recursive=True)]  # noqa: PTH207
            if not found and not (packages.version(entry) or packages.is_importable(entry)):
                raise UserError(
                    f"{self.folder / 'spec.py'}: DEPENDS has '{entry}', which matches no file from that "
                    "folder and is no installed package"
                )
            names += [] if found else [entry]
            files += [file for path in found for file in (path.rglob("*") if path.is_dir() else [path])]
        return sorted({file for file in files if file.is_file() and "__pycache__" not in file.parts}), names

    def sources(self, variant: Variant) -> Sources:
        """The files that are known to decide the variant's result before it has run."""
        if self.is_one_file:
            return Sources((self.file,))
        declared_files, declared_packages = self._declared
        backend = all_backends()[variant.backend]
        names = (
            "spec.py",
            variant.file,
            "__init__.py",
            "../__init__.py",
            *backend.companions,
            *(all_backends()[backend.variants_of].companions if backend.variants_of else ()),
        )
        files = [path for name in names if (path := self.folder / name).is_file()]
        return Sources((*files, *declared_files), tuple(declared_packages))

    def unused_sources(self) -> list[Path]:
        """Code that a user may believe to be measured: no back end takes it, and no other file names it."""
        taken = [
            each for backend in all_backends().values() for each in (*backend.files, *backend.companions)
        ]
        code = [
            path for path in sorted(self.folder.glob("[!._]*")) if path.suffix in (*_SOURCES, ".h", ".cuh")
        ]
        unused = []
        for path in code:
            if path.suffix in _SOURCES and not any(map(path.match, ("spec.py", *taken))):
                name = re.escape(path.name)
                mention = (
                    rf"\b{name}|(from|import) .*\b{re.escape(path.stem)}\b" if path.suffix == ".py" else name
                )
                texts = (other.read_text(errors="replace") for other in code if other != path)
                if path not in self._declared[0] and not any(re.search(mention, text) for text in texts):
                    unused.append(path)
        return unused


def require_valid_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,59}", name) or name.lower() == "all":
        raise UserError(
            f"'{name}' cannot name an algorithm: use up to 60 ASCII letters, digits, '_' and '-', "
            "starting with a letter, and not 'all'"
        )


def find_algorithms(root: Path = KERNELS) -> dict[str, Algorithm]:
    """The suite, by lower-case name."""
    folders = sorted(spec.parent for spec in root.glob("*/spec.py") if spec.parent.name[0] not in "_.")
    for file in root.glob("[!._]*.py"):
        if re.search(rb"^BENCHMARK\b", file.read_bytes(), re.MULTILINE):
            if file.with_suffix("").is_dir():
                raise UserError(
                    f"{file} and the folder {file.with_suffix('')} have one name; rename the file, "
                    "or delete the folder if it is a shipped algorithm that you do not need"
                )
            folders.append(file.with_suffix(""))
        elif b"Benchmark(" in file.read_bytes():
            say(f"{file} is not measured: it must set BENCHMARK = kernelsweep.Benchmark(...)")
    for folder in folders:
        require_valid_name(folder.name)
    return {folder.name.lower(): Algorithm(folder) for folder in sorted(folders)}
