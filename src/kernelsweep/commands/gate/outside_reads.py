"""Refuses a gate in which a revision would run code that is not its own."""

import filecmp
import re
import sys
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kernelsweep.commands.gate.checkout import Checkout
from kernelsweep.commands.gate.redirect import installed_from
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import CONFIG, KERNELS, PACKAGE, RESULTS

_LIBRARY = re.compile(r".*\.(?:a|o|so(?:\.\d+)*|cubin|fatbin|ptx)")
_NEEDS_A_BUILD = re.compile(
    r".*\.(?:[ch](?:pp|xx)?|cc|hh|inl|cuh?|rs|f(?:90|95|03|08)?|go|zig|s|asm|ispc|pyx|pxd|cmake|mk)"
    r"|.*\.(?:[it]pp|inc|def|hip|cl|in|am|ac)"
    r"|(?:.*/)?(?:CMakeLists\.txt|CMakePresets\.json|Makefile|meson\.build|Cargo\.(?:toml|lock))",
    re.IGNORECASE,
)
_READ_BY_NO_BUILD = re.compile(r".*\.(?:md|rst|png|jpg|svg|pdf|ipynb)|(?:LICENSE|README|docs?/|\.git).*")
_SYSTEM = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/libexec")
_BY_RELATIVE_PATH = (
    "reach it by a path from the working copy, or through PYTHONPATH, CPATH or the toolchain's flags"
)


def _is_installed(path: Path) -> bool:
    folders = (*_SYSTEM, sys.prefix, sys.base_prefix)
    is_system = any(path.is_relative_to(each) for each in folders if each not in ("/usr", "/usr/local"))
    return is_system or "site-packages" in path.parts or "dist-packages" in path.parts


def _is_code(path: Path) -> bool:
    """Unlike data, code that git does not track has most likely been built from files that it does."""
    if _LIBRARY.fullmatch(path.name) or _NEEDS_A_BUILD.fullmatch(path.name) or path.suffix == ".py":
        return True
    with suppress(OSError), path.open("rb") as file:
        return file.read(4) == b"\x7fELF"
    return False


@dataclass(frozen=True)
class OutsideReads:
    """`source` is the user's repository. `build_ns` is when `--build` started and ended, if it ran."""

    source: Path
    a: Checkout
    b: Checkout
    build_ns: tuple[int, int] | None

    @cached_property
    def changed(self) -> list[str]:
        names = self.a.files | self.b.files
        return sorted(name for name in names if self.a.files.get(name) != self.b.files.get(name))

    def _copy_of(self, path: Path, name: str) -> bool:
        """Whether `path` is the changed file `name` in another place, or a package that has it."""
        parts = Path(name).parts
        if path.is_dir():
            return path.name in parts[:-1] and path.joinpath(*parts[parts.index(path.name) + 1 :]).is_file()
        if path.name != parts[-1]:
            return False
        versions = (checkout.top / name for checkout in (self.a, self.b))
        has_its_content = any(each.is_file() and filecmp.cmp(each, path, shallow=False) for each in versions)
        return has_its_content or (len(parts) > 1 and path.parent.name == parts[-2])

    def _objection(self, path: Path, unread: Collection[str], inputs: list[str]) -> str:
        """`inputs` are the changed files that a build may read."""
        name = str(path.relative_to(self.source)) if path.is_relative_to(self.source) else ""
        if name in self.a.files or name in self.b.files:
            return f"a tracked file outside its checkout; {_BY_RELATIVE_PATH}"
        if path.is_relative_to(self.a.top) or path.is_relative_to(self.b.top):
            return "a file of the other revision; let --build write only inside the checkout"
        if self.build_ns and self.build_ns[0] <= path.stat().st_ctime_ns <= self.build_ns[1]:
            return "which --build wrote outside the checkout, once for each revision; let it write inside"
        if copied := next((each for each in unread if self._copy_of(path, each)), None):
            return f"a copy of {copied}, which changed; use the repository's own, as `pip install -e` does"
        sources = [each for each in inputs if _NEEDS_A_BUILD.fullmatch(each)]
        is_library = bool(_LIBRARY.fullmatch(path.name)) and not _is_installed(path)
        is_installed_copy = path in installed_from(self.source)
        if is_installed_copy or (name and not _is_installed(path) and _is_code(path)):
            # A header that a cell includes may be compiled into a library as well.
            compiled = sources if is_library or is_installed_copy else []
            if suspects := [*compiled, *(each for each in inputs if each in unread)]:
                return (
                    f"which was not built from it, although {suspects[0]} changed; "
                    "let --build COMMAND build it in each checkout, or copy it there if the two are unrelated"
                )
        elif is_library and not self.build_ns and (missed := [each for each in sources if each in unread]):
            return (
                f"which may be built from {missed[0]}; that changed, and no cell reads it. "
                "Let --build COMMAND build it in each checkout, or give `--build true` if not"
            )
        return ""

    def refuse(self, checkout: Checkout, read: Collection[Path]) -> None:
        """`read` are the files that the cells of this checkout have read."""
        unread = [name for name in self.changed if checkout.top / name not in read]
        ours = {checkout.working_copy / name for name in (KERNELS, CONFIG, RESULTS)}
        inputs = [
            name
            for name in self.changed
            if ours.isdisjoint((checkout.top / name).parents) and not _READ_BY_NO_BUILD.fullmatch(name)
        ]
        for path in sorted(read):
            if (
                path.is_relative_to(checkout.top)
                or path.is_relative_to(PACKAGE.resolve())
                or not path.exists()
            ):
                continue
            if objection := self._objection(path, unread, inputs):
                raise UserError(f"the revision {checkout.commit[:12]} reads {path}, {objection}")
