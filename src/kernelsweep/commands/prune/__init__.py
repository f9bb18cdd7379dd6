"""List the shards that no run needs. With --delete, remove them."""

import argparse
import shutil
from contextlib import suppress
from pathlib import Path

from kernelsweep.core.errors import UserError, say
from kernelsweep.core.files import RESULTS
from kernelsweep.core.text import listed, plural, printable
from kernelsweep.machine.locks import lock_folder
from kernelsweep.outputs import shard_claims


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "It deletes nothing while a sweep is running, or while a run is unfinished or damaged. If several "
        "working copies share results/shards, a shard goes only once each copy that used it has pruned it. "
        "Release 0.1 did not record which copy used a shard, so its shards stay unless you add --unclaimed."
    )
    parser.add_argument(
        "grids", nargs="*", metavar="GRID", help="a replaced grid to give up, such as default.1"
    )
    parser.add_argument("--delete", action="store_true", help="remove them for good")
    parser.add_argument(
        "--unclaimed", action="store_true", help="also those that no working copy claims, as from release 0.1"
    )


def _chosen(names: list[str], kept: list[Path]) -> list[Path]:
    by_path = {folder.resolve(): folder for folder in kept}
    chosen = []
    for name in names:
        folder = by_path.get((RESULTS / name).resolve()) or by_path.get(Path(name).resolve())
        if not folder:
            raise UserError(
                f"'{name}' is no replaced grid (here are: {', '.join(map(str, kept)) or 'none'}); "
                "to give up any other run, remove its folder"
            )
        chosen.append(folder)
    return list(dict.fromkeys(chosen))


def _unneeded(store: str, needed: set[str]) -> set[str]:
    return {str(path.relative_to(RESULTS)) for path in (RESULTS / store).rglob("*.parquet")} - needed


def _needed_nowhere(store: str, shards: set[str], *, with_unclaimed: bool) -> set[str]:
    """Without those that another working copy needs, or may need."""
    for file, claimed in shard_claims.other_claims(store).items():
        if held := len(shards & claimed):
            say(f"another working copy needs {plural(held, 'shard')}; if that copy is gone, remove {file}")
            shards = shards - claimed
    unclaimed = shards - shard_claims.own_claims(store)
    if with_unclaimed or not unclaimed:
        return shards
    say(
        f"{plural(len(unclaimed), 'shard')} in {RESULTS / store} will stay, since no sweep here has claimed "
        "them and a working copy of release 0.1 may link to this folder; if none does, add --unclaimed"
    )
    return shards - unclaimed


def _delete(grids: list[Path], shards: list[Path]) -> None:
    for folder in grids:
        shutil.rmtree(folder)
    for shard in shards:
        shard.unlink()
        with suppress(OSError):  # it goes with its last shard
            shard.parent.rmdir()


def run(options: argparse.Namespace) -> int:
    from kernelsweep.commands.prune.runs import is_unfinished, run_folders, shards_of
    from kernelsweep.outputs.earlier_runs import KEPT

    if not RESULTS.is_dir():
        raise UserError(f"there is no {RESULTS}/ here")
    if options.delete:
        lock_folder()
    folders = run_folders()
    kept = [folder for folder in folders if (folder / KEPT).is_file()]
    grids = _chosen(options.grids, kept)
    needed = {shard for folder in folders if folder not in grids for shard in shards_of(folder)}
    unneeded = {store: _unneeded(store, needed) for store in shard_claims.STORES}
    shards = sorted(
        RESULTS / shard
        for store, unused in unneeded.items()
        for shard in _needed_nowhere(store, unused, with_unclaimed=options.unclaimed)
    )
    if shards and (unfinished := list(filter(is_unfinished, folders))):
        warning = (
            f"{listed(unfinished)} did not get as far as a report, and may need shards that no run names; "
            "run the target `all` there, or remove the folder"
        )
        if options.delete:
            raise UserError(f"{warning}. Nothing was deleted")
        say(warning)
    for path in (*grids, *shards):
        print(printable(str(path)))
    size = sum(shard.stat().st_size for shard in shards) / 2**20
    amount = listed([*grids, f"{plural(len(shards), 'shard')} ({size:.1f} MiB)"])
    if options.delete:
        _delete(grids, shards)
        shard_claims.release(shard for unused in unneeded.values() for shard in unused)
        say(f"deleted {amount}")
    else:
        say(f"--delete removes {amount}" if grids or shards else "there is nothing to remove")
    if staying := [folder for folder in kept if folder not in grids]:
        say(f"replaced grids stay until you name them, as in `kernelsweep prune {staying[0]} --delete`")
    return 0
