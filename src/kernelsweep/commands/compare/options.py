"""The options that `compare` and `gate` share. Every command imports this, so it needs no pandas."""

import argparse


def percent(text: str) -> float:
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = -1
    if not 0 <= value <= 1000:
        raise argparse.ArgumentTypeError(f"'{text}' is not a percentage from 0 to 1000")
    return value


def add_verdict_options(parser: argparse.ArgumentParser) -> None:
    for name, default, text in (
        ("--tolerance", 5.0, "a smaller change counts as the same (default: 5)"),
        ("--fail-slower", None, "exit with 1 if a cell is slower by more than this, or broken in B"),
    ):
        parser.add_argument(name, type=percent, default=default, metavar="PCT", help=text)
    parser.add_argument(
        "--fail-inconclusive",
        action="store_true",
        help="exit with 1 if the noise hides whether a cell changed",
    )


def tolerance_of(options: argparse.Namespace) -> float:
    return options.tolerance if options.fail_slower is None else min(options.tolerance, options.fail_slower)
