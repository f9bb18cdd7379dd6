"""Keeps what a new grid would replace: `results/NAME` as `results/NAME.1`, and its archive likewise."""

import json
import re
import shutil
import tarfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path

from kernelsweep.core.cell import Job
from kernelsweep.core.errors import UserError, say
from kernelsweep.core.figure_settings import FIGURES
from kernelsweep.core.files import RESULTS, canonical_json, digest, read_cache, write_atomically
from kernelsweep.core.manifest import MANIFEST, REPORT, STALE_MARKER
from kernelsweep.outputs import shard_claims
from kernelsweep.planning.selection import cell_of
from kernelsweep.shard import DamagedShard, read_shard

# In a kept folder: the shards that it stands for, even if its sweep never got as far as a manifest.
KEPT = "replaced.json"
# The grid that each run last started with.
STARTED = RESULTS / ".started"
_ARCHIVE = ".tar.gz"


@dataclass(frozen=True)
class _Grid:
    config: str  # a digest
    shards: list[str]  # with the searches


def _digest(config: Mapping[str, object]) -> str:
    return digest({key: value for key, value in config.items() if key != FIGURES})


def _earlier_grids(name: str) -> Iterator[tuple[_Grid, bool]]:
    """Each with whether the run's manifest and report are its own."""
    if manifest := read_cache(RESULTS / name / MANIFEST):
        shards = [*manifest.get("shards", []), *manifest.get("searches", [])]
        yield _Grid(_digest(manifest.get("config", {})), shards), True
    if (RESULTS / name).is_dir() and (started := read_cache(STARTED / f"{name}.json")):
        yield _Grid(**started), False


def _loses_measurements(earlier: _Grid, grid: _Grid, jobs: Collection[Job]) -> bool:
    """Measuring the same cells under the same config again, as after an edit, loses none."""
    left_behind = set(earlier.shards) - set(grid.shards)
    if not left_behind:
        return False
    planned = {canonical_json([vars(job.cell), job.device]) for job in jobs}
    for path in left_behind:
        try:
            shard = read_shard(RESULTS / path)
        except (FileNotFoundError, DamagedShard):
            continue
        is_planned = canonical_json([vars(cell_of(shard)), shard["device"]]) in planned
        if shard["status"] != "skipped" and (earlier.config != grid.config or not is_planned):
            return True
    return False


def _kept_folder(name: str, shards: Collection[str]) -> Path | None:
    """The one that holds these shards already."""
    for note in sorted(RESULTS.glob(f"*/{KEPT}")):
        is_of_this_run = re.fullmatch(rf"{re.escape(name)}\.\d+", note.parent.name)
        if is_of_this_run and set(shards) <= set(read_cache(note).get("shards", [])):
            return note.parent
    return None


def _free_folder(name: str) -> Path:
    folders = (RESULTS / f"{name}.{number}" for number in count(1))
    return next(each for each in folders if not each.exists() and not Path(f"{each}{_ARCHIVE}").exists())


def _keep(name: str, earlier: _Grid, *, is_finished: bool) -> Path:
    """A copy, since the new run may take over some of the files as they are."""
    kept, partial = _free_folder(name), RESULTS / f".{name}.partial"
    left_out = [STALE_MARKER] if is_finished else [MANIFEST, REPORT]
    shutil.rmtree(partial, ignore_errors=True)
    shutil.copytree(RESULTS / name, partial, symlinks=True, ignore=shutil.ignore_patterns(*left_out))
    write_atomically(partial / KEPT, json.dumps({"shards": earlier.shards}, indent=1))
    return partial.rename(kept)


def shards_of_other_runs(name: str, stores: Collection[str]) -> set[str]:
    """Those in these folders of results/ that another run names, here or in another working copy."""
    shards: set[str] = set()
    for store in stores:
        shards.update(*shard_claims.other_claims(store).values())
        for manifest in set(RESULTS.glob(f"*/{MANIFEST}")) - {RESULTS / name / MANIFEST}:
            shards.update(read_cache(manifest).get(store, []))
    return shards


def holds_another_grid(config: Mapping[str, object], shards: Collection[str]) -> bool:
    """Whether the run's folder may have files from other settings or other shards."""
    name = str(config["run"])
    return (RESULTS / name / STALE_MARKER).exists() or any(
        earlier.config != _digest(config) or not set(earlier.shards) <= set(shards)
        for earlier, _ in _earlier_grids(name)
    )


def keep_replaced_grid(config: Mapping[str, object], jobs: Mapping[str, Job]) -> None:
    """Call it before a sweep changes its run's folder. `config` is as the manifest will have it."""
    name, grid = str(config["run"]), _Grid(_digest(config), list(jobs))
    kept: list[Path] = []
    if (RESULTS / name / "shards").is_dir():  # a saved result of `bench`, which shares nothing with a sweep
        kept.append((RESULTS / name).rename(_free_folder(name)))
    for earlier, is_finished in _earlier_grids(name):
        if _loses_measurements(earlier, grid, jobs.values()):
            kept.append(_kept_folder(name, earlier.shards) or _keep(name, earlier, is_finished=is_finished))
    for folder in dict.fromkeys(kept):
        say(f"the earlier grid of {RESULTS / name} is replaced, and kept as {folder}; run=NAME keeps both")
    write_atomically(STARTED / f"{name}.json", json.dumps(asdict(grid)))


def _compare_shards(archive: Path, shards: Collection[str]) -> tuple[list[str], bool]:
    """The archive's shards, and whether each is among `shards` with the same bytes."""
    held, are_the_same = [], True
    try:
        with tarfile.open(archive) as tar:
            for member in tar:
                name = member.name.partition(f"/{RESULTS}/")[2]
                if name.endswith(".parquet") and (file := tar.extractfile(member)):
                    held.append(name)
                    if name not in shards or file.read() != (RESULTS / name).read_bytes():
                        are_the_same = False
    except (tarfile.TarError, OSError, EOFError, zlib.error):
        return [], False
    return held, are_the_same and bool(held)


def keep_replaced_archive(archive: Path, shards: Collection[str]) -> None:
    """Call it before `archive` is written with `shards`. One that holds other measurements moves aside."""
    if not archive.exists():
        return
    held, is_superseded = _compare_shards(archive, set(shards))
    if is_superseded:
        return
    name = archive.name.removesuffix(_ARCHIVE)
    folder = _kept_folder(name, held) if held else None
    if not folder or Path(f"{folder}{_ARCHIVE}").exists():
        folder = _free_folder(name)
    kept = archive.rename(f"{folder}{_ARCHIVE}")
    say(f"the earlier {archive} holds other measurements, and is kept as {kept}")


def refuse_another_run(folder: Path, name: str, shards: Collection[str]) -> None:
    """Before the run `name` is drawn into `folder`, which may be a run's folder already."""
    if not (folder / MANIFEST).is_file():
        return
    manifest = read_cache(folder / MANIFEST)
    if manifest.get("config", {}).get("run") != name or not set(manifest.get("shards", [])) <= set(shards):
        raise UserError(f"{folder} holds another run, which would be lost; name a new folder with --out")
