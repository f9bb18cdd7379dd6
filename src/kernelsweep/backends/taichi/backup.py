"""A copy of a field or an ndarray on its device, which is far quicker to restore than one on the host."""

from functools import partial
from typing import Any

import numpy as np
import taichi as ti

from kernelsweep.backends.taichi.fields import element_type
from kernelsweep.plugin import Call


def back_up(array: Any, shape: tuple[int, ...], dtype: np.dtype) -> Call:
    """Returns a call that gives `array` its present values again. `shape` includes an element's axes."""
    element_axes = len(shape) - len(array.shape)
    backup = ti.ndarray(
        *element_type(tuple(shape), dtype, vector=element_axes == 1, matrix=element_axes == 2)
    )
    kind = ti.template() if isinstance(array, ti.Field) else ti.types.ndarray()

    @ti.kernel
    def save(array: kind, backup: ti.types.ndarray()):  # type: ignore[no-untyped-def, valid-type]
        for index in ti.grouped(backup):
            backup[index] = array[index]  # type: ignore[index]

    @ti.kernel
    def restore(array: kind, backup: ti.types.ndarray()):  # type: ignore[no-untyped-def, valid-type]
        for index in ti.grouped(backup):
            array[index] = backup[index]  # type: ignore[index]

    def copy(kernel: Any) -> None:
        kernel(array, backup)
        ti.sync()  # with Vulkan's profiler on, a launch that is pending during an upload can crash the driver

    copy(save)
    return partial(copy, restore)
