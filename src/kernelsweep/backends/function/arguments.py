"""A function's arguments: taken apart into NumPy arrays for the checks, and put together for each call."""

import ctypes
import importlib
import pickle
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelsweep.core.spec import Arrays
from kernelsweep.measure.arrays import aligned_empty
from kernelsweep.measure.foreign import (
    copy_to_numpy,
    fingerprint_of,
    is_on_gpu,
    is_on_host,
    library_of,
    to_numpy,
    to_torch,
)

# Among the inputs, the arguments with a `Slot` in place of each array.
TEMPLATE = "other arguments"

Convert = Callable[[np.ndarray], Any]
Allocate = Callable[[str, int], np.ndarray]  # an array's name and length -> bytes


@dataclass(frozen=True)
class Slot:
    """What it takes to make an array like the one that the user gave."""

    name: str
    library: str  # or `list`
    is_on_gpu: bool = False
    strides: tuple[int, ...] = ()  # in elements, unless they lie side by side in C's order
    requires_grad: bool = False
    taichi_axes: int = 0  # the others are its elements'
    is_field: bool = False


def _is_numbers(value: object) -> bool:
    return (
        type(value) is list and {*map(type, value)} in ({int}, {float}) and np.asarray(value).dtype != object
    )


def _strides(value: Any, library: str) -> tuple[int, ...]:
    if library == "torch":
        return () if value.is_contiguous() else tuple(value.stride())
    if library in ("numpy", "cupy") and not value.flags.c_contiguous:
        return tuple(stride // value.itemsize for stride in value.strides)
    return ()


def _slot(name: str, value: Any, library: str) -> Slot:
    if library == "taichi":
        return Slot(name, library, is_on_gpu(value), (), False, len(value.shape), hasattr(value, "snode"))
    requires_grad = library == "torch" and value.requires_grad
    return Slot(name, library, is_on_gpu(value), _strides(value, library), requires_grad)


def _mapped(value: Any, leaf: Callable[[str, Any], Any], name: str = "") -> Any:
    """The same tuples, lists and dicts around other leaves."""
    if type(value) is dict:
        return {key: _mapped(each, leaf, f"{name}[{key!r}]") for key, each in value.items()}
    if type(value) in (tuple, list) and not _is_numbers(value):
        return type(value)(_mapped(each, leaf, f"{name}[{place}]") for place, each in enumerate(value))
    return leaf(name, value)


def split(arguments: tuple[Any, ...], names: Sequence[str]) -> Arrays:
    """A copy of each array by its name, and the `TEMPLATE`."""
    inputs: Arrays = {}

    def take_array(name: str, value: Any) -> Any:
        library = "list" if _is_numbers(value) else library_of(value)
        if not library or (library == "numpy" and value.dtype.hasobject):
            return value
        inputs[name] = copy_to_numpy(value)
        return _slot(name, value, library)

    names = [*names, *(f"argument {place + 1}" for place in range(len(names), len(arguments)))]
    template = tuple(_mapped(value, take_array, name) for name, value in zip(names, arguments, strict=False))
    return inputs | {TEMPLATE: template}


def slots_of(inputs: Arrays) -> list[Slot]:
    found: list[Any] = []
    _mapped(inputs[TEMPLATE], lambda _, value: found.append(value))
    return [each for each in found if isinstance(each, Slot)]


def leaves(returned: Any) -> Iterator[Any]:
    """The arrays and numbers that a function has returned."""
    if isinstance(returned, dict):
        returned = tuple(returned[key] for key in sorted(returned, key=str))
    if isinstance(returned, tuple) or (isinstance(returned, list) and any(map(library_of, returned[:1]))):
        for each in returned:
            yield from leaves(each)
    elif returned is not None:
        yield returned


def _taichi_array(slot: Slot, values: np.ndarray) -> Any:
    taichi = importlib.import_module("taichi")
    element = taichi.lang.util.to_taichi_type(values.dtype)
    if inner := values.shape[slot.taichi_axes :]:
        element = (taichi.types.vector if len(inner) == 1 else taichi.types.matrix)(*inner, element)
    array = (taichi.field if slot.is_field else taichi.ndarray)(element, values.shape[: slot.taichi_axes])
    array.from_numpy(values)
    return array


def _as_given(slot: Slot, values: np.ndarray) -> Any:
    """An array of the library, and on the device, that the user's was."""
    if slot.library == "torch":
        tensor = to_torch(values)
        return (tensor.cuda() if slot.is_on_gpu else tensor).requires_grad_(slot.requires_grad)
    if slot.library == "jax":
        jax = importlib.import_module("jax")
        return jax.device_put(values.copy(), jax.devices("gpu" if slot.is_on_gpu else "cpu")[0])
    if slot.library == "cupy":
        return importlib.import_module("cupy").asarray(values)
    if slot.library == "numba":
        return importlib.import_module("numba.cuda").to_device(values)
    if slot.library == "taichi":
        return _taichi_array(slot, values)
    return values.tolist() if slot.library == "list" else values


def _plain_memory(name: str, length: int) -> np.ndarray:
    return aligned_empty(length, np.uint8)


class Argument:
    """One array as one function gets it. `live` stays the same object wherever its kind can be written."""

    def __init__(self, slot: Slot, values: np.ndarray, convert: Convert | None, allocate: Allocate) -> None:
        self._slot, self._convert = slot, None if slot.library == "list" else convert
        self.form = slot, values.shape, values.dtype
        self._buffer = self._laid_out(values, allocate)
        self._converted: dict[int, Any] = {}  # by the `id` of the values
        self.live = self._make(values)
        self._is_view = is_on_host(self.live) and np.may_share_memory(to_numpy(self.live), self._buffer)

    def _laid_out(self, values: np.ndarray, allocate: Allocate) -> np.ndarray:
        """With the strides that the user's array had, since the time depends on them."""
        strides = self._slot.strides
        if not strides:
            return allocate(self._slot.name, values.nbytes).view(values.dtype).reshape(values.shape)
        reaches = [(extent - 1) * stride for extent, stride in zip(values.shape, strides, strict=True)]
        memory = allocate(self._slot.name, (1 + sum(map(abs, reaches))) * values.itemsize)
        offset = -sum(reach for reach in reaches if reach < 0) * values.itemsize
        return np.ndarray(
            values.shape, values.dtype, memory, offset, [values.itemsize * each for each in strides]
        )

    def _make(self, values: np.ndarray) -> Any:
        if self._slot.is_on_gpu and not (self._convert or self._slot.strides):
            return _as_given(self._slot, values)
        np.copyto(self._buffer, values)
        if self._convert and library_of(getattr(self, "live", None)) == "jax":
            return self._convert(self._buffer.copy())  # JAX would share the memory that the next set fills
        return self._convert(self._buffer) if self._convert else _as_given(self._slot, self._buffer)

    def _kept(self, values: np.ndarray) -> Any:
        kept = self._converted.get(id(values))
        if kept is None or (library_of(kept) == "jax" and kept.is_deleted()):
            kept = self._converted[id(values)] = self._make(values)
        return kept

    def hold(self, values: np.ndarray) -> None:
        """`values` must outlive this."""
        library = library_of(self.live)
        if self._is_view:
            np.copyto(self._buffer, values)
        elif library == "torch":
            self.live.detach().copy_(self._kept(values).detach())
        elif library == "cupy":
            self.live[...] = self._kept(values)
        elif library == "numba":
            self.live.copy_to_device(self._kept(values))
        elif library == "taichi":
            self.live.from_numpy(self._kept(values).to_numpy() if self._convert else values)
        else:
            self.live = self._kept(values) if library == "jax" else self._make(values)

    @property
    def readable(self) -> Any:
        """Behind a pointer, for example, lies the buffer that it was made from."""
        is_array = library_of(self.live) or isinstance(self.live, list | ctypes.Array)
        return self.live if is_array else self._buffer

    def fingerprint(self) -> Hashable:
        """JAX's arrays cannot change."""
        return None if library_of(self.live) == "jax" else fingerprint_of(self.readable)


def _pickled(value: object) -> bytes | None:
    """For an object whose state a call might change. A callable, such as a model, is left alone."""
    if callable(value) or isinstance(value, int | float | complex | str | bytes | np.generic | None):
        return None
    try:
        return pickle.dumps(value)
    except Exception:  # a handle of some library, which raises what it likes
        return None


class _Object:
    """An argument that is no array. If its first call changes it, every call gets a fresh copy."""

    def __init__(self, original: Any) -> None:
        self._original, self._frozen = original, _pickled(original)
        self._copy: Any = None
        self._is_changing: bool | None = None

    def for_call(self) -> Any:
        """Once before each call."""
        if self._frozen is None:
            return self._original
        if self._copy is not None and self._is_changing is None:
            self._is_changing = _pickled(self._copy) != self._frozen
        if self._copy is None or self._is_changing:
            self._copy = pickle.loads(self._frozen)
        return self._copy


class Arguments:
    """All that one function is called with. `values` are ready for the call after `hold` and `assemble`."""

    def __init__(self, convert: Convert | None, allocate: Allocate = _plain_memory) -> None:
        self._convert, self._allocate = convert, allocate
        self.arrays: dict[str, Argument] = {}
        self.values: tuple[Any, ...] = ()
        self._held: dict[str, np.ndarray] = {}
        self._objects: dict[int, _Object] = {}  # by the `id` of the user's own

    def hold(self, inputs: Arrays, again: Sequence[str] = ()) -> None:
        """Give the arrays these values. Those that have them already are left, unless they are in `again`."""
        for slot in slots_of(inputs):
            values, argument = inputs[slot.name], self.arrays.get(slot.name)
            if not argument or argument.form != (slot, values.shape, values.dtype):
                self.arrays[slot.name] = Argument(slot, values, self._convert, self._allocate)
            elif (
                self._held[slot.name] is not values
                or slot.name in again
                or library_of(argument.live) == "jax"
            ):
                argument.hold(values)
            self._held[slot.name] = values

    def _object(self, original: Any) -> Any:
        if id(original) not in self._objects:
            self._objects[id(original)] = _Object(original)
        return self._objects[id(original)].for_call()

    def assemble(self, inputs: Arrays) -> None:
        def filled(_: str, value: Any) -> Any:
            return self.arrays[value.name].live if isinstance(value, Slot) else self._object(value)

        self.values = _mapped(inputs[TEMPLATE], filled)

    def fingerprints(self) -> dict[str, Hashable]:
        return {name: argument.fingerprint() for name, argument in self.arrays.items()}
