"""What a function gives: the values that it returns, and the arguments that it changes."""

import sys
from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelsweep.backends.function.arguments import Arguments, leaves
from kernelsweep.backends.function.benchmark import Candidate
from kernelsweep.core.spec import Arrays
from kernelsweep.core.text import listed, plural
from kernelsweep.measure.checking import WrongResult
from kernelsweep.measure.foreign import copy_to_numpy, device_span, is_on_host, library_of, to_numpy, wait_for


@dataclass(frozen=True)
class Answer:
    """`values` has what was returned, and then the arguments in `changed`, under their own names."""

    values: dict[str, np.ndarray]
    changed: list[str]

    @property
    def returned_count(self) -> int:
        return len(self.values) - len(self.changed)


def changed_arguments(arguments: Arguments, before: dict[str, Hashable]) -> list[str]:
    return [name for name, now in arguments.fingerprints().items() if now != before[name]]


def _is_same_array(first: Any, second: Any) -> bool:
    if first is second:
        return True
    if is_on_host(first) and is_on_host(second):
        first, second = to_numpy(first), to_numpy(second)
        return first.size == second.size and np.may_share_memory(first, second)
    return (device_span(first) or 0) == device_span(second)


def _is_value(value: object) -> bool:
    return bool(library_of(value)) or isinstance(
        value, int | float | complex | np.generic | np.ndarray | list
    )


def returned_values(returned: Any, arguments: Arguments, changed: Sequence[str]) -> list[Any]:
    """Without the changed arguments themselves, or what a launch hands back beside them."""
    found = list(leaves(returned))
    if not changed:
        return found
    arrays = [arguments.arrays[name].readable for name in changed]
    return [
        each for each in found if _is_value(each) and not any(_is_same_array(each, own) for own in arrays)
    ]


def _keeping_float64() -> AbstractContextManager[object]:
    """JAX would round float64 arguments to float32."""
    jax = sys.modules.get("jax")
    return jax.enable_x64(True) if jax else nullcontext()


def evaluate(function: Candidate, inputs: Arrays, *, is_widened: bool = False) -> Answer:
    """One call, on copies of the inputs."""
    with _keeping_float64() if is_widened else nullcontext():
        arguments = Arguments(function.convert)
        arguments.hold(inputs)
        arguments.assemble(inputs)
        before = arguments.fingerprints()
        returned = function.function(*arguments.values)
        for each in (*leaves(returned), *(argument.live for argument in arguments.arrays.values())):
            wait_for(each)
        changed = changed_arguments(arguments, before)
        found = returned_values(returned, arguments, changed)
        names = ["result"] if len(found) == 1 else [f"result {place + 1}" for place in range(len(found))]
        outputs = dict(zip([f"the {name}" if name in inputs else name for name in names], found, strict=True))
        outputs |= {name: arguments.arrays[name].readable for name in changed}
        # A function may return a buffer that its next call fills again.
        return Answer({name: copy_to_numpy(value) for name, value in outputs.items()}, changed)


def output_arguments(returned_count: int, changed: list[str], reference: Answer) -> tuple[int, list[str]]:
    """How many of a call's returned values, and which of its arguments, stand for the reference's outputs.

    One function may return what another leaves in an argument.
    """
    if set(changed) <= set(reference.changed):
        if returned_count == reference.returned_count:
            return returned_count, reference.changed
        if changed and not reference.returned_count:  # what it returns is a status
            return 0, reference.changed
    if returned_count + len(changed) == len(reference.values):
        return returned_count, changed
    if spoiled := [name for name in changed if name not in reference.changed]:
        raise WrongResult(f"it changed its input {listed(spoiled)}, which the reference leaves alone")
    given = plural(returned_count + len(changed), "output")
    raise WrongResult(f"it gives {given}, and the reference {len(reference.values)}")
