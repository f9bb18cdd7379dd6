"""Puts a function's arguments together for each call, as the user gave them."""

import ctypes
import importlib
import pickle
from collections.abc import Callable, Collection, Hashable
from functools import cache, reduce
from typing import Any

import numpy as np

from kernelsweep.backends.function.containers import part_of, with_parts
from kernelsweep.backends.function.template import TEMPLATE, Container, Pickled, Place, Slot
from kernelsweep.core.spec import Arrays
from kernelsweep.measure.arrays import aligned_empty
from kernelsweep.measure.device_array import DeviceArray
from kernelsweep.measure.foreign import (
    fingerprint_of,
    is_dense,
    is_on_host,
    library_of,
    pickled,
    to_numpy,
    to_torch,
)

Convert = Callable[[np.ndarray], Any]
Allocate = Callable[[str, int], np.ndarray]  # an array's name and length -> bytes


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
        tensor = values.tensor.clone() if isinstance(values, DeviceArray) else to_torch(values)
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
    if slot.library == "list":
        return values.tolist()
    view = values.view()
    view.flags.writeable = not slot.is_read_only
    return view


def _plain_memory(name: str, length: int) -> np.ndarray:
    return aligned_empty(length, np.uint8)


def _gradient(array: Any) -> Any:
    return array.grad if library_of(array) == "torch" and array.is_leaf else None


def _description(array: Any) -> object:
    """What a call can change of an array besides its values."""
    if library_of(array) == "torch":
        return array.shape, array.stride(), array.data_ptr(), array.requires_grad, _gradient(array) is None
    return (array.shape, array.strides, array.dtype) if library_of(array) == "numpy" else None


def _alias(array: Any) -> Any:
    """Another object for the same memory."""
    if library_of(array) == "torch" and is_dense(array):
        return array.detach().requires_grad_(array.requires_grad)
    return array.view() if library_of(array) == "numpy" else None


class Argument:
    """One array as one function gets it. `live` stays the same object wherever its kind can be written."""

    def __init__(self, slot: Slot, values: np.ndarray, convert: Convert | None, allocate: Allocate) -> None:
        self.slot, self._convert = slot, None if slot.library == "list" else convert
        self.form = slot, values.shape, values.dtype
        self._buffer = self._laid_out(values, allocate)
        self._converted: dict[int, Any] = {}  # by the `id` of the values
        self._use(self._make(values))
        self._is_view = is_on_host(self.live) and np.may_share_memory(to_numpy(self.live), self._buffer)

    def _use(self, array: Any) -> None:
        self.live, self._untouched = array, _alias(array)
        self._untouched_description = _description(self._untouched)

    def _laid_out(self, values: np.ndarray, allocate: Allocate) -> np.ndarray:
        """With the strides that the user's array had, since the time depends on them."""
        name, strides, overlap = self.slot.name, self.slot.strides, self.slot.overlap
        length, start = values.size, 0
        if overlap:
            name, length, start = overlap.memory, overlap.length, overlap.start
        elif strides:
            reaches = [(extent - 1) * stride for extent, stride in zip(values.shape, strides, strict=True)]
            length, start = 1 + sum(map(abs, reaches)), -sum(reach for reach in reaches if reach < 0)
        itemsize = values.itemsize
        memory, steps = allocate(name, length * itemsize), [itemsize * stride for stride in strides]
        return np.ndarray(values.shape, values.dtype, memory, start * itemsize, steps or None)

    def _make(self, values: np.ndarray) -> Any:
        if self.slot.is_on_gpu and not (self._convert or self.slot.strides):
            return _as_given(self.slot, values)
        np.copyto(self._buffer, values)
        if not self._convert:
            return _as_given(self.slot, self._buffer)
        if library_of(getattr(self, "live", None)) == "jax":
            return self._convert(self._buffer.copy())  # JAX would share the memory that the next set fills
        return self._convert(self._buffer.view())

    def _kept(self, values: np.ndarray) -> Any:
        kept = self._converted.get(id(values))
        if kept is None or (library_of(kept) == "jax" and kept.is_deleted()):
            kept = self._converted[id(values)] = self._make(values)
        return kept

    def renew(self) -> None:
        """A call may have reshaped the array, or left a gradient to which the next would add."""
        if self._untouched is not None and _description(self.live) != self._untouched_description:
            self.live = _alias(self._untouched)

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
            self._use(self._kept(values) if library == "jax" else self._make(values))

    @property
    def readable(self) -> Any:
        """Behind a pointer, for example, lies the buffer that it was made from."""
        is_array = library_of(self.live) or isinstance(self.live, list | ctypes.Array)
        return self.live if is_array else self._buffer

    def fingerprint(self) -> Hashable:
        """JAX's arrays cannot change."""
        return None if library_of(self.live) == "jax" else fingerprint_of(self.readable)


