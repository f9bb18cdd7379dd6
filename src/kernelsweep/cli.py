"""The `kernelsweep` command."""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Mapping, Sequence

from kernelsweep import commands
from kernelsweep.core.errors import UserError
from kernelsweep.machine import packages


def _parse(
    parser: argparse.ArgumentParser, by_command: Mapping[str, argparse.ArgumentParser], words: list[str]
) -> argparse.Namespace:
    own = by_command.get(words[0]) if words else None
    if own is None:
        return parser.parse_args(words)
    if own.get_default("takes_raw_words") and not {"-h", "--help"} & set(words):
        return argparse.Namespace(run=own.get_default("run"), words=words[1:])
    options, left_over = own.parse_known_args(words[1:])
    return own.parse_intermixed_args(words[1:]) if left_over else options  # words on both sides of an option


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="kernelsweep", description="Checked benchmarks of kernels. To measure, use the command `run`."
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
        subparser.set_defaults(run=command.run, takes_raw_words=getattr(command, "TAKES_RAW_WORDS", False))
    options = _parse(parser, subparsers.choices, list(sys.argv[1:] if arguments is None else arguments))
    try:
        return options.run(options)
    except (UserError, OSError) as error:
        print(f"kernelsweep: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
