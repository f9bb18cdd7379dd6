"""The tuples, lists, dicts and objects in which a function's arguments and results hold their arrays."""

import copy
import dataclasses
from collections.abc import Iterator
from itertools import islice
from types import ModuleType
from typing import Any

from kernelsweep.measure.foreign import library_of

Parts = dict[Any, Any]  # by index, key or attribute

# A longer container holds things of one kind, so its first parts speak for all.
MOST_FIELDS = 16


def is_indexed(value: object) -> bool:
    return isinstance(value, tuple | list | dict)


def parts_of(value: Any) -> Parts:
    """Empty for anything that is used whole, such as an array, a sparse matrix or a model."""
    if is_indexed(value):
        return dict(value) if isinstance(value, dict) else dict(enumerate(value))
    if isinstance(value, type | ModuleType) or hasattr(value, "__array__") or hasattr(value, "toarray"):
        return {}
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        return {name: getattr(value, name) for name in names if hasattr(value, name)}
    attributes = {} if callable(value) or library_of(value) else getattr(value, "__dict__", {})
    return dict(attributes) if any(map(library_of, attributes.values())) else {}


def part_of(value: Any, key: Any) -> Any:
    return value[key] if is_indexed(value) else getattr(value, key)


def part_name(name: str, value: object, key: Any) -> str:
    """As Python would spell it."""
    if isinstance(value, tuple) and (fields := getattr(value, "_fields", None)):
        return f"{name}.{fields[key]}"
    return f"{name}[{key!r}]" if is_indexed(value) else f"{name}.{key}"


def with_parts(value: Any, parts: Parts) -> Any:
    """A container like `value`, around other parts."""
    if isinstance(value, tuple):
        return getattr(value, "_make", type(value))(parts.values())
    rebuilt = copy.copy(value)
    for key, part in parts.items():
        if is_indexed(value):
            rebuilt[key] = part
        else:
            object.__setattr__(rebuilt, key, part)  # a dataclass may be frozen
    return rebuilt


def arrays_in(value: Any, around: tuple[int, ...] = ()) -> Iterator[Any]:
    """`around` has the `id` of each container that it lies in, since objects may refer to each other."""
    if library_of(value):
        yield value
    elif id(value) not in around:
        around = (*around, id(value))
        if is_indexed(value):
            parts = value.values() if isinstance(value, dict) else value
            if len(parts) > MOST_FIELDS and not holds_array(tuple(islice(parts, MOST_FIELDS)), around):
                return
        else:
            parts = parts_of(value).values()
        for part in parts:
            yield from arrays_in(part, around)


def holds_array(value: Any, around: tuple[int, ...] = ()) -> bool:
    return next(arrays_in(value, around), None) is not None
