"""Compare two runs cell by cell: B's time over A's, with intervals that allow for noise between runs."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from kernelsweep.core.errors import UserError
from kernelsweep.core.text import plural, printable, slug

if TYPE_CHECKING:
    from kernelsweep.compare.ratios import Comparison


def _percent(text: str) -> float:
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = -1
    if not 0 <= value <= 1000:
        raise argparse.ArgumentTypeError(f"'{text}' is not a percentage from 0 to 1000")
    return value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", type=Path, metavar="A", help="the earlier run: its folder or its archive")
    parser.add_argument("b", type=Path, metavar="B", help="the run to judge")
    for name, default, text in (
        ("--fail-slower", None, "exit with 1 if a cell is slower by more than this, or broken in B"),
        ("--tolerance", 5.0, "a smaller change counts as the same (default: 5)"),
        ("--noise", None, "how far a ratio moves between runs of one repeat, where that cannot be measured"),
    ):
        parser.add_argument(name, type=_percent, default=default, metavar="PCT", help=text)
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to write (default: ./A-vs-B)")


def _name(path: Path) -> str:
    return slug(path.resolve().name.removesuffix(".tar.gz"))


def _gate(comparison: "Comparison", limit_pct: float) -> int:
    slower, unsure = (
        int((comparison.with_verdict(verdict)["ratio"] > 1 + limit_pct / 100).sum())
        for verdict in ("slower", "inconclusive")
    )
    broken = len(comparison.with_verdict("broken"))
    print(
        f"--fail-slower {limit_pct:g} {'FAILS' if slower or broken else 'passes'}: "
        f"{plural(slower, 'cell')} slower by more than that, {broken:,} broken"
        + f"; {unsure:,} more beyond it, but within the noise"
        * bool(unsure)
    )
    return int(bool(slower or broken))


def run(options: argparse.Namespace) -> int:
    from kernelsweep.analysis.tables import write_csv
    from kernelsweep.archive import open_run
    from kernelsweep.compare import figure
    from kernelsweep.compare.ratios import COLUMNS, JUDGED, compare
    from kernelsweep.compare.summary import summary
    from kernelsweep.core.manifest import STALE_MARKER

    for path in (options.a, options.b):
        if (path / STALE_MARKER).exists():
            raise UserError(f"the sweep of {path} has not finished, so the folder holds the run before it")
    limit = options.fail_slower
    tolerance = options.tolerance if limit is None else min(options.tolerance, limit)
    with open_run(options.a) as a, open_run(options.b) as b:
        comparison = compare(a, b, tolerance, options.noise)
    folder = options.out or Path(f"{_name(options.a)}-vs-{_name(options.b)}")
    write_csv(comparison.cells[COLUMNS], folder / "compare.csv")
    write_csv(comparison.provenance, folder / "provenance.csv")
    for earlier in ("compare.png", "compare.pdf", "compare.txt"):
        (folder / earlier).unlink(missing_ok=True)
    if len(judged := comparison.with_verdict(*JUDGED)):
        figure.draw(judged, tolerance, (str(options.a), str(options.b)), folder)
    lines = [
        f"A: {options.a}",
        f"B: {options.b}",
        *summary(comparison),
        f"Tables and figure are in {folder}/",
    ]
    sys.stdout.writelines(f"{printable(line)}\n" for line in lines)
    return 0 if limit is None else _gate(comparison, limit)
