"""List the shards that no run in results/ names. With --delete, remove them."""

import argparse

from kernelsweep.core.errors import UserError, say
from kernelsweep.core.files import RESULTS
from kernelsweep.core.text import listed, plural, printable
from kernelsweep.machine.locks import lock_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--delete", action="store_true", help="remove them for good")


def run(options: argparse.Namespace) -> int:
    from kernelsweep.commands.prune.pruning import delete, unfinished_runs, unnamed_shards

    if not RESULTS.is_dir():
        raise UserError(f"there is no {RESULTS}/ here")
    if options.delete:
        lock_folder()
    shards, unfinished = unnamed_shards(), unfinished_runs()
    if shards and unfinished:
        warning = (
            f"{listed(unfinished)} did not get as far as a report, and may need shards that no run names; "
            "run the target `all` there, or remove the folder"
        )
        if options.delete:
            raise UserError(f"{warning}. Nothing was deleted")
        say(warning)
    for shard in shards:
        print(printable(str(shard)))
    amount = (
        f"{plural(len(shards), 'shard')} ({sum(shard.stat().st_size for shard in shards) / 2**20:.1f} MiB)"
    )
    if options.delete:
        delete(shards)
        say(f"deleted {amount}")
    else:
        say(f"no run names these {amount}; --delete removes them" if shards else "every shard is some run's")
    return 0
