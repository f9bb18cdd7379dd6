"""One-sided put and get between two processes. docs/rma.md describes the model."""

from typing import Any


def __getattr__(name: str) -> Any:
    """Every PE imports this package, so the planner's libraries load only when the planner asks."""
    if name not in ("expand", "Settings"):
        raise AttributeError(name)
    from kernelsweep.studies.rma import cells, settings

    return cells.expand if name == "expand" else settings.Settings
