"""The config's `figures` section, as a job reads it. See docs/outputs.md."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

FIGURES = "figures"


@dataclass(frozen=True)
class FigureSettings:
    """`labels` go by lower-case slug. `style` holds the style file's settings, and not its path."""

    width_in: float = 7.0
    font: str = "DejaVu Sans"
    font_size: float = 8.0
    titles: bool = True
    x: str = ""
    algorithms: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    style: Mapping[str, str] = field(default_factory=dict)

    @staticmethod
    def of(config: Mapping[str, Any]) -> "FigureSettings":
        """The first release's configs have no such section, and a later release's may have more keys."""
        known = {each.name for each in fields(FigureSettings)}
        return FigureSettings(
            **{key: value for key, value in config.get(FIGURES, {}).items() if key in known}
        )
