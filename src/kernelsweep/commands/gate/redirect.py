"""Leads whatever points into the user's repository to the same place in a checkout."""

import json
import os
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlparse

from kernelsweep.core.files import HOME_VARIABLE, PACKAGE
from kernelsweep.core.privacy import GIT_VARIABLES

_KEPT_VARIABLES = ("HOME", "TMPDIR", "XDG_STATE_HOME", "KERNELSWEEP_LOCK")


def _top_level_modules(distribution: metadata.Distribution) -> set[str]:
    listed = (distribution.read_text("top_level.txt") or "").split()
    installed = [file.parts[0].partition(".")[0] for file in distribution.files or ()]
    names = {*listed, *installed, distribution.name.replace("-", "_").lower()}
    return {name for name in names if name.isidentifier() and not name.startswith("__")}


@cache
def installed_from(top: Path) -> list[Path]:
    """The folder or file of each module that pip installed from this repository, editable or as a copy."""
    places = []
    for distribution in metadata.distributions():
        url = urlparse(json.loads(distribution.read_text("direct_url.json") or "{}").get("url", ""))
        if url.scheme == "file" and Path(unquote(url.path)).resolve().is_relative_to(top):
            for spec in filter(None, map(find_spec, _top_level_modules(distribution) - {PACKAGE.name})):
                places += spec.submodule_search_locations or [spec.origin or ""]
    return sorted({Path(place).resolve() for place in places if place})


class Redirect:
    def __init__(self, source: Path, checkout: Path) -> None:
        self._source, self._checkout = source, checkout
        self._path_in_text = re.compile(rf"""(?:{re.escape(str(source))}|/)[^\s:;,'"]*""")

    def path(self, name: str) -> str:
        """What only the user's folder has, such as a virtual environment or ignored data, stays there."""
        path = Path(os.path.realpath(name))
        if not path.is_relative_to(self._source) or path == PACKAGE.parent.resolve():
            return name
        moved = self._checkout / path.relative_to(self._source)
        if os.path.lexists(path) and not os.path.lexists(moved):
            return name
        return f"{moved}/" if name.endswith("/") else str(moved)

    def text(self, text: str) -> str:
        """A search path, a flag such as `-I/src/include`, or a command."""
        return self._path_in_text.sub(lambda found: self.path(found[0]), text)

    def _python_path(self) -> Iterator[str]:
        """PYTHONPATH comes before editable installs, so it can stand in for them."""
        for entry in filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)):
            yield self.path(str(Path(entry).absolute()))
        editable = [*sys.path[1:], *(str(module.parent) for module in installed_from(self._source))]
        yield from (self.path(entry) for entry in editable if entry and self.path(entry) != entry)

    def environment(self) -> dict[str, str]:
        environment = {
            name: value if name in _KEPT_VARIABLES else self.text(value)
            for name, value in os.environ.items()
            if name not in (HOME_VARIABLE, *GIT_VARIABLES)
        }
        if folders := dict.fromkeys(self._python_path()):
            environment["PYTHONPATH"] = os.pathsep.join(folders)
        return environment
