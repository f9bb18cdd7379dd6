"""Keeps released module paths working, for `import` and for `python -m`."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

_MOVED = {
    **{name: f"core.{name}" for name in ("cell", "errors", "files", "text")},
    **{f"backends.{name}": f"toolchain.{name}" for name in ("c_compiler", "cuda_driver")},
    **{f"analysis.{name}": f"studies.{name}.tables" for name in ("speedup", "roofline", "rma")},
    **{f"analysis.{name}": f"studies.{name}.tables" for name in ("divergence", "unroll", "device", "render")},
    "algorithms": "suite.algorithms",
    "measure.cpus": "machine.cpus",
    "execution.publish": "released.publish",
    "archive.__main__": "released.pack",
}
_PATHS = {f"kernelsweep.{old}": f"kernelsweep.{new}" for old, new in _MOVED.items()}


class _Forwarder:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _PATHS else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's own, which `exec_module` replaces."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_PATHS[module.__name__])

    def get_code(self, name: str) -> CodeType:
        spec: Any = importlib.util.find_spec(_PATHS[name])
        return spec.loader.get_code(spec.name)


sys.meta_path.append(_Forwarder())
