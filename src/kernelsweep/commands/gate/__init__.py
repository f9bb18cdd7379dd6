"""Measure two git revisions in turns until each cell is decided, and fail if one got slower."""

import argparse
import math
import signal
import sys
from pathlib import Path

from kernelsweep.commands.compare.folder import FILES, refuse_overwriting
from kernelsweep.commands.compare.options import add_verdict_options, tolerance_of
from kernelsweep.core.files import home
from kernelsweep.core.text import duration, plural, printable

_MOST_NAMED = 5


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
    parser.add_argument(
        "--build", default="", metavar="COMMAND", help="run this first, at the top of each checkout"
    )
    parser.add_argument("--all", action="store_true", help="also measure cells that did not change")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the tables, figure and shards here")


def _gate(options: argparse.Namespace) -> int:
    from kernelsweep.commands.compare import ending
    from kernelsweep.commands.compare.ratios import no_comparison
    from kernelsweep.commands.gate.session import open_gate
    from kernelsweep.commands.gate.table import comparison, unjudged

    revisions, tolerance, out = (options.a, options.b), tolerance_of(options), options.out
    limit = tolerance if options.fail_slower is None else options.fail_slower
    if out:  # a folder that cannot be used should not cost a measurement
        refuse_overwriting(out, (*FILES, "a", "b"))
        out.mkdir(parents=True, exist_ok=True)
    with open_gate(home(), revisions, options.overrides, options.build) as gate:
        names = gate.cells if options.all else gate.changed_cells()
        print(
            f"{plural(len(names), 'cell')} to measure, for up to {duration(options.time_limit)}; "
            f"{len(gate.cells) - len(names):,} with the same key and files in both revisions",
            flush=True,
        )
        if not names:
            conclusion = _nothing_changed(gate.unread_changes())
            print(printable(conclusion))
            if out:
                ending.write_files(no_comparison(), tolerance, revisions, [conclusion], out)
            return 0
        duels = gate.measure(names, tolerance, limit, options.time_limit)
        if out:
            gate.keep_shards(duels, out)

    found, causes = comparison(duels, tolerance), unjudged(duels, tolerance)
    conditions = [ending.fail_slower(found, limit, sum(causes.values()))]
    if options.fail_inconclusive:
        conditions.append(ending.fail_inconclusive(found))
    conclusions = [f"{plural(count, 'cell')} {cause}." for cause, count in causes.items()]
    if (late := sum(duel.is_open for duel in duels)) and not causes:
        conclusions.append(f"Time was up with {plural(late, 'cell')} open; a higher --time-limit may decide.")
    conclusions += map(str, conditions)
    if out:
        ending.write_files(found, tolerance, revisions, conclusions, out)
    ending.show(found, revisions, conclusions, out)
    return int(any(condition.fails for condition in conditions))


def _nothing_changed(unread: list[str]) -> str:
    if not unread:
        return "No cell that this machine runs differs between the revisions."
    more = f" and {len(unread) - _MOST_NAMED:,} more" if len(unread) > _MOST_NAMED else ""
    return f"No cell that this machine runs reads what changed: {', '.join(unread[:_MOST_NAMED])}{more}."


def run(options: argparse.Namespace) -> int:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a cancelled job cleans up
    try:
        return _gate(options)
    except KeyboardInterrupt:
        print("kernelsweep: the gate was interrupted, and has no verdict", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, before)
