"""A study is one module or package here with `expand(grid)`, and optionally a `Settings` model.

`Settings` validates the config section of the study's name. `analysis/<name>.py` writes its tables and
`figures/<name>.py` draws them.
"""

import importlib
import pkgutil
from typing import Any

_FIRST = ("speedup", "roofline", "rma", "divergence", "unroll", "device", "render")


def study_names() -> list[str]:
    found = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    return [name for name in dict.fromkeys([*_FIRST, *found]) if name in found]


def load_study(name: str) -> Any:
    return importlib.import_module(f"{__name__}.{name}")
