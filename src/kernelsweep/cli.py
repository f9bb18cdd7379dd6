"""The `kernelsweep` command."""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Sequence

from kernelsweep import commands
from kernelsweep.core.errors import UserError
from kernelsweep.machine import packages


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="kernelsweep", description="Tools around a sweep. To measure, run: snakemake --cores 1 all"
    )
    version = packages.version("kernelsweep") or "(not installed, so of no version)"
    parser.add_argument("--version", action="version", version=f"kernelsweep {version}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{found.name}")
        subparser = subparsers.add_parser(
            found.name.rstrip("_"), help=command.__doc__, description=command.__doc__
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    words = list(sys.argv[1:] if arguments is None else arguments)
    options, left_over = parser.parse_known_args(words)
    if left_over:  # only a command's own parser can take words on both sides of an option
        own = subparsers.choices.get(words[0])
        options = own.parse_intermixed_args(words[1:]) if own else parser.parse_args(words)
    try:
        return options.run(options)
    except (UserError, OSError) as error:
        print(f"kernelsweep: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
