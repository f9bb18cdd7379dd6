"""Measure two git revisions of kernels/ in turns until each cell is decided, and fail if one got slower."""

import argparse
import math
import shutil
import signal
import sys
from pathlib import Path

from kernelsweep.commands.compare.options import add_verdict_options, tolerance_of
from kernelsweep.core.errors import say
from kernelsweep.core.files import RESULTS, home
from kernelsweep.core.text import duration, plural


def _seconds(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = 0
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of seconds above 0")
    return value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="REV_A", help="the earlier revision")
    parser.add_argument("b", metavar="REV_B", help="the revision to judge")
    parser.add_argument("overrides", nargs="*", help="config keys, such as sweep=smoke algorithms=[saxpy]")
    add_verdict_options(parser)
    parser.add_argument(
        "--time-limit",
        type=_seconds,
        default=600.0,
        metavar="S",
        help="start no pair after this (default: 600)",
    )
    parser.add_argument("--all", action="store_true", help="also measure cells whose key did not change")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the tables, figure and shards here")


def _gate(options: argparse.Namespace) -> int:
    from kernelsweep.commands.gate.revisions import has_uncommitted_kernels
    from kernelsweep.commands.gate.session import measure, planned
    from kernelsweep.commands.gate.sides import changed_cells

    revisions, tolerance = (options.a, options.b), tolerance_of(options)
    limit = tolerance if options.fail_slower is None else options.fail_slower
    if options.out:  # a folder that cannot be made should not cost a measurement
        options.out.mkdir(parents=True, exist_ok=True)
    with planned(home(), revisions, options.overrides) as (a, b):
        if has_uncommitted_kernels(home()):
            say("kernels/ has uncommitted changes, which are in neither revision")
        every = list(a.cells | b.cells)
        names = every if options.all else changed_cells(a, b)
        print(
            f"{plural(len(names), 'cell')} to measure, for up to {duration(options.time_limit)}; "
            f"{len(every) - len(names):,} with the same key in both revisions",
            flush=True,
        )
        if not names:
            return 0
        duels = measure(a, b, names, tolerance, limit, options.time_limit)
        for side in (side for side in (a, b) if options.out and (side.folder / RESULTS).exists()):
            shutil.copytree(side.folder / RESULTS, options.out / side.folder.name, dirs_exist_ok=True)

    # Only now, since every cell's process is a fork of this one and would carry pandas.
    from kernelsweep.commands.compare.ending import exit_status, show, write_files
    from kernelsweep.commands.gate.table import comparison

    found = comparison(duels, tolerance)
    if options.out:
        write_files(found, tolerance, revisions, options.out)
    show(found, revisions, options.out)
    if late := sum(duel.is_open for duel in duels):
        print(f"Time was up with {plural(late, 'cell')} open; raise --time-limit, or select fewer cells.")
    return exit_status(found, limit, options.fail_inconclusive)


def run(options: argparse.Namespace) -> int:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a cancelled job cleans up
    try:
        return _gate(options)
    except KeyboardInterrupt:
        print("kernelsweep: the gate was interrupted, and has no verdict", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, before)
