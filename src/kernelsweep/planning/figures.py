"""The presets of the `figures` section, and checks of the keys that name something outside the config."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kernelsweep.core.errors import unknown_name
from kernelsweep.core.figure_settings import FigureSettings
from kernelsweep.core.files import home
from kernelsweep.core.text import slug

# Here and not in config/, so that they serve `redraw` and older working copies too.
_PRESETS: dict[str, dict[str, Any]] = {
    "default": {key: getattr(FigureSettings, key) for key in ("width_in", "font_size", "titles")},
    "one_column": {"width_in": 3.3, "font_size": 7, "titles": False},
    "two_column": {"width_in": 7.0, "font_size": 8, "titles": False},
}
_BEFORE_A_COMMENT = re.compile(r'(?:"[^"]*"|[^#])*')


def expand_preset(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if (name := value.lower().replace("-", "_")) not in _PRESETS:
        raise ValueError(unknown_name("figures preset", value, _PRESETS))
    return dict(_PRESETS[name])


def _dotted(tree: Mapping[str, Any], start: str = "") -> Iterator[tuple[str, str]]:
    """A config splits a key at its dots, and a device's name or a style's key has some."""
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _dotted(value, f"{start}{key}.")
        else:
            yield f"{start}{key}", str(value)


def labels_by_slug(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    return {slug(name).lower(): label for name, label in _dotted(value)}


def installed_font(name: str) -> str:
    """Matplotlib would draw in another font, and only warn."""
    if name in (FigureSettings.font, "serif", "sans-serif", "monospace"):
        return name
    from matplotlib.font_manager import get_font_names

    fonts = {font.lower(): font for font in get_font_names()}
    if name.lower() not in fonts:
        raise ValueError(unknown_name("font", name, fonts.values()))
    return fonts[name.lower()]


def _style_file(name: str) -> Iterator[tuple[str, str]]:
    try:
        lines = (home() / Path(name).expanduser()).read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise ValueError(f"cannot read {name}: {getattr(error, 'strerror', 'it is not UTF-8')}") from error
    for number, line in enumerate(lines, 1):
        key, colon, value = _BEFORE_A_COMMENT.findall(line)[0].partition(":")
        if colon:
            yield key.strip(), value.strip().strip('"')
        elif key.strip():
            raise ValueError(f"{name}, line {number}: a style file's lines are `key: value`")


def read_style(value: Any) -> dict[str, str]:
    """The settings take the path's place, so an edit redraws the figures and an archive needs no file."""
    if not value:
        return {}
    settings = dict(_dotted(value) if isinstance(value, Mapping) else _style_file(str(value)))
    from matplotlib import rcParamsDefault, rcsetup

    checked = rcParamsDefault.copy()
    for key, text in settings.items():
        if key not in checked:
            raise ValueError(f"'{key}' is no Matplotlib setting")
        checked[key] = text  # type: ignore[index]
    if rcsetup.validate_bool(settings.get("text.usetex", False)):
        raise ValueError("text.usetex would run names and labels as LaTeX; set figures.font instead")
    return settings
