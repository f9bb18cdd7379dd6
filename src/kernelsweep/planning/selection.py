"""Picks cells by the words of their labels, such as `saxpy c/tuned n=2^20 64-bit`."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.cell import CELL_FIELDS, Cell, axes_text
from kernelsweep.core.dtypes import FLOATS
from kernelsweep.core.errors import UserError, unknown_name
from kernelsweep.planning.schema import parse_count
from kernelsweep.shard import Shard, columns


def _plain(value: object) -> str:
    """Lower case, with 2^20 and 1e6 written out."""
    try:
        return str(parse_count(value))
    except ValueError:
        return str(value).lower()


def cell_of(shard: Shard) -> Cell:
    """As it was planned. A job's options name a kernel's type unless that is its width's float."""
    options = shard["provenance"]["job"]["options"]
    usual = FLOATS.get(shard["width"] or 0, "") if "session" in options else ""
    return Cell(**columns(shard, *CELL_FIELDS), dtype=options.get("details", {}).get("dtype", usual))


def _axes(cell: Cell) -> list[tuple[str, object]]:
    """As the label writes them. A spec's axis may have the name of one of ours, such as `n` or `width`."""
    own = [(name, axes_text({name: value}).partition("=")[2]) for name, value in cell.params.items()]
    return [
        *own,
        ("n", cell.size),
        *((axis, value) for axis, value in vars(cell).items() if axis != "params"),
    ]


def _names(cell: Cell) -> set[str]:
    """The bare words that fit."""
    axes, backend = _axes(cell), all_backends().get(cell.backend)
    names = {value for _, value in axes if isinstance(value, str)}
    names |= {backend.family if backend else "", f"{cell.width}-bit" if cell.width else ""}
    sides = [cell.backend, f"{cell.backend}/{cell.variant}"] if cell.variant else [cell.backend]
    names |= {*sides, *(f"{side}@{cell.toolchain}" for side in sides if cell.toolchain)}
    return {name.lower() for name in names if name}


def _fits(value: str, pattern: str) -> bool:
    return value == pattern or fnmatchcase(value, pattern)


def _narrowed(cells: list[Cell], word: str) -> list[Cell]:
    """Raises `ValueError` with the valid choices where none is left."""
    key, has_key, values = word.lower().partition("=")
    if not has_key:
        if kept := [cell for cell in cells if any(_fits(name, key) for name in _names(cell))]:
            return kept
        names = {name for cell in cells for name in _names(cell) if not {"/", "@"} & set(name)}
        raise ValueError(unknown_name("word", word, names))
    found = [{_plain(value) for axis, value in _axes(cell) if axis.lower() == key} for cell in cells]
    if not any(found):
        raise ValueError(
            unknown_name("axis", key, {axis.lower() for cell in cells for axis, _ in _axes(cell)})
        )
    patterns = [_plain(value) for value in (values, *values.strip("[]").split(","))]
    kept = [
        cell
        for cell, own in zip(cells, found, strict=True)
        if any(_fits(value, pattern) for value in own for pattern in patterns)
    ]
    if not kept:
        raise ValueError(unknown_name("size" if key == "n" else key, values, set().union(*found) - {"none"}))
    return kept


def select(cells: Iterable[Cell], words: Sequence[str]) -> list[Cell]:
    """Those that fit every word: a name, or AXIS=VALUE,VALUE. Either may hold `*`."""
    kept = list(cells)
    for place, word in enumerate(words):
        try:
            kept = _narrowed(kept, word)
        except ValueError as error:
            among = f"among the cells of '{' '.join(words[:place])}', " if place else ""
            raise UserError(f"{among}{error}") from None
    return kept
