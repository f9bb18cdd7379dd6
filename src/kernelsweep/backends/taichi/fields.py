"""Taichi fields that the checks can reach, and that a process can be rid of again."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import taichi as ti
from taichi.lang import impl
from taichi.lang.util import to_taichi_type

from kernelsweep.backends.session import GUARD_BYTES

# Node numbers are never used twice, and Taichi's tables for sparse fields end at 1,024.
_MOST_NODES = 768
# For each root that has held a session's fields: how many children it got that way.
_own_children: dict[int, int] = {}
# Fields that are never destroyed may take up this much of a device.
_MOST_LASTING_BYTES = 1 << 30
_lasting_bytes: list[int] = []


def element_type(
    shape: tuple[int, ...], dtype: np.dtype, *, vector: bool = False, matrix: bool = False
) -> tuple[Any, tuple[int, ...]]:
    """The Taichi type of an array's elements, and the axes that are left."""
    number = to_taichi_type(dtype)
    if matrix:
        return ti.types.matrix(*shape[-2:], number), shape[:-2]
    return (ti.types.vector(shape[-1], number), shape[:-1]) if vector else (number, shape)


@dataclass
class Placed:
    """A field with the shape that NumPy gives it. Its elements lie side by side from `address` on."""

    field: Any
    node: Any
    shape: tuple[int, ...]
    dtype: np.dtype
    label: str
    address: int = 0

    @property
    def nbytes(self) -> int:
        return int(np.prod(self.shape)) * self.dtype.itemsize

    @property
    def guards(self) -> list[tuple[str, int, int]]:
        """Each side's address and length."""
        end = self.address + self.nbytes
        return [("start", self.address - GUARD_BYTES, GUARD_BYTES), ("end", end, GUARD_BYTES)]


@dataclass
class _Tree:
    builder: Any
    first_guard: Any = None
    placed: dict[str, Placed] = field(default_factory=dict)  # by what the variant asked for
    built: Any = None


# The trees of one problem's variants, by problem and variant.
_kept: dict[tuple[str, str], list[_Tree]] = {}


def _all_placed(trees: Iterable[_Tree]) -> dict[str, Placed]:
    return {request: placed for tree in trees for request, placed in tree.placed.items()}


def _destroy(trees: list[_Tree]) -> None:
    """Where a variant has made fields of its own, they may lie in the same trees and still be in use."""
    if trees and _are_all_own():
        for tree in trees:
            tree.built.destroy()


class Fields:
    """Places fields in `ti.root` as `ti.field(shape=...)` does, so that kernels get the same code.

    Those made before the next launch share a tree, and so one base address. Only the CPU and CUDA tell
    that address, and only there can a destroyed tree's number be used again.

    A field's number is part of a kernel's hash, so a variant's next build gets the same fields and need not
    be compiled again. They may take up `most_kept_bytes` meanwhile.
    """

    def __init__(self, problem: str, most_kept_bytes: int, *, addressable: bool) -> None:
        self._problem, self._most_kept_bytes, self._addressable = problem, most_kept_bytes, addressable
        self._variant = ""
        self._trees: list[_Tree] = []
        self._handed_out: list[Placed] = []
        self._located = 0

    def begin(self, variant: str) -> None:
        for key in [key for key in _kept if key[0] != self._problem]:
            _destroy(_kept.pop(key))
        self._variant, self._trees = variant, _kept.pop((self._problem, variant), [])

    def _open_tree(self) -> _Tree:
        if self._trees and self._trees[-1].built is None:
            return self._trees[-1]
        ti.sync()  # the first launch ends a tree that Taichi cannot do without
        tree = _Tree(impl._root_fb)
        finalize = tree.builder.finalize

        def finalize_and_keep(**options: bool) -> None:
            tree.built = finalize(**options)

        # Taichi drops the only handle by which the tree can be destroyed.
        tree.builder.finalize = finalize_and_keep
        self._trees.append(tree)
        return tree

    @staticmethod
    def _add(element: Any, shape: tuple[int, ...]) -> tuple[Any, Any]:
        made, node = ti.field(element), ti.root.dense(ti.axes(*range(len(shape))), shape)
        node.place(made)
        _own_children[ti.root._id] = _own_children.get(ti.root._id, 0) + 1
        return made, node

    def place(self, shape: tuple[int, ...], dtype: np.dtype, label: str, **options: bool) -> Placed:
        """One that has an `address` already is from an earlier build, and holds what that left."""
        request = repr((len(self._handed_out), shape, dtype, label, options))
        if not (placed := _all_placed(self._trees).get(request)):
            tree = self._open_tree()
            placed = tree.placed[request] = self._place_in(tree, shape, dtype, label, options)
        self._handed_out.append(placed)
        return placed

    def _place_in(
        self, tree: _Tree, shape: tuple[int, ...], dtype: np.dtype, label: str, options: dict[str, bool]
    ) -> Placed:
        if self._addressable and tree.first_guard is None:
            tree.first_guard, _ = self._add(ti.u8, (GUARD_BYTES,))
        placed = Placed(*self._add(*element_type(shape, dtype, **options)), shape, dtype, label)
        if self._addressable:
            # This field's end guard and the next one's start guard, which keeps that on a page's start.
            self._add(ti.u8, (2 * GUARD_BYTES + -placed.nbytes % GUARD_BYTES,))
        else:
            _lasting_bytes.append(placed.nbytes)
            ti.sync()  # a tree is one buffer, whose length the device limits
        return placed

    def locate(self) -> list[Placed]:
        """Give the fields their memory. Returns those that were handed out since the last call."""
        if not self._addressable:
            return []
        for tree in self._trees:
            if unlocated := [placed for placed in tree.placed.values() if not placed.address]:
                first = tree.first_guard
                start = _address_of(first) - first.parent()._offset_bytes_in_parent_cell
                for placed in unlocated:
                    placed.address = start + placed.node._offset_bytes_in_parent_cell
        new, self._located = self._handed_out[self._located :], len(self._handed_out)
        return new

    def end(self) -> None:
        """Keep the variant's fields, or else destroy them."""
        trees, self._trees, self._handed_out, self._located = self._trees, [], [], 0
        if not (trees and self._addressable):
            return
        fields = [placed for each in (trees, *_kept.values()) for placed in _all_placed(each).values()]
        is_small = sum(placed.nbytes for placed in fields) <= self._most_kept_bytes
        if is_small and all(placed.address for placed in fields):
            _kept[self._problem, self._variant] = trees
        else:
            _destroy(trees)


def _address_of(numbers: Any) -> int:
    @ti.kernel
    def address() -> ti.u64:
        return ti.get_addr(numbers, 0)

    return address()


def _are_all_own() -> bool:
    ti.sync()
    roots = ti.FieldsBuilder._finalized_roots()
    return all(root.ptr.get_num_ch() == _own_children.get(root._id, 0) for root in roots)


def can_start_afresh() -> bool:
    """Whether a process whose sessions have ended their fields is as good as a new one."""
    return _are_all_own() and ti.root._id < _MOST_NODES and sum(_lasting_bytes) < _MOST_LASTING_BYTES