class _Object:
    """A copy of an argument without arrays. If its first call changes it, every call gets a fresh one."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self.copy = pickle.loads(content)
        self._state = pickled(self.copy)
        self._was_used = False
        self._is_changing: bool | None = None

    def has_changed(self) -> bool:
        return pickled(self.copy) != self._state

    def renew(self) -> None:
        """Once before each call."""
        if self._was_used and self._is_changing is None:
            self._is_changing = self.has_changed()
        if self._is_changing:
            self.copy = pickle.loads(self._content)
        self._was_used = True


class Arguments:
    """All that one function is called with. `values` are ready for the call after `hold` and `assemble`."""

    def __init__(self, convert: Convert | None, allocate: Allocate = _plain_memory) -> None:
        self._convert, self._allocate = convert, cache(allocate)
        self.arrays: dict[str, Argument] = {}
        self.values: tuple[Any, ...] = ()
        self._held: dict[str, np.ndarray] = {}
        self._objects: dict[int, _Object] = {}  # by the `id` of their place in a template
        self._assembled: dict[int, Any] = {}  # likewise, for the next call

    def hold(self, inputs: Arrays, again: Collection[str] = ()) -> None:
        """Give the arrays these values. Those that have them already are left, unless they are in `again`."""
        slots = inputs[TEMPLATE].slots
        stale = [
            slot for slot in slots if slot.name in again or self._held.get(slot.name) is not inputs[slot.name]
        ]
        names = {slot.name for slot in stale}
        memories = {slot.overlap.memory for slot in stale if slot.overlap}
        earlier, self.arrays = self.arrays, {}
        for slot in slots:
            values, argument = inputs[slot.name], earlier.get(slot.name)
            if argument and argument.form == (slot, values.shape, values.dtype):
                argument.renew()
                is_overwritten = slot.overlap and slot.overlap.memory in memories
                if slot.name in names or is_overwritten or library_of(argument.live) == "jax":
                    argument.hold(values)
            else:
                argument = Argument(slot, values, self._convert, self._allocate)
            self.arrays[slot.name], self._held[slot.name] = argument, values

    def _built(self, node: Any) -> Any:
        if isinstance(node, Place):
            return self.arrays[node.name].live
        if isinstance(node, Container) and id(node) not in self._assembled:
            parts = {key: self._built(part) for key, part in node.parts.items()}
            self._assembled[id(node)] = with_parts(node.empty, parts)
        elif isinstance(node, Pickled) and id(node) not in self._assembled:
            if id(node) not in self._objects:
                self._objects[id(node)] = _Object(node.content)
            self._objects[id(node)].renew()
            self._assembled[id(node)] = self._objects[id(node)].copy
        return self._assembled.get(id(node), node)

    def assemble(self, inputs: Arrays) -> None:
        self._assembled = {}
        self.values = tuple(map(self._built, inputs[TEMPLATE].arguments))

    def _replacement(self, argument: Argument) -> Any:
        """What a call has put in the array's place, as with `state.x = state.x + step`."""
        try:
            found = reduce(part_of, argument.slot.path, self.values)
        except (LookupError, AttributeError, TypeError):
            return None
        return None if found is argument.live else found

    def current(self, name: str) -> Any:
        replacement = self._replacement(self.arrays[name])
        return self.arrays[name].readable if replacement is None else replacement

    def fingerprint(self, name: str) -> Hashable:
        replacement = self._replacement(self.arrays[name])
        return self.arrays[name].fingerprint() if replacement is None else fingerprint_of(replacement)

    def fingerprints(self) -> dict[str, Hashable]:
        """Before a call."""
        return {name: argument.fingerprint() for name, argument in self.arrays.items()}

    def changed(self, before: dict[str, Hashable]) -> list[str]:
        return [name for name in self.arrays if self.fingerprint(name) != before[name]]

    def gradients(self) -> dict[str, Any]:
        """Those that the call has left in PyTorch's tensors."""
        found = {f"{name}.grad": _gradient(argument.live) for name, argument in self.arrays.items()}
        return {name: gradient for name, gradient in found.items() if gradient is not None}

    def changed_objects(self) -> tuple[Any, ...]:
        """The arguments without arrays that the call has changed."""
        used = (self._objects[key] for key in self._assembled if key in self._objects)
        return tuple(each.copy for each in used if each.has_changed())


def ready_arguments(inputs: Arrays, convert: Convert | None = None) -> Arguments:
    """For one call."""
    arguments = Arguments(convert)
    arguments.hold(inputs)
    arguments.assemble(inputs)
    return arguments
