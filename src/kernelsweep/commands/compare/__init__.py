"""Compare two runs cell by cell: B's time over A's, with intervals that allow for noise between runs."""

import argparse
from pathlib import Path

from kernelsweep.commands.compare.options import add_verdict_options, percent, tolerance_of
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import run_name
from kernelsweep.core.text import slug


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", type=Path, metavar="A", help="the earlier run: its folder or its archive")
    parser.add_argument("b", type=Path, metavar="B", help="the run to judge")
    add_verdict_options(parser)
    parser.add_argument(
        "--noise",
        type=percent,
        metavar="PCT",
        help="how far a ratio moves between runs of one repeat, where that cannot be measured",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to write (default: ./A-vs-B)")


def _name(path: Path) -> str:
    return slug(run_name(path))


def run(options: argparse.Namespace) -> int:
    from kernelsweep.commands.compare.ending import exit_status, show, write_files
    from kernelsweep.commands.compare.ratios import compare
    from kernelsweep.core.manifest import STALE_MARKER
    from kernelsweep.outputs.archive import open_run

    for path in (options.a, options.b):
        if (path / STALE_MARKER).exists():
            raise UserError(f"the sweep of {path} has not finished, so the folder holds the run before it")
    tolerance, names = tolerance_of(options), (str(options.a), str(options.b))
    with open_run(options.a) as a, open_run(options.b) as b:
        comparison = compare(a, b, tolerance, options.noise)
    folder = options.out or Path(f"{_name(options.a)}-vs-{_name(options.b)}")
    write_files(comparison, tolerance, names, folder)
    show(comparison, names, folder)
    return exit_status(comparison, options.fail_slower, options.fail_inconclusive)
