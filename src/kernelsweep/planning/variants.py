"""Reads the variants that a folder's files declare, without importing them."""

import ast
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from kernelsweep.core.backend import Backend, Search, Variant
from kernelsweep.core.dtypes import C_TYPES
from kernelsweep.core.errors import UserError, unknown_name

_OPTIONS: dict[str, tuple[type, bool]] = {  # the type of a value, and whether there is a list of them
    "name": (str, False),
    "rung": (str, False),
    "widths": (int, True),
    "dtypes": (str, True),
    "cases": (str, True),
}
_LISTS = list | tuple


def _candidates(search: Any) -> list[dict[str, Any]]:
    if not search:
        return [{}]
    if isinstance(search, dict) and all(isinstance(each, _LISTS) and each for each in search.values()):
        return [dict(zip(search, values, strict=True)) for values in itertools.product(*search.values())]
    if isinstance(search, _LISTS) and all(isinstance(each, dict) for each in search):
        return list(search)
    raise ValueError("`search` must be a dict of lists that are not empty, or a list of dicts")


def _require_fit(function: ast.FunctionDef, candidates: list[dict[str, Any]]) -> None:
    try:
        json.dumps(candidates)
    except TypeError:
        raise ValueError("`search` takes numbers, text, booleans, None and lists of them") from None
    if any(not _is_variant(decorator) for decorator in function.decorator_list):
        return  # another decorator may change the parameters
    signature = function.args
    names = [each.arg for each in (*signature.posonlyargs, *signature.args)]
    required = names[1 : len(names) - len(signature.defaults)]
    required += [
        each.arg
        for each, default in zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
        if not default
    ]
    taken = {*names[1:], *(each.arg for each in signature.kwonlyargs)}
    for candidate in candidates:
        unknown, missing = candidate.keys() - taken, set(required) - candidate.keys()
        if unknown and not signature.kwarg:
            raise ValueError(f"`search` has '{min(unknown)}', which is no parameter of {function.name}")
        if missing:
            raise ValueError(f"`search` gives no value for {function.name}'s parameter '{min(missing)}'")


def _require_known_types(names: Iterable[str]) -> None:
    if unknown := set(names) - C_TYPES.keys():
        raise ValueError(unknown_name("type", min(unknown), C_TYPES))


def _is_variant(decorator: ast.expr) -> bool:
    return isinstance(decorator, ast.Call) and ast.unparse(decorator.func).split(".")[-1] == "variant"


def _declared(
    function: ast.FunctionDef, call: ast.Call, backends: Mapping[str, Backend]
) -> tuple[list[str], dict[str, Any]]:
    try:
        names = [ast.literal_eval(argument) for argument in call.args]
        options = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
    except ValueError:
        raise ValueError("@variant takes literals only") from None
    candidates = _candidates(options.pop("search", None))
    _require_fit(function, candidates)
    options = {option: value for option, value in options.items() if value is not None}
    tolerance = {name: options.pop(name) for name in ("rtol", "atol") if name in options}
    for name, value in tolerance.items():
        if not isinstance(value, int | float) or value < 0:
            raise ValueError(f"`{name}` must be a number from 0 up, not {value!r}")
    for option, value in options.items():
        if option not in _OPTIONS:
            raise ValueError(unknown_name("option", option, [*_OPTIONS, "search", "rtol", "atol"]))
        kind, many = _OPTIONS[option]
        if many != isinstance(value, _LISTS | set) or not all(
            isinstance(each, kind) for each in (value if many else [value])
        ):
            raise ValueError(f"`{option}` must be {'a list of ' * many}{kind.__name__}, not {value!r}")
    _require_known_types(options.get("dtypes", ()))
    for name in names or [""]:
        if not isinstance(name, str) or name not in backends:
            raise ValueError(unknown_name("back end", name, backends))
    return names, {"name": function.name, "candidates": candidates, "tolerance": tolerance or None} | options


def _python_variants(path: Path, backends: Mapping[str, Backend]) -> Iterator[Variant]:
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}: {error.msg}") from error
    functions = (node for node in tree.body if isinstance(node, ast.FunctionDef))
    calls = [
        (each, call)
        for each in functions
        for call in each.decorator_list
        if isinstance(call, ast.Call) and _is_variant(call)
    ]
    for place, (function, call) in enumerate(calls, 1):
        try:
            names, fields = _declared(function, call, backends)
        except ValueError as error:
            raise UserError(f"{path}, line {call.lineno}: {error}") from error
        for name in names:
            yield Variant(backend=name, file=path.name, function=function.name, place=place, **fields)


def _file_variant(backend: str, path: Path, name: str, search: Search, dtypes: Sequence[str] = ()) -> Variant:
    try:
        _require_known_types(dtypes)
    except ValueError as error:
        raise UserError(f"{path}: {error}") from error
    return Variant(backend, name, path.name, "run", _candidates(search), dtypes=list(dtypes) or None)


def read_variants(folder: Path, backends: Mapping[str, Backend]) -> Iterator[Variant]:
    def files(backend: Backend) -> set[Path]:
        return {path for pattern in backend.files for path in folder.glob(pattern)}

    for path in sorted({path for each in backends.values() if not each.read_file for path in files(each)}):
        yield from _python_variants(path, backends)
    for backend in backends.values():
        if backend.read_file:
            for path in sorted(files(backend)):
                yield _file_variant(backend.name, path, *backend.read_file(path))
