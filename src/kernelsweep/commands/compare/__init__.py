"""Compare two runs cell by cell: B's time over A's, with intervals that allow for noise between runs."""

import argparse
from pathlib import Path

from kernelsweep.commands.compare.folder import mark_of, require_room
from kernelsweep.commands.compare.options import (
    add_noise_option,
    add_verdict_options,
    refuse_unfinished,
    tolerance_of,
)
from kernelsweep.core.files import run_name
from kernelsweep.core.text import slug


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", type=Path, metavar="A", help="the earlier run: its folder or its archive")
    parser.add_argument("b", type=Path, metavar="B", help="the run to judge")
    add_verdict_options(parser)
    add_noise_option(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to write (default: ./A-vs-B)")


def _name(path: Path) -> str:
    return slug(run_name(path))


def run(options: argparse.Namespace) -> int:
    from kernelsweep.commands.compare import ending
    from kernelsweep.commands.compare.ratios import compare
    from kernelsweep.outputs.archive import open_run

    for path in (options.a, options.b):
        refuse_unfinished(path)
    tolerance, names = tolerance_of(options), (str(options.a), str(options.b))
    folder = options.out or Path(f"{_name(options.a)}-vs-{_name(options.b)}")
    mark = mark_of(options.a, options.b)
    with open_run(options.a) as a, open_run(options.b) as b:
        require_room(folder, mark)
        comparison = compare(a, b, tolerance, options.noise)
    conditions = []
    if (limit := options.fail_slower) is not None:
        unsure = comparison.with_verdict("inconclusive")
        unjudged = (unsure["ratio"] > 1 + limit / 100) & (unsure["ci_low"] == 0)
        conditions.append(ending.fail_slower(comparison, limit, int(unjudged.sum())))
    if options.fail_inconclusive:
        conditions.append(ending.fail_inconclusive(comparison))
    conclusions = list(map(str, conditions))
    ending.write_files(comparison, tolerance, names, conclusions, folder, mark)
    ending.show(comparison, names, conclusions, folder)
    return int(any(condition.fails for condition in conditions))
