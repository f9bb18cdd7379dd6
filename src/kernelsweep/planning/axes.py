"""The axes that a spec declares, with the config's values in place of its own."""

import glob
import itertools
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from kernelsweep.core.errors import UserError, unknown_name
from kernelsweep.core.files import canonical_json
from kernelsweep.core.local_names import with_local_paths, without_local_paths
from kernelsweep.planning.algorithms import Algorithm
from kernelsweep.planning.schema import parse_count
from kernelsweep.planning.typed import refuse_ambiguous


def _whole(text: str) -> int:
    return 0 if text == "0" else -parse_count(text[1:]) if text.startswith("-") else parse_count(text)


def _real(text: str) -> float:
    refuse_ambiguous(text)
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise ValueError(f"'{text}' is not a number")


def _like(declared: list[Any], value: Any) -> Any:
    """`value` in the type of the declared ones, so that its spelling changes no key."""
    for each in declared:
        if str(each) == str(value):
            return each
    if all(isinstance(each, list) for each in declared):
        if not isinstance(value, list) or (
            len(lengths := set(map(len, declared))) == 1 and len(value) not in lengths
        ):
            raise ValueError(
                f"each value must be a list like {declared[0]}, as in [{declared[0]}], not {value}"
            )
        return [_like([item for each in declared for item in each], item) for item in value]
    if isinstance(value, list | dict) or value is None:
        raise ValueError(f"each value must be a single one like {declared[0]!r}, not {value}")
    text, types = str(value).strip(), set(map(type, declared))
    if types == {bool}:
        try:
            return TypeAdapter(bool).validate_python(text)
        except ValidationError:
            raise ValueError(f"'{text}' is neither true nor false") from None
    try:
        return _real(text) if float in types else _whole(text) if int in types else text
    except ValueError:
        if str in types:
            return text
        raise


def _files_named(value: str, starts: list[Path], example: str) -> list[str]:
    """No shell has seen an override, so `~` and globs are expanded here."""
    name = os.path.expanduser(value)  # noqa: PTH111
    for start in starts:
        names = [name] if _is_file(start, name) else glob.glob(name, root_dir=start, recursive=True)  # noqa: PTH207
        if files := sorted(each for each in names if _is_file(start, each)):
            return files
    raise ValueError(f"there is no file {starts[0] / name}; name one like {example!r}")


class Axes:
    """`chosen` is the algorithm's part of the key `axes`, by lower-case name."""

    def __init__(self, algorithm: Algorithm, chosen: Mapping[str, list[Any]], preset: str, most: int) -> None:
        self._folders = (algorithm.folder, algorithm.folder.parents[1])
        declared, key = algorithm.spec.axes, f"config key axes.{algorithm.name}"
        for name in chosen.keys() - {name.lower() for name in declared}:
            absent = f"{algorithm.file} declares no AXES, so it has no axis '{name}'"
            raise UserError(f"{key}: {unknown_name('axis', name, declared) if declared else absent}")
        values = {}
        for name, own in declared.items():
            wanted = chosen.get(name.lower(), algorithm.spec.preset_axes.get(name, {preset: own}).get(preset))
            if wanted is None:
                raise UserError(
                    f"{algorithm.file}: the axis {name} has no '{preset}'; add it, "
                    f"or set the key axes.{algorithm.name}.{name}"
                )
            try:
                values[name] = self._values(own, wanted)
            except ValueError as error:
                raise UserError(f"{key}.{name}: {error}") from None
        if math.prod(map(len, values.values())) > most:
            raise UserError(f"{key}: the grid has over {most:,} cells; select fewer values")
        self.points = [dict(zip(values, each, strict=True)) for each in itertools.product(*values.values())]

    def _values(self, declared: list[Any], chosen: list[Any]) -> list[Any]:
        if not chosen:
            raise ValueError(f"it needs a value, such as {declared[0]!r}")
        values = [_like(declared, value) for value in with_local_paths(chosen)]
        # Where the spec's own values are files, the others must be found from the same folder.
        if starts := [start for start in self._folders if all(_is_file(start, each) for each in declared)]:
            values = [file for value in values for file in _files_named(value, starts, declared[0])]
        # A cell and its shard name no local folder. The spec gets the real path.
        return list({canonical_json(each): each for each in without_local_paths(values)}.values())

    def files(self, params: Mapping[str, Any]) -> Iterator[Path]:
        """Those that a point's values name, from the algorithm's folder or the working copy."""
        values = with_local_paths([*params.values()])
        return (start / value for value in values for start in self._folders if _is_file(start, value))


def _is_file(start: Path, value: Any) -> bool:
    return isinstance(value, str) and os.path.isfile(start / value)  # noqa: PTH113 (Path raises on a long text)
