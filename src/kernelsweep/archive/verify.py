"""Checks an archive against its manifest, and its tables against its shards."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from kernelsweep.analysis.results import Results
from kernelsweep.archive.crate import listed_checksums, sha256
from kernelsweep.archive.likeness import difference
from kernelsweep.archive.opening import archived_run_folder, load_run, refuse_escaping_artifacts, shard_paths
from kernelsweep.archive.unpack import CRATE, unpacked
from kernelsweep.errors import UserError
from kernelsweep.files import RESULTS
from kernelsweep.outputs import REPORT, write_tables
from kernelsweep.shard import read_shard


@dataclass
class Verdict:
    """`rounded` names the rebuilt files that differ only in a last digit or in compression."""

    problems: list[str] = field(default_factory=list)
    rounded: list[str] = field(default_factory=list)
    files: int = 0
    shards: int = 0
    rebuilt: int = 0


def _files(folder: Path) -> dict[str, Path]:
    return {str(path.relative_to(folder)): path for path in sorted(folder.rglob("*")) if path.is_file()}


def _checksum_problems(listed: dict[str, str], found: dict[str, str]) -> Iterator[str]:
    for name in sorted(listed.keys() | found.keys()):
        if name not in found:
            yield f"{name} is in the manifest, but not in the archive"
        elif name not in listed:
            yield f"{name} is in the archive, but not in the manifest"
        elif listed[name] != found[name]:
            yield f"{name} does not match its checksum"


def _shard_problems(results: Results, found: dict[str, str]) -> list[str]:
    """Shards that are damaged or not this run's, and sources other than those that were measured."""
    own = {f"{RESULTS}/{path}": results.root / path for path in shard_paths(results)}
    stored = (name for name in found if name.startswith((f"{RESULTS}/shards/", f"{RESULTS}/searches/")))
    problems = [f"{name} is no shard of this run" for name in stored if name not in own]
    for name, path in own.items():
        try:
            sources = read_shard(path)["provenance"]["sources"]
        except FileNotFoundError:
            problems.append(f"{name} belongs to the run, but is not in the archive")
        except UserError as error:
            problems.append(str(error))
        else:
            problems += [
                f"{source} is not the source that was measured"
                for source, digest in sources.items()
                if not found.get(source, "").startswith(digest)
            ]
    return problems


def _compare_tables(results: Results, folder: Path, verdict: Verdict) -> None:
    drawn = ("figures/", REPORT)
    archived = {name: path for name, path in _files(folder).items() if not name.startswith(drawn)}
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as scratch:
        write_tables(results, Path(scratch))
        rebuilt = _files(Path(scratch))
        verdict.rebuilt = len(rebuilt)
        for name in sorted(archived.keys() | rebuilt.keys()):
            shown = f"{RESULTS}/{folder.name}/{name}"
            if name not in archived:
                verdict.problems.append(f"{shown} follows from the shards, but is not in the archive")
            elif name not in rebuilt:
                verdict.problems.append(f"{shown} does not follow from the shards")
            elif archived[name].read_bytes() != rebuilt[name].read_bytes():
                if found := difference(archived[name], rebuilt[name]):
                    verdict.problems.append(f"{shown} differs from the rebuilt file: {found}")
                else:
                    verdict.rounded.append(shown)


def verify(archive: Path) -> Verdict:
    """Only the installed kernelsweep runs: the archive's files are hashed and read as data."""
    with unpacked(archive) as root:
        found = {name: sha256(path.read_bytes()) for name, path in _files(root).items() if name != CRATE}
        verdict = Verdict(list(_checksum_problems(listed_checksums(root), found)), files=len(found))
        try:
            folder = archived_run_folder(root)
            results = load_run(folder)
            verdict.shards = len(shard_paths(results))
            verdict.problems += _shard_problems(results, found)
            refuse_escaping_artifacts(results)
            _compare_tables(results, folder, verdict)
        except UserError as error:
            verdict.problems.append(f"the tables cannot be rebuilt: {error}")
        except Exception as error:  # an edited config or shard can lead the analysis anywhere
            verdict.problems.append(f"the tables cannot be rebuilt: {type(error).__name__}: {error}")
        named = (problem.replace(f"{root.resolve()}/", "") for problem in verdict.problems)
        verdict.problems = list(dict.fromkeys(named))
    return verdict
