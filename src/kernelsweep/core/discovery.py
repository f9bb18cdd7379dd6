"""Finds the descriptions of back ends and studies: in this package's folders, and by entry point."""

from collections.abc import Iterable
from importlib.metadata import entry_points
from pkgutil import resolve_name
from re import fullmatch
from typing import TypeVar

from kernelsweep.core.backend import Backend
from kernelsweep.core.errors import UserError
from kernelsweep.core.study import Study

Description = TypeVar("Description", Backend, Study)


def discover(kind: type[Description], own: Iterable[str], group: str) -> dict[str, Description]:
    """`own` and the group's entry points each name a description, or a list of them."""
    found: dict[str, Description] = {}
    for reference in dict.fromkeys([*own, *sorted(point.value for point in entry_points(group=group))]):
        try:
            loaded = resolve_name(reference)
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            raise UserError(f"{reference}, one of {group}, cannot be loaded: {cause}") from error
        for each in loaded if isinstance(loaded, list | tuple) else [loaded]:
            if not isinstance(each, kind):
                raise UserError(f"{reference}, one of {group}, is no {kind.__name__}")
            if each.name in found or each.name == "all" or not fullmatch(r"[a-z][a-z0-9_]*", each.name):
                raise UserError(
                    f"{reference} needs a name of its own in lower-case letters, digits and '_', "
                    f"not '{each.name}'"
                )
            found[each.name] = each
    return found
