"""Brings a working copy up to date. Only a file that is still as it was shipped is replaced or removed."""

import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from kernelsweep.commands.init.layout import RECORD, Record, copy, template, write_record
from kernelsweep.commands.init.own_rules import keep_own_rules
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import CONFIG, KERNELS, file_digest, read_cache, shipped_files
from kernelsweep.core.text import plural
from kernelsweep.outputs.stamps import remove

# Working copies of 0.1.0 have no record of their own.
_FIRST_RELEASE = Path(__file__).with_name("0.1.0.json")


def _part_of(name: str) -> Path:
    """What a user keeps or deletes as a whole: an algorithm, or else an entry such as docs/."""
    path = Path(name)
    return Path(*path.parts[: 2 if path.is_relative_to(KERNELS) else 1])


def _is_algorithm(part: Path) -> bool:
    return part.parent == KERNELS and not part.name.startswith(("_", "."))


def _unwanted_parts(folder: Path, old: Collection[str], new: Collection[str]) -> set[Path]:
    """Those that the user has deleted, and new algorithms if the user has deleted all the earlier ones."""
    old_parts, new_parts = set(map(_part_of, old)), set(map(_part_of, new))
    deleted = {part for part in old_parts if not (folder / part).exists()}
    if any(map(_is_algorithm, old_parts - deleted)):
        return deleted
    return deleted | set(filter(_is_algorithm, new_parts - old_parts))


def _taken_parts(folder: Path, old: Collection[str], new: Mapping[str, str]) -> set[Path]:
    """New folders under kernels/ whose names the user has given to something else."""
    taken = {path.stem.lower() for path in (folder / KERNELS).glob("*")}
    parts = set(map(_part_of, new)) - set(map(_part_of, old))
    # One that an interrupted update has begun is ours.
    begun = {_part_of(name) for name in new if _digest(folder / name) == new[name]}
    return {part for part in parts - begun if part.parent == KERNELS and part.stem.lower() in taken}


def _digest(path: Path) -> str | None:
    return file_digest(path) if path.is_file() else None


def _may_be_in_use(folder: Path, name: str) -> bool:
    """The user's own kernels may import or include code that ours shared."""
    part = _part_of(name)
    return part.parent == KERNELS and not (folder / part / "spec.py").exists() and not _is_algorithm(part)


def _named(heading: str, names: Collection[object]) -> Iterator[str]:
    if names:
        yield heading
        yield from sorted(f"  {name}" for name in names)


def update(folder: Path) -> list[str]:
    """Returns what to tell the user."""
    if not ((folder / "Snakefile").is_file() and (folder / CONFIG / "config.yaml").is_file()):
        raise UserError(f"{folder} is no working copy: it lacks Snakefile or {CONFIG}/config.yaml")
    if folder.samefile(shipped_files()):
        raise UserError("this is kernelsweep's own checkout, which git brings up to date")
    first_release = json.loads(_FIRST_RELEASE.read_bytes())
    record = read_cache(folder / RECORD) or first_release
    old, sources = record["files"], template(is_bare=record["is_bare"])
    new = {name: file_digest(source) for name, source in sources.items()}

    converted = keep_own_rules(folder, first_release["files"], first_release["statements"])
    taken = _taken_parts(folder, old, new)
    left_out = taken | _unwanted_parts(folder, old, new)
    recorded, written, dropped, edited = {}, [], [], []
    for name in sorted(old.keys() | new.keys()):
        present, before, after = _digest(folder / name), old.get(name), new.get(name)
        if _part_of(name) in left_out:
            after = before
        elif present == after or before == after or name in converted:
            pass
        elif present == before and after:
            copy(sources[name], folder / name)
            written.append(name)
        elif present == before and not _may_be_in_use(folder, name):
            dropped.append(name)
        elif present and present != before:
            edited.append(name)
            after = before
        if after:
            recorded[name] = after
    remove(folder, dropped)
    write_record(folder, Record(is_bare=record["is_bare"], files=recorded))
    return [
        f"The working copy is up to date: {plural(len(written), 'file')} written, {len(dropped):,} removed.",
        *(f"{name}: {what}" for name, what in converted.items()),
        *_named(f"You have edited these, so they stay. Ours are now as in {shipped_files()}:", edited),
        *_named("These new folders are left out, since you have something of the same name:", taken),
    ]
