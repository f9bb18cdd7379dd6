"""Imports one algorithm under `kernels/`: the files of a folder, or a single file."""

import importlib
import sys
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import ModuleType

from kernelsweep.backends.function.benchmark import Benchmark
from kernelsweep.core.errors import UserError, describe_error
from kernelsweep.core.files import digest
from kernelsweep.core.spec import Spec
from kernelsweep.planning.specs import checked_cost, read_spec


class KernelFolder:
    """A folder with a `spec.py`. One whose name starts with `_` belongs to a study, not to the suite.

    Where there is only a `<folder>.py`, its `BENCHMARK` is the algorithm. `file` is whichever there is.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name.lstrip("_")
        single = folder.with_name(f"{folder.name}.py")
        self.is_one_file = single.is_file() and not (folder / "spec.py").is_file()
        self.file = single if self.is_one_file else folder / "spec.py"

    def load(self, file: str) -> ModuleType:
        """Import one of the folder's files, so that relative imports reach its siblings."""
        return self._import(f"{self.folder.name}.{Path(file).stem}")

    def _import(self, name: str) -> ModuleType:
        root = self.folder.parent.resolve()
        package = f"kernelsweep_plugins_{digest(str(root))}"
        if package not in sys.modules:
            sys.modules[package] = ModuleType(package)
            sys.modules[package].__path__ = [str(root)]
        # Bytecode is keyed by whole seconds and length, so it could outlive an edit.
        previous, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            return importlib.import_module(f"{package}.{name}")
        finally:
            sys.dont_write_bytecode = previous

    @cached_property
    def _module(self) -> ModuleType:
        try:
            return self._import(self.folder.name) if self.is_one_file else self.load(self.file.name)
        except (Exception, SystemExit) as error:
            raise UserError(f"{self.file} cannot be imported: {describe_error(error)}") from error

    @property
    def benchmark(self) -> Benchmark:
        if not isinstance(found := getattr(self._module, "BENCHMARK", None), Benchmark):
            raise UserError(f"{self.file} must set BENCHMARK = kernelsweep.Benchmark(...)")
        return found

    @cached_property
    def spec(self) -> Spec:
        if not self.is_one_file:
            return read_spec(self._module, self.file, self.name)
        spec = self.benchmark.spec(self.name)
        return replace(spec, cost=checked_cost(spec.cost, self.file))
