"""Write a run's tables, figures and report again from its shards. Measures nothing; needs no GPU."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", type=Path, metavar="RUN", help="a run's folder, an archive or an unpacked archive"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="where to write (default: the run's folder; for NAME.tar.gz, ./NAME-redrawn)",
    )


def run(options: argparse.Namespace) -> int:
    from kernelsweep.archive.opening import open_run, run_folder
    from kernelsweep.archive.redraw import redraw
    from kernelsweep.outputs import REPORT

    source: Path = options.source
    usual = run_folder(source) if source.is_dir() else Path(f"{source.name.removesuffix('.tar.gz')}-redrawn")
    folder = options.out or usual
    with open_run(source) as results:
        redraw(results, folder)
    print(f"Tables and figures are in {folder}/; the report is {folder / REPORT}")
    return 0
