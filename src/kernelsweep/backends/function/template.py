"""Takes a function's arguments apart: into NumPy arrays for the checks, and a template of all the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np

from kernelsweep.backends.function.containers import (
    MOST_FIELDS,
    Parts,
    holds_array,
    is_indexed,
    part_name,
    parts_of,
    with_parts,
)
from kernelsweep.core.errors import UserError
from kernelsweep.core.spec import Arrays
from kernelsweep.measure.foreign import (
    copies_for_checks,
    is_dense,
    is_on_gpu,
    is_on_host,
    library_of,
    pickled,
    to_numpy,
)

# Its name among the inputs.
TEMPLATE = "other arguments"


@dataclass(frozen=True)
class Overlap:
    """Where an array starts in the memory that it shares with others. Both numbers count elements."""

    memory: str
    length: int
    start: int


@dataclass(frozen=True)
class Slot:
    """What it takes to make an array like the one that the user gave."""

    name: str
    path: tuple[Any, ...]  # the keys that lead to it from the tuple of arguments
    library: str  # or `list`
    is_on_gpu: bool = False
    strides: tuple[int, ...] = ()  # in elements, unless they lie side by side in C's order
    is_read_only: bool = False
    requires_grad: bool = False
    taichi_axes: int = 0  # the others are its elements'
    is_field: bool = False
    overlap: Overlap | None = None


@dataclass(frozen=True)
class Place:
    """Stands for the array of this name."""

    name: str


@dataclass(frozen=True)
class Container:
    empty: Any = field(compare=False)  # the user's, with None for each part
    parts: Parts


@dataclass(frozen=True)
class Pickled:
    """An object that a call might change."""

    content: bytes


@dataclass(frozen=True)
class Template:
    """Each of `arguments` is a `Place`, a `Container`, a `Pickled`, or an object to pass on as it is."""

    arguments: tuple[Any, ...]
    slots: list[Slot]


def pickled_bytes(inputs: Arrays) -> int:
    def length(node: object) -> int:
        if isinstance(node, Container):
            return sum(map(length, node.parts.values()))
        return len(node.content) if isinstance(node, Pickled) else 0

    return sum(map(length, inputs[TEMPLATE].arguments))


def _is_numbers(value: Any) -> bool:
    """A list that an array can stand for. It may have rows of one length."""
    if type(value) is not list:
        return False
    elements = value
    while {*map(type, elements)} == {list}:
        elements = list(chain.from_iterable(elements))
    return {*map(type, elements)} in ({int}, {float}) and to_numpy(value).dtype != object


def _strides(value: Any, library: str) -> tuple[int, ...]:
    if library == "torch":
        return () if value.is_contiguous() else tuple(value.stride())
    if library in ("numpy", "cupy") and not value.flags.c_contiguous:
        return tuple(stride // value.itemsize for stride in value.strides)
    return ()


def _slot(name: str, path: tuple[Any, ...], value: Any) -> Slot:
    library = library_of(value) or "list"
    slot = Slot(name, path, library, is_on_gpu(value), _strides(value, library))
    if library == "taichi":
        return replace(slot, taichi_axes=len(value.shape), is_field=hasattr(value, "snode"))
    if library == "torch":
        return replace(slot, requires_grad=value.requires_grad)
    return replace(slot, is_read_only=library == "numpy" and not value.flags.writeable)


def _overlaps(arrays: dict[str, np.ndarray]) -> dict[str, Overlap]:
    """A result can depend on shared memory, and so can a time: BLAS takes half as long for `a @ a.T`."""
    bounds = {
        name: np.lib.array_utils.byte_bounds(array)
        for name, array in arrays.items()
        if array.size and not any(step % array.itemsize for step in (array.ctypes.data, *array.strides))
    }
    groups: list[list[str]] = []
    for name in sorted(bounds, key=bounds.__getitem__):
        last = groups[-1] if groups else []
        if any(bounds[name][0] < bounds[other][1] for other in last):
            last.append(name)
        else:
            groups.append([name])
    overlaps = {}
    for names in groups:
        if len(names) > 1 and len({arrays[name].dtype for name in names}) == 1:
            low, high = bounds[names[0]][0], max(bounds[name][1] for name in names)
            for name in names:
                start, itemsize = arrays[name].ctypes.data - low, arrays[name].itemsize
                overlaps[name] = Overlap(" and ".join(names), (high - low) // itemsize, start // itemsize)
    return overlaps


def _is_container(value: Any) -> bool:
    """An object with a library's handle is none, since the handle may point at its arrays."""
    if is_indexed(value):
        has_numbers = len(value) <= MOST_FIELDS and any(map(_is_numbers, parts_of(value).values()))
        return has_numbers or holds_array(value) or not pickled(value)
    others = [part for part in parts_of(value).values() if not (callable(part) or is_on_host(part))]
    return holds_array(value) and pickled(others) is not None


class _Splitter:
    def __init__(self) -> None:
        self.originals: dict[str, Any] = {}
        self.slots: list[Slot] = []
        self._nodes: dict[int, Any] = {}  # by the `id` of the user's own, which may be passed twice

    def node(self, value: Any, name: str, path: tuple[Any, ...]) -> Any:
        if id(value) not in self._nodes:
            self._nodes[id(value)] = value  # for a part that refers back to its container
            self._nodes[id(value)] = self._new_node(value, name, path)
        return self._nodes[id(value)]

    def _new_node(self, value: Any, name: str, path: tuple[Any, ...]) -> Any:
        if _is_numbers(value) or is_dense(value):
            self.originals[name] = value
            self.slots.append(_slot(name, path, value))
            return Place(name)
        if _is_container(value):
            parts = parts_of(value)
            nodes = {
                key: self.node(part, part_name(name, value, key), (*path, key)) for key, part in parts.items()
            }
            return Container(with_parts(value, dict.fromkeys(parts)), nodes)
        if callable(value) or isinstance(value, int | float | complex | str | bytes | np.generic | None):
            return value  # a callable, such as a model, is left alone
        if content := pickled(value):
            return Pickled(content)
        if isinstance(value, Iterator):
            raise UserError(f"the argument {name} is an iterator that one call would use up; give a list")
        return value


def split(arguments: tuple[Any, ...], names: Sequence[str]) -> Arrays:
    """A copy of each array by its name, and the `TEMPLATE`."""
    splitter = _Splitter()
    names = [*names, *(f"argument {place + 1}" for place in range(len(names), len(arguments)))]
    nodes = tuple(splitter.node(value, names[place], (place,)) for place, value in enumerate(arguments))
    originals = splitter.originals
    overlaps = _overlaps({name: to_numpy(value) for name, value in originals.items() if is_on_host(value)})
    slots = [replace(slot, overlap=overlaps.get(slot.name)) for slot in splitter.slots]
    return copies_for_checks(originals) | {TEMPLATE: Template(nodes, slots)}
