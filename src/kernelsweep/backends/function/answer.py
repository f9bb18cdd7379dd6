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
from kernelsweep.core.dtypes import kind_of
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
    """`values` has what was returned, and then the arguments in `changed`, under their own names.

    `returned` names the returned values in their order. Some of them may be changed arguments.
    """

    values: Arrays
    changed: list[str]
    returned: list[str]

    @property
    def new_names(self) -> list[str]:
        """Of the values that are no arguments."""
        return [name for name in self.values if name not in self.changed]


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


def outputs_of(returned: Any, arguments: Arguments, changed: Sequence[str]) -> Answer:
    """What a call has given, in the function's own arrays.

    A changed argument that is also returned counts once, with its elements in the returned order.
    """
    in_place, gradients = {name: arguments.current(name) for name in changed}, arguments.gradients()
    if returned is None and not changed and not gradients:
        returned = arguments.changed_objects()
        returned = returned[0] if len(returned) == 1 else returned
    is_name_taken = any(name.startswith("result") for name in arguments.arrays)
    others, order, unreturned = {}, [], list(changed)
    for name, value in _named_values("the result" if is_name_taken else "result", returned):
        own = next((each for each in unreturned if _is_same_memory(value, in_place[each])), None)
        if own:
            unreturned.remove(own)
            order.append(own)
            if not (_is_in_memory_order(value) and _is_in_memory_order(in_place[own])):
                in_place[own] = value
        elif not changed or _is_value(value):
            others[name] = value
            order.append(name)
    if gradients:
        given = set(map(fingerprint_of, others.values()))
        gradients = {name: each for name, each in gradients.items() if fingerprint_of(each) not in given}
    return Answer(others | gradients | in_place, list(changed), [*order, *gradients])


def _without_scratch(answer: Answer) -> Answer:
    """Unless it returns only whole numbers, which may be a status."""
    if not any(kind_of(answer.values[name].dtype) in "fc" for name in answer.returned):
        return answer
    values = {name: each for name, each in answer.values.items() if name in answer.returned}
    return Answer(values, [name for name in answer.changed if name in values], answer.returned)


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
        answer = outputs_of(returned, arguments, arguments.changed(before))
        # A function may return a buffer that its next call fills again.
        answer = dataclasses.replace(answer, values=copies_for_checks(answer.values))
        return _without_scratch(answer) if function.allows_overwriting else answer


def matching_names(given: Answer, reference: Answer) -> dict[str, str]:
    """For each of the reference's outputs, the returned value or the argument of a call that stands for it.

    One function may return what another leaves in an argument. Further arguments that it changes are scratch.
    """
    changed, wanted = set(given.changed), set(reference.changed)
    same_arguments = {name: name for name in reference.changed}
    if changed <= wanted or (wanted and wanted <= changed):
        if len(given.new_names) == len(reference.new_names):
            return dict(zip(reference.new_names, given.new_names, strict=True)) | same_arguments
        if changed and not reference.new_names:  # what it returns is a status
            return same_arguments
    if len(given.returned) == len(reference.returned) and wanted <= {*reference.returned, *changed}:
        return same_arguments | dict(zip(reference.returned, given.returned, strict=True))
    if len(given.values) == len(reference.values):
        return dict(zip(reference.values, given.values, strict=True))
    if spoiled := [name for name in given.changed if name not in wanted]:
        raise WrongResult(f"it changed its input {listed(spoiled)}, which the reference leaves alone")
    count = plural(len(given.values), "output")
    raise WrongResult(f"it gives {count}, and the reference gives {listed(list(reference.values))}")
