"""What a function gives: the values that it returns, and the arguments that it changes."""

import dataclasses
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelsweep.backends.function.arguments import Arguments, ready_arguments
from kernelsweep.backends.function.benchmark import Candidate
from kernelsweep.backends.function.containers import MOST_FIELDS, arrays_in, holds_array, part_name, parts_of
from kernelsweep.core.errors import UserError
from kernelsweep.core.spec import Arrays
from kernelsweep.core.text import listed, plural
from kernelsweep.measure.checking import WrongResult
from kernelsweep.measure.foreign import (
    copies_for_checks,
    device_span,
    fingerprint_of,
    is_on_host,
    library_of,
    to_numpy,
    wait_for,
)

KEYS = "the list of keys of "  # starts the name of the output that stands for a dict's keys
_MOST_DENSE_ELEMENTS = 1 << 24


@dataclass(frozen=True)
class Answer:
    """`values` has what was returned, and then the arguments in `changed`, under their own names."""

    values: dict[str, np.ndarray]
    changed: list[str]

    @property
    def returned_count(self) -> int:
        return len(self.values) - len(self.changed)


def _is_lazy(value: object) -> bool:
    graph = getattr(value, "__dask_graph__", None)
    return isinstance(value, Iterator) or (graph is not None and graph() is not None)


def _fields(name: str, value: Any) -> dict[str, Any] | None:
    """By name, if it is compared part by part."""
    if isinstance(value, dict):
        keys = sorted(value, key=str)
        if len(keys) > MOST_FIELDS and not holds_array(value):
            fields = {f"{name}.values()": [value[key] for key in keys]}
        else:
            fields = {part_name(name, value, key): value[key] for key in keys}
        return {KEYS + name: repr(list(map(str, keys)))} | fields
    if np.ma.is_masked(value):
        return {name: value.filled(0), f"{name}.mask": np.ma.getmaskarray(value)}
    if hasattr(value, "tocsr") and np.prod(value.shape) > _MOST_DENSE_ELEMENTS:
        rows = value.tocsr(copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        return {f"{name}.{part}": getattr(rows, part) for part in ("indptr", "indices", "data")}
    if hasattr(value, "itertuples") and value.dtypes.nunique() > 1:  # a data frame
        return {f"{name}[{column!r}]": values for column, values in value.items()}
    is_record = dataclasses.is_dataclass(value) or (isinstance(value, tuple) and len(value) <= MOST_FIELDS)
    if is_record or (holds_array(value) and not library_of(value)):
        return {part_name(name, value, key): part for key, part in parts_of(value).items()}
    return None


def _named_values(name: str, value: Any, around: tuple[int, ...] = ()) -> Iterator[tuple[str, Any]]:
    """The arrays, numbers and other objects in a result. NumPy would drop the zeros that end a text."""
    if value is None or id(value) in around:
        return
    if _is_lazy(value):
        raise UserError(f"it returns a lazy {type(value).__name__}, whose work is not done until it is used")
    if (fields := _fields(name, value)) is not None:
        for field_name, field in fields.items():
            yield from _named_values(field_name, field, (*around, id(value)))
    elif isinstance(value, bytes):
        yield name, np.frombuffer(value, np.uint8)
    else:
        yield name, np.array(value, object) if isinstance(value, str) else value


def _is_same_memory(first: Any, second: Any) -> bool:
    if first is second:
        return True
    if is_on_host(first) and is_on_host(second):
        first, second = to_numpy(first), to_numpy(second)
        return first.size == second.size and np.shares_memory(first, second)
    return (device_span(first) or 0) == device_span(second)


def _is_in_memory_order(value: Any) -> bool:
    return not is_on_host(value) or to_numpy(value).flags.c_contiguous


def _is_value(value: object) -> bool:
    """A launch may hand back an object of its own."""
    return (
        bool(library_of(value))
        or hasattr(value, "__array__")
        or isinstance(value, int | float | complex | list | tuple | set)
    )


def outputs_of(returned: Any, arguments: Arguments, changed: Sequence[str]) -> tuple[Arrays, Arrays]:
    """What a call has given beside the `changed` arguments, and those, each by name.

    A changed argument that is also returned counts once, with its elements in the returned order.
    """
    in_place, gradients = {name: arguments.current(name) for name in changed}, arguments.gradients()
    if returned is None and not changed and not gradients:
        returned = arguments.changed_objects()
        returned = returned[0] if len(returned) == 1 else returned
    is_name_taken = any(name.startswith("result") for name in arguments.arrays)
    others, unreturned = {}, list(changed)
    for name, value in _named_values("the result" if is_name_taken else "result", returned):
        own = next((each for each in unreturned if _is_same_memory(value, in_place[each])), None)
        if own:
            unreturned.remove(own)
            if not (_is_in_memory_order(value) and _is_in_memory_order(in_place[own])):
                in_place[own] = value
        elif not changed or _is_value(value):
            others[name] = value
    if gradients:
        given = set(map(fingerprint_of, others.values()))
        others |= {name: each for name, each in gradients.items() if fingerprint_of(each) not in given}
    return others, in_place


def _keeping_float64() -> AbstractContextManager[object]:
    """JAX would round float64 arguments to float32."""
    jax = sys.modules.get("jax")
    return jax.enable_x64(True) if jax else nullcontext()


def evaluate(function: Candidate, inputs: Arrays, *, is_widened: bool = False) -> Answer:
    """One call, on copies of the inputs."""
    with _keeping_float64() if is_widened else nullcontext():
        arguments = ready_arguments(inputs, function.convert)
        before = arguments.fingerprints()
        returned = function.function(*arguments.values)
        for each in arrays_in((returned, arguments.values)):
            wait_for(each)
        changed = arguments.changed(before)
        others, in_place = outputs_of(returned, arguments, changed)
        # A function may return a buffer that its next call fills again.
        return Answer(copies_for_checks(others | in_place), changed)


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
    raise WrongResult(f"it gives {given}, and the reference gives {listed(list(reference.values))}")
