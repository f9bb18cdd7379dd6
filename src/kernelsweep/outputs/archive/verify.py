"""Checks an archive against its manifest, and its tables against its shards."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from kernelsweep.analysis.cells import records
from kernelsweep.analysis.results import Results
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import RESULTS, files_under
from kernelsweep.core.manifest import MANIFEST, REPORT
from kernelsweep.core.upgrade import TableChanges, table_changes, was_written
from kernelsweep.outputs.archive.crate import listed_checksums, sha256
from kernelsweep.outputs.archive.diff import added_macros, arrange_like, column_names, difference
from kernelsweep.outputs.archive.opening import (
    archive_in,
    archived_run_folder,
    load_run,
    refuse_escaping_artifacts,
    shard_paths,
)
from kernelsweep.outputs.archive.provenance import provenance_problems
from kernelsweep.outputs.archive.unpack import CRATE, unpacked
from kernelsweep.outputs.folder import missing_studies, write_tables
from kernelsweep.outputs.listing import CELLS_TABLE

LEFT_OUT_OF_SLIM = ("figures", "images", "listings", REPORT)


@dataclass
class Verdict:
    """`rounded` names the rebuilt files that differ only in a last digit or in compression.

    `newer` names the tables and columns that the archive's kernelsweep did not write, or computed otherwise.
    """

    problems: list[str] = field(default_factory=list)
    rounded: list[str] = field(default_factory=list)
    newer: list[str] = field(default_factory=list)
    files: int = 0
    shards: int = 0
    rebuilt: int = 0


def _checksum_problems(listed: dict[str, str], found: dict[str, str]) -> Iterator[str]:
    for name in sorted(listed.keys() | found.keys()):
        if name not in found:
            yield f"{name} is in the manifest, but not in the archive"
        elif name not in listed:
            yield f"{name} is in the archive, but not in the manifest"
        elif listed[name] != found[name]:
            yield f"{name} does not match its checksum"


def _compare_file(
    name: str,
    archived: dict[str, Path],
    rebuilt: dict[str, Path],
    shown: str,
    changes: TableChanges,
    verdict: Verdict,
) -> None:
    table = str(Path(name).with_suffix(".csv"))
    old, new = (
        column_names(files[table]) if table in archived.keys() & rebuilt else []
        for files in (archived, rebuilt)
    )
    renamed = {then: now for then, now in changes.renamed.items() if then in old}
    added = [column for column in new if column not in old and column not in renamed.values()]
    if renamed and name == table:
        arrange_like(rebuilt[name], old, renamed)
    if changes.has_other_form(name) or (added and name != table):
        verdict.newer.append(f"{shown} has since changed its form, so only its checksum counts")
        return
    columns = [column for column in old if column in changes.columns_of(name)]
    flags = changes.flags if "flags" in old else ()
    if found := difference(archived[name], rebuilt[name], [*added, *columns], flags):
        verdict.problems.append(f"{shown} differs from the rebuilt file: {found}")
        return
    unchecked = ", ".join([*columns, *(f"the flag {flag}" for flag in flags)])
    notes = [f"predates the columns {', '.join(added)}"] if added else []
    notes += [f"has the column {now} as {then}" for then, now in renamed.items() if name == table]
    if added_macros(archived[name], rebuilt[name]):
        notes.append("predates some macros")
    if unchecked:
        notes.append(f"is from an earlier analysis, so only its checksum counts for {unchecked}")
    if notes:
        verdict.newer.append(f"{shown} {', and '.join(notes)}")
    else:
        verdict.rounded.append(shown)


def _compare_tables(results: Results, folder: Path, verdict: Verdict) -> None:
    if missing := missing_studies(results):
        raise UserError(f"the study '{missing[0]}' is not installed")
    cell_columns = column_names(folder / CELLS_TABLE) if (folder / CELLS_TABLE).is_file() else []
    has_repeats = any(shard["repeat"] for shard in results.shards)
    changes = table_changes(results.manifest["analysis"], cell_columns, has_repeats=has_repeats)
    if changes.times_wrong_code and any(cell.wrong_sibling for cell in records(results.cells)):
        verdict.newer.append(
            f"{RESULTS}/{folder.name} gives times for code that was wrong elsewhere; `redraw` drops them"
        )
        results = results.part(results.manifest)
        results.wrong = {}
    unchecked = ("figures/", REPORT, MANIFEST)
    archived = {name: path for name, path in files_under(folder).items() if not name.startswith(unchecked)}
    left_out = tuple(f"{part}/" for part in LEFT_OUT_OF_SLIM if not (folder / REPORT).exists())
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as scratch:
        write_tables(results, Path(scratch))
        rebuilt = files_under(Path(scratch))
        verdict.rebuilt = len(rebuilt.keys() & archived.keys())
        for name in sorted(archived.keys() | rebuilt.keys()):
            shown = f"{RESULTS}/{folder.name}/{name}"
            if name not in rebuilt:
                verdict.problems.append(f"{shown} does not follow from the shards")
            elif name in archived:
                if archived[name].read_bytes() != rebuilt[name].read_bytes():
                    _compare_file(name, archived, rebuilt, shown, changes, verdict)
            elif not was_written(name, results.manifest):
                verdict.newer.append(f"{shown} is newer than the archive; `redraw` writes it")
            elif not name.startswith(left_out):
                verdict.problems.append(f"{shown} follows from the shards, but is not in the archive")


def verify_unpacked(root: Path) -> Verdict:
    found = {name: sha256(path.read_bytes()) for name, path in files_under(root).items() if name != CRATE}
    verdict = Verdict(list(_checksum_problems(listed_checksums(root), found)), files=len(found))
    try:
        folder = archived_run_folder(root)
        results = load_run(folder)
        verdict.shards = len(shard_paths(results))
        verdict.problems += provenance_problems(results, root, found)
        refuse_escaping_artifacts(results)
        _compare_tables(results, folder, verdict)
    except UserError as error:
        verdict.problems.append(f"the tables cannot be rebuilt: {error}")
    except Exception as error:  # an edited config or shard can lead the analysis anywhere
        verdict.problems.append(f"the tables cannot be rebuilt: {type(error).__name__}: {error}")
    named = (problem.replace(f"{root.resolve()}/", "") for problem in verdict.problems)
    verdict.problems = list(dict.fromkeys(named))
    return verdict


def verify(archive: Path) -> Verdict:
    """Only the installed kernelsweep runs: the archive's files are hashed and read as data."""
    with unpacked(archive_in(archive)) as root:
        return verify_unpacked(root)
