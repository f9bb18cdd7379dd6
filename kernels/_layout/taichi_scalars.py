"""A scalar input, in a field if wanted: on CUDA, Taichi copies any other argument in each call."""

from typing import Any

import taichi as ti

from kernelsweep.backends.taichi import TaichiSession


class Scalar:
    """Pass `value` for a parameter annotated `type`, and get the number with `read`."""

    def __init__(self, run: TaichiSession, name: str, *, in_field: bool) -> None:
        self.value: Any = run.field(name) if in_field else float(run.inputs[name])
        self.type: Any = run.type_of(self.value) if in_field else float
        self.read = _first if in_field else _itself


@ti.func
def _first(numbers: ti.template()):
    return numbers[0]


@ti.func
def _itself(number: float):
    return number
