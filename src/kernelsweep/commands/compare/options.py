"""The options that `compare`, `gate` and `history` share. It is imported early, so it needs no pandas."""

import argparse
from pathlib import Path

from kernelsweep.core.errors import UserError
from kernelsweep.core.manifest import STALE_MARKER


def percent(text: str) -> float:
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = -1
    if not 0 <= value <= 1000:
        raise argparse.ArgumentTypeError(f"'{text}' is not a percentage from 0 to 1000")
    return value


def add_tolerance_option(parser: argparse.ArgumentParser) -> None:
    text = "a smaller change counts as the same (default: 5)"
    parser.add_argument("--tolerance", type=percent, default=5.0, metavar="PCT", help=text)


def add_noise_option(parser: argparse.ArgumentParser) -> None:
    text = "how far a ratio moves between runs of one repeat, where that cannot be measured"
    parser.add_argument("--noise", type=percent, metavar="PCT", help=text)


def add_verdict_options(parser: argparse.ArgumentParser) -> None:
    add_tolerance_option(parser)
    text = "exit with 1 if a cell is slower by more than this, or broken in B"
    parser.add_argument("--fail-slower", type=percent, metavar="PCT", help=text)
    parser.add_argument(
        "--fail-inconclusive",
        action="store_true",
        help="exit with 1 if the noise hides whether a cell changed",
    )


def refuse_unfinished(run: Path) -> None:
    if (run / STALE_MARKER).exists():
        raise UserError(f"the sweep of {run} has not finished, so the folder holds the run before it")


def tolerance_of(options: argparse.Namespace) -> float:
    return options.tolerance if options.fail_slower is None else min(options.tolerance, options.fail_slower)
