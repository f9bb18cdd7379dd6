"""Taichi fields that the checks can reach, and that a process can be rid of again."""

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
    unlocated: list[Placed] = field(default_factory=list)
    built: Any = None


class Fields:
    """Places fields in `ti.root` as `ti.field(shape=...)` does, so that kernels get the same code.

    Those made before the next launch share a tree, and so one base address. Only the CPU and CUDA tell
    that address, and only there can a destroyed tree's number be used again.
    """

    def __init__(self, *, addressable: bool) -> None:
        self._addressable = addressable
        self._trees: list[_Tree] = []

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
        tree = self._open_tree()
        if self._addressable and tree.first_guard is None:
            tree.first_guard, _ = self._add(ti.u8, (GUARD_BYTES,))
        placed = Placed(*self._add(*element_type(shape, dtype, **options)), shape, dtype, label)
        if self._addressable:
            # This field's end guard and the next one's start guard, which keeps that on a page's start.
            self._add(ti.u8, (2 * GUARD_BYTES + -placed.nbytes % GUARD_BYTES,))
            tree.unlocated.append(placed)
        else:
            _lasting_bytes.append(placed.nbytes)
            ti.sync()  # a tree is one buffer, whose length the device limits
        return placed

    def locate(self) -> list[Placed]:
        """Give the fields their memory. Returns those whose `address` is new."""
        located = []
        for tree in (tree for tree in self._trees if tree.unlocated):
            start = _address_of(tree.first_guard) - tree.first_guard.parent()._offset_bytes_in_parent_cell
            for placed in tree.unlocated:
                placed.address = start + placed.node._offset_bytes_in_parent_cell
            located += tree.unlocated
            tree.unlocated = []
        return located

    def destroy(self) -> None:
        """Where a variant has made fields of its own, they may lie in the same trees and still be in use."""
        if self._trees and self._addressable and _are_all_own():
            for tree in self._trees:
                tree.built.destroy()
        self._trees = []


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
    """Whether a process whose sessions have destroyed their fields is as good as a new one."""
    return _are_all_own() and ti.root._id < _MOST_NODES and sum(_lasting_bytes) < _MOST_LASTING_BYTES
