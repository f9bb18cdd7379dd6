"""Draw each cell's time over the commits of several runs, and mark where it stepped up or down."""

import argparse
from contextlib import ExitStack
from pathlib import Path

from kernelsweep.commands.compare.folder import refuse_overwriting
from kernelsweep.commands.compare.options import add_noise_option, add_tolerance_option, refuse_unfinished
from kernelsweep.core.errors import UserError
from kernelsweep.core.text import printable

_TABLE, _FIGURE_FILES = "history.csv", ("history.png", "history.pdf", "history.txt")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The figure has a panel for each of up to 48 cells, in which a + marks uncommitted changes. From a "
        "cell's sixth measurement on, the noise is taken from the history itself."
    )
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="a run's folder or its archive")
    add_tolerance_option(parser)
    add_noise_option(parser)
    parser.add_argument("--out", type=Path, default=Path("history"), metavar="DIR", help="default: ./history")


def run(options: argparse.Namespace) -> int:
    from kernelsweep.analysis.tables import write_csv
    from kernelsweep.commands.history.figure import draw
    from kernelsweep.commands.history.steps import COLUMNS, history, summary
    from kernelsweep.outputs.archive import open_run

    paths, table = list(dict.fromkeys(options.runs)), options.out / _TABLE
    if len(paths) < 2:
        raise UserError("a history needs two runs or more; give each commit's sweep its own run=NAME")
    if not (table.is_file() and table.read_bytes().startswith(",".join(COLUMNS).encode())):
        refuse_overwriting(options.out, (_TABLE, *_FIGURE_FILES))
    with ExitStack() as stack:
        for path in paths:
            refuse_unfinished(path)
        runs = {path: stack.enter_context(open_run(path)) for path in paths}
        points = history(runs, options.tolerance, options.noise)
    write_csv(points[COLUMNS], table)
    draw(points, options.out)
    for line in (*summary(points), f"The table and the figure are in {options.out}/"):
        print(printable(line))
    return 0
