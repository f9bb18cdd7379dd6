"""Imports the files of one folder under `kernels/`."""

import importlib
import sys
from functools import cached_property
from pathlib import Path
from types import ModuleType

from kernelsweep.core.errors import UserError
from kernelsweep.core.files import digest
from kernelsweep.core.spec import Spec
from kernelsweep.planning.specs import describe_failure, read_spec


class KernelFolder:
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
    def spec(self) -> Spec:
        path = self.folder / "spec.py"
        try:
            module = self.load("spec.py")
        except (Exception, SystemExit) as error:
            raise UserError(f"{path} cannot be imported: {describe_failure(error)}") from error
        return read_spec(module, path, self.name)
