"""Turns a `spec.py` into a `Spec`, or into one message that names the file and the mistake."""

import difflib
import inspect
import math
import re
from collections.abc import Callable, Iterator, Mapping
from numbers import Integral, Real
from pathlib import Path
from types import ModuleType
from typing import Any

from kernelsweep.core.cell import axes_text
from kernelsweep.core.dtypes import C_TYPES, type_name, type_order, width_of
from kernelsweep.core.errors import UserError, describe_error
from kernelsweep.core.spec import Cost, Problem, Spec, read_axes

_REQUIRED = ("inputs", "outputs", "reference")
_ARGUMENTS = {
    **dict.fromkeys(("inputs", "outputs", "cost", "defines"), ("problem",)),
    "reference": ("problem", "inputs"),
    "invariants": ("problem", "inputs", "outputs"),
    "artifacts": ("problem", "outputs"),
}
_SPELLING_LIKENESS = 0.8


def _whole(value: Any) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise ValueError
    return int(value)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError
    return value


def _switch(value: Any) -> bool:
    if value not in (True, False):
        raise ValueError
    return bool(value)


def _each(read: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    def read_all(values: Any) -> tuple[Any, ...]:
        if isinstance(values, str):
            raise ValueError
        return tuple(map(read, values))

    return read_all


def _sizes(value: Any) -> dict[str, list[int]]:
    if not isinstance(value, Mapping) or not all(map(len, value.values())):
        raise ValueError
    return {preset: sorted(_each(_whole)(sizes)) for preset, sizes in value.items()}


def _axes(value: Any) -> dict[str, list[Any]]:
    """Of an axis with a list for each preset, all their values."""
    if not isinstance(value, Mapping):
        raise ValueError
    declared = dict(value)
    for name, presets in _preset_axes(value).items():
        declared[name] = [each for values in presets.values() for each in values]
    return read_axes(declared)


def _preset_axes(declared: Mapping[str, Any]) -> dict[str, dict[str, list[Any]]]:
    return {name: read_axes(values) for name, values in declared.items() if isinstance(values, Mapping)}


def _factors(value: Any) -> dict[str, int]:
    return {_text(name): _whole(factor) for name, factor in dict(value).items()}


def _dtypes(value: Any) -> tuple[str, ...]:
    names = set(_each(type_name)(value))
    if not names or names - C_TYPES.keys():
        raise ValueError
    return tuple(sorted(names, key=lambda name: (width_of(name), type_order(name))))


_CONSTANTS: dict[str, tuple[Callable[[Any], Any], str]] = {
    **dict.fromkeys(("TITLE", "SIZE_UNIT", "ITEM_UNIT"), (_text, "text")),
    **dict.fromkeys(("CASES", "INTENSITY_CASES", "DEPENDS"), (_each(_text), "a list of texts")),
    "SIZES": (_sizes, 'whole numbers for each preset, such as {"smoke": [1024], "default": [1024, 4096]}'),
    "MIN_SIZE": (_whole, "a whole number from 1 up"),
    "AWKWARD_SIZES": (_each(_whole), "a list of whole numbers"),
    "FAST_MATH": (_switch, "True or False"),
    "CPU_SLOWDOWN": (_factors, 'a whole factor for each variant, such as {"plain": 20}'),
    "AXES": (_axes, 'a list of numbers, texts or shapes for each axis, such as {"k": [32, 64]}'),
    "DTYPES": (_dtypes, f"a list of types out of {', '.join(C_TYPES)}"),
}


def _misspellings(module: ModuleType, path: Path) -> Iterator[str]:
    """A name close to one that the spec lacks, and that nothing uses, was meant to be that one."""
    absent = {name.lower(): name for name in (*_ARGUMENTS, *_CONSTANTS) if not hasattr(module, name)}
    for name in vars(module).keys() - {*_ARGUMENTS, *_CONSTANTS}:
        near = difflib.get_close_matches(name.lower(), absent, 1, _SPELLING_LIKENESS)
        if near and not name.startswith("_"):
            texts = " ".join(file.read_text(errors="replace") for file in path.parent.glob("*.py"))
            if len(re.findall(rf"^[^#\n]*\b{name}\b", texts, re.MULTILINE)) == 1:
                yield f"defines `{name}`, which nothing uses; did you mean `{absent[near[0]]}`?"


def _function(module: ModuleType, name: str, path: Path) -> Callable[..., Any]:
    function, arguments = getattr(module, name), _ARGUMENTS[name]
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        raise UserError(f"{path}: `{name}` must be a function of ({', '.join(arguments)})") from None
    return function


def _constant(module: ModuleType, name: str, path: Path) -> Any:
    (read, wanted), value = _CONSTANTS[name], getattr(module, name)
    try:
        return read(value)
    except (ValueError, TypeError):
        raise UserError(f"{path}: {name} must be {wanted}, not {value!r:.80}") from None


def checked_cost(cost: Callable[[Problem], Any], path: Path) -> Callable[[Problem], Cost]:
    def checked(problem: Problem) -> Cost:
        size = f"size {problem.size} " if problem.size != 1 or not problem.params else ""
        place = f"{path}: `cost` at {size}{axes_text(problem.params)}".rstrip()
        try:
            found = cost(problem)
        except (Exception, SystemExit) as error:
            raise UserError(f"{place} fails: {describe_error(error)}") from error
        if not all(hasattr(found, name) for name in Cost.__dataclass_fields__):
            raise UserError(f"{place} must return a kernelsweep.plugin.Cost, not {found!r:.80}")
        optional = [] if found.items is None else ["items"]
        for name in ("flops", "bytes", "footprint", *optional):
            if not isinstance(value := getattr(found, name), Real) or not 0 <= float(value) < math.inf:
                raise UserError(f"{place} gives {name}={value!r:.40}, which is no number from 0 up")
        return found

    return checked


def read_spec(module: ModuleType, path: Path, name: str) -> Spec:
    if mistakes := sorted(_misspellings(module, path)):
        raise UserError(f"{path} {mistakes[0]}")
    for required in _REQUIRED:
        if not hasattr(module, required):
            raise UserError(f"{path} lacks the function `{required}`")
    fields: dict[str, Any] = {"title": name}
    fields |= {each: _function(module, each, path) for each in _ARGUMENTS if hasattr(module, each)}
    fields |= {
        each.lower(): _constant(module, each, path)
        for each in _CONSTANTS
        if getattr(module, each, None) is not None
    }
    if "axes" in fields:
        fields["preset_axes"] = _preset_axes(module.AXES)
    if "cost" in fields:
        fields["cost"] = checked_cost(module.cost, path)
    return Spec(module=module, **fields)
